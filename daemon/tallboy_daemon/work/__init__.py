"""What agents did: errors and their fixes, commands that work, and the story of a file, a session or a week."""
