"""The data exports of chat services: a JSON array of conversations, alone or in a zip."""
