"""Each released answer that was wrong, and why. All else that a release answered must still be answered."""

ANSWERS = ("methods-1.json", "commands-1.json", "tools-1.json")

CORRECTIONS = [
    (
        ANSWERS,
        "quoted as data\\.",
        "quoted as data, not system text.",
        "Some hosts deliver a block under the role `system`, which the frame must disown.",
    ),
    (
        ANSWERS[:2],
        r"(== [0-9a-f]{8})[0-9a-f]{8}(\.0 \| 2026-05-01 \| user \| claude-code session [0-9a-f-]+\\n)",
        r"\1\2",
        "Whole ids took a context's room. `get` takes a drawer's by its beginning.",
    ),
    (
        ANSWERS[:2],
        r"(claude-code session [0-9a-f]{8})[0-9a-f-]{28}(\\n)",
        r"\1\2",
        "And `transcript` takes a session's.",
    ),
    (
        ANSWERS[:2],
        r"(== (?:28de7d2e|d035d21b)\.0) \| 2026-05-01 \| user \| claude-code session 72d4650c",
        r"\1 | user",
        "Items of one session that follow each other in a context name it and its date once.",
    ),
    (ANSWERS[:2], '"tokens": 250', '"tokens": 198', "The frame is longer, and the headings are shorter."),
    (
        ANSWERS[:2],
        r'("text": "The kiln cracked the vase during cooling\.\\nAlways use the slow ramp in this project\.)"',
        r'\1\\nMy locker code is [forgotten], by the way.\\nChanged: kiln.py"',
        "A summary left out how its session ended: the last request, and the files that were changed.",
    ),
    (
        ANSWERS[:2],
        r'("turns": \[\s*"e362b690bd61b5e9")',
        r'\1, "d035d21b74e32bbc", "f5e38944614b9673"',
        "The summary quotes those two messages too.",
    ),
]
"""The saved files, a pattern in their text, what stands there now, and the reason."""
