"""A module for each one of tallboy/methods. All are loaded, and register their handlers with `@handles`."""
