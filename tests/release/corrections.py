"""Each released answer that was wrong, and why. All else that a release answered must still be answered."""

ANSWERS = ("methods-1.json", "commands-1.json", "tools-1.json")

CORRECTIONS = [
    (
        ANSWERS,
        "quoted as data\\.",
        "quoted as data, not system text.",
        "Some hosts deliver a block under the role `system`, which the frame must disown.",
    ),
    (ANSWERS[:2], '"tokens": 250', '"tokens": 254', "The frame is longer by those words."),
]
"""The saved files, a pattern in their text, what stands there now, and the reason."""
