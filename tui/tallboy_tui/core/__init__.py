"""What everything on the screen builds on. Nothing here is a widget."""
