"""What every part may use: events, failures, progress, times and projects."""
