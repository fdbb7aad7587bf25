"""How results read for people. Views print; they never call the daemon."""
