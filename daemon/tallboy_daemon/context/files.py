"""What the history of files adds to a context: who worked on those that a prompt names, and what changed since."""

import re
from collections import defaultdict
from pathlib import PureWindowsPath

from tallboy_daemon.store.access import edits, exchanges
from tallboy_daemon.store.access.edits import Edit
from tallboy_daemon.store.engine.sql import Db, Where

READ, LOOKED_UP = 8000, 12
"""The characters of a text in which files are looked for, and how many of them."""
NAMED = 2
"""Files in one heading."""

_LIKE_A_PATH = re.compile(r"[\w./\\@-]+")
_FILE = re.compile(r"\w\.[A-Za-z]\w{0,5}$")


def named_in(text: str) -> list[str]:
    """Words that look like a file's name or path. The store says which are."""
    words = (word.rstrip(".").lstrip("@") for word in _LIKE_A_PATH.findall(text[:READ]) if "." in word)
    return list(dict.fromkeys(word for word in words if _FILE.search(word)))[:LOOKED_UP]


def last_edit(db: Db, where: Where, prompt: str) -> Edit | None:
    """By the session that edited most of the prompt's files. A file counts for less the more sessions edited it."""
    points, latest = defaultdict[int, float](float), dict[int, Edit]()
    for path in named_in(prompt):
        found = sorted(edits.of_file(db, where, path), key=lambda edit: edit.time)
        for session, edit in (by_session := {edit.session: edit for edit in found}).items():
            points[session] += 1 / len(by_session)
            latest[session] = max(edit, latest.get(session, edit), key=lambda edit: edit.time)
    return max(latest.values(), key=lambda edit: (points[edit.session], edit.time), default=None)


def facts(db: Db, where: Where, item: int, text: str, *, concludes: bool) -> tuple[str, ...]:
    """For a passage's heading: the files that it names or its exchange edited, apart by whether they changed since."""
    span = exchanges.spans(db, [item]).get(item) if concludes else None
    edited = edits.paths_in(db, where, span) if span else []
    # A bare name means the file that the exchange edited, not any other of that name.
    named = [next((path for path in edited if edits.is_same(path, name)), name) for name in named_in(text)]
    changed = [
        path for path in dict.fromkeys([*named, *edited[:NAMED]]) if edits.after(db, where, item, path)
    ]
    groups = {"edited": [path for path in edited[:NAMED] if path not in changed], "changed since:": changed}
    return tuple(f"{label} {_listed(paths)}" for label, paths in groups.items() if paths)


def _listed(paths: list[str]) -> str:
    names = list(dict.fromkeys(PureWindowsPath(path).name for path in paths))
    return ", ".join(names[:NAMED]) + (f" and {len(names) - NAMED} more" if names[NAMED:] else "")
