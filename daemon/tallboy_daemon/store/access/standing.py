"""The memories that speak of a file."""

import re

from tallboy_daemon.store.access.story import SUMMARY_PREFIX
from tallboy_daemon.store.engine.sql import Db, Where

MAX_PATHS = 10


def about_files(db: Db, where: Where, paths: list[str]) -> list[int]:
    """Decisions and notes that name one of them, the pinned first and then the latest. Not records of changes."""
    whole = ["/" + path.replace("\\", "/").strip("/") for path in paths[:MAX_PATHS]]
    names = [name for path in whole if (name := path.rpartition("/")[2])]
    if not names:
        return []
    sql = f"""SELECT i.id, t.text FROM memories m CROSS JOIN items i ON i.id = m.item
              CROSS JOIN texts t ON t.id = i.text
              WHERE m.type IN ('decision', 'conversation') AND m.uid NOT GLOB '{SUMMARY_PREFIX}*' AND {where.sql}
              AND ({" OR ".join(["instr(t.text, ?)"] * len(names))}) ORDER BY m.pinned DESC, i.time DESC"""
    found = db.execute(sql, (*where.params, *names))
    return [item for item, text in found if any(_names(text, path) for path in whole)]


def _names(text: str, path: str) -> bool:
    """With whatever folders it gives: `web/config.py` is not `api/config.py`. A name such as `build` needs one."""
    name = path.rpartition("/")[2]
    is_word = name.isalpha() and name.islower()
    mentions = re.findall(rf"(?<![\w./-])(?:[\w.-]{{0,100}}/){{0,20}}{re.escape(name)}(?![\w/-]|\.\w)", text)
    endings = ("/" + each.removeprefix("./").lstrip("/") for each in mentions if "/" in each or not is_word)
    return any(map(path.endswith, endings))
