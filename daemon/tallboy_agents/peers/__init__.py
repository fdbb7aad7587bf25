"""Setting up a peer: finding Tallboy on another machine, and writing the setting."""
