"""The parts that views and dialogs are built from."""
