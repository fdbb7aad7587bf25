"""The handler of each method. Every module here is loaded, and registers its own with `@handles`."""
