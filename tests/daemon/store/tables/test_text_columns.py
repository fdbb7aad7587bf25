"""Holds the schema, redaction, export, `verify` and `forget --text` to the list of text columns."""

import contextlib

import pytest

from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.tables import text_columns
from tallboy_daemon.store.upkeep import checks
from tests.support.claude import claude_log, said, session_id
from tests.support.remnants import decoded, in_files, opened, planted, words_left
from tests.support.work_logs import ClaudeWork

LISTED = {f"{each.table}.{each.name}": each for each in text_columns.ALL}
EXEMPT = {
    "one of a few words": """items.scope items.role items.room memories.type file_changes.change_type audit.method
        audit.error tombstones.kind cutoffs.reason tallies.scope tallies.room rules.selector versions.subject
        stamps.subject stamps.field entries.role feed.kind feed.other_kind steps.outcome steps.kind hub_sent.due""",
    "a name of a user, agent, client, machine, session or wing": """seeds.seed sessions.name sessions.agent
        sessions.parent wings.name wings.remote wing_aliases.name logs.agent pauses.agent audit.client audit.wing
        audit.session wing_remotes.remote peers.name peers.machine unsearched.peer sessions.machine
        items.other_user wings.author wings.hub_wing hub_copies.wing hub_sent.wing""",
    "where a log, document, project or copy is": """sources.path logs.path logs.root wing_folders.folder
        pauses.folder copies.path""",
    "ids, and the store's own state": """memories.uid audit.ids audit.wings stamps.id meta.key meta.value
        secrets.secret logs.cursor logs.stamp peers.received peers.confirmed traces.trace""",
    "derived from `texts`, and erased with it": "vectors.vector leaks.kind",
}
"""Besides every column that is a number, or is named `user`."""
WORDS = dict(zip(LISTED, planted("columns", len(LISTED)), strict=True))
WORDS["commits.hash"] = "c0ffee9d4b7e"
SECRET = "gh" + "p_" + "Zx81Qw" * 6


def columns(db):
    sql = """SELECT t.name || '.' || c.name FROM pragma_table_list t, pragma_table_xinfo(t.name) c
             WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'
             AND c.type NOT IN ('INTEGER', 'REAL') AND c.name <> 'user'"""
    return {name for (name,) in db.execute(sql)}


def holding(db, word):
    db.create_scalar_function("decoded", decoded)
    sql = "SELECT 1 FROM {} WHERE instr(decoded(CAST(coalesce({}, '') AS BLOB)), ?)"
    return {
        name for name in columns(db) if db.execute(sql.format(*name.split(".")), (word.encode(),)).fetchall()
    }


@pytest.fixture
def filled(unstarted, home):
    """Each listed column holds its own word, and was offered a secret beside it. Fill a new column here."""
    text = {name: f"{word} {SECRET}" for name, word in WORDS.items()}
    write = {"file_path": f"/{text['file_changes.path']}", "content": "x"}
    call = [{"type": "tool_use", "id": "t", "name": "Write", "input": write}]
    title = {"type": "custom-title", "customTitle": text["sessions.title"], "sessionId": session_id("s")}
    claude_log(home, "s", said(text["stored_texts.text"]), said(call, "call", "assistant"), title)
    work = ClaudeWork("work", branch=text["branches.name"])
    work.run(f"make {text['gists.text']}").run(
        "git commit", "Done.", gitOperation={"commit": {"sha": WORDS["commits.hash"]}}
    )
    work.run("cat notes", text["frames.data"])
    work.write(home)
    daemon = unstarted.start()
    daemon("sync")
    daemon(
        "remember",
        text="A memory.",
        summary=text["memories.summary"],
        tags=[text["memories.tags"]],
        metadata={"note": text["memories.metadata"]},
    )
    daemon("identity", text=text["identities.text"])
    daemon("search", query=text["audit.query"])
    daemon("audit")  # Which writes the pending entries.
    return daemon


def test_every_column_is_listed_or_exempt(tmp_path):
    with contextlib.closing(opening.for_writing(str(tmp_path / "store.db"))) as db:
        assert sorted(columns(db)) == sorted([*LISTED, *" ".join(EXEMPT.values()).split()])


def test_each_is_redacted_exported_and_forgotten_to_the_last_byte(filled, home, subtests):
    assert in_files(filled, [SECRET[4:].encode()]) == set()
    filled("export", path=str(home / "export.jsonl"))
    exported = (home / "export.jsonl").read_text()
    with opened(filled) as db:
        holders = {name: holding(db, word) for name, word in WORDS.items()}
    for name, word in WORDS.items():
        with subtests.test(name):
            assert name in holders[name] and holders[name] <= LISTED.keys()
            assert (word in exported) == LISTED[name].exported
            assert words_left(filled, [word]) == {word}
            filled("forget", text=word)
            assert words_left(filled, [word]) == set()
    assert filled("verify")["problems"] == []


def test_verify_notices_a_change_to_those_that_say_so(filled):
    filled.stop()
    with contextlib.closing(opening.for_writing(str(filled.data / "tallboy.db"))) as db:
        for name, each in LISTED.items():
            db.execute("BEGIN")
            sql = f"UPDATE {each.table} SET {each.name} = replace({each.name}, ?, 'altered')"
            db.execute(sql, (b"\xfd" if name == "frames.data" else WORDS[name],))
            assert bool(checks.run(db, lambda *_: None)[0]) == each.verified, name
            db.execute("ROLLBACK")
