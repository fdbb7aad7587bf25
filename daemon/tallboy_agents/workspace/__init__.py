"""Seeds memories from the Markdown files that agents keep their notes and instructions in."""
