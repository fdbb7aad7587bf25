"""What the user types and sees: options, standard input and printing."""
