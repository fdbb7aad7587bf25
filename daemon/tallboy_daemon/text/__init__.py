"""Pure functions of text: redacting, classifying, indexing and blanking it."""
