"""Each released answer that was wrong, and why. All else that a release answered must still be answered."""

CORRECTIONS: list[tuple[str, str, str, str]] = []
"""The saved file, a pattern in its text, what stands there now, and the reason."""
