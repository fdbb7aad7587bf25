"""Spoils a valid log of every format, and takes it all the way into a store. Also fuzzes what reads free text."""

import asyncio
import contextlib
import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tallboy.settings import Settings
from tallboy_daemon.recording import batches
from tallboy_daemon.recording.batches import Order
from tallboy_daemon.recording.reader import Reader
from tallboy_daemon.runtime.events import Events
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.registry import SOURCES, detect
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.upkeep import checks
from tests.daemon.text import test_redaction as redaction
from tests.support.invented import every_log

LOGS = every_log()
ODD = [
    None,
    True,
    -1,
    2**63,
    -(10**30),
    1e308,
    0.5,
    "",
    " ",
    "\0",
    "\ud800",
    "²",
    "0001-01-01T00:00+23:59",
    [],
    {},
]
ODD += [
    [None],
    [[]],
    [{}],
    {"type": []},
    {"text": 1},
    "x" * 5000,
    "~",
    '{"a":',
    "<tool_call name=",
    "/" + "a/" * 3000,
]


def places(value, trail=()):
    """The way to every part of a value, except a row's table and the row as a whole."""
    inner = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value)
        if isinstance(value, list | tuple)
        else ()
    )
    for key, part in list(inner)[isinstance(value, tuple) :]:
        if not isinstance(part, tuple):
            yield (*trail, key)
        yield from places(part, (*trail, key))


def replaced(value, trail, new):
    if not trail:
        return new
    copy = dict(value) if isinstance(value, dict) else list(value)
    copy[trail[0]] = replaced(value[trail[0]], trail[1:], new)
    return copy


async def record(reader, source, path):
    """How many messages were read."""
    messages = 0
    for batch, prepared in batches.read(Order(source=source, path=str(path)), Settings(), reader.chunker):
        await reader.commit(prepared, lambda *_, batch=batch: json.dumps(batch.cursor))
        messages += sum(len(conversation.messages) for conversation in batch.conversations)
    return messages


@pytest.mark.parametrize("examples", [20, pytest.param(600, marks=pytest.mark.soak)])
@pytest.mark.parametrize(
    ("format", "name", "write", "valid"), LOGS, ids=[f"{log[0]}-{log[1][-4:]}" for log in LOGS]
)
def test_a_spoilt_log_is_read_or_refused_and_the_store_stays_sound(
    home, format, name, write, valid, examples
):
    store, path = Store(str(home / "store.db")), home / "logs" / name
    reader = Reader(store, Settings(), Events(), lambda: None)

    def lay(content):
        shutil.rmtree(path.parent, ignore_errors=True)
        path.parent.mkdir(parents=True)
        write(path, content)

    @settings(max_examples=examples)
    @given(
        st.sampled_from(list(places(valid))),
        st.sampled_from(ODD),
        st.none() | st.tuples(st.floats(0, 1), st.binary()),
    )
    def check(trail, odd, noise):
        lay(replaced(valid, trail, odd))
        if noise:
            with path.open("r+b") as file:
                file.seek(int(noise[0] * path.stat().st_size))
                file.write(noise[1]) or file.truncate()
        with contextlib.suppress(Unreadable, OSError):  # All that `Source.read` may raise.
            detect(path)
            runner.run(record(reader, SOURCES[format], path))

    with asyncio.Runner() as runner, contextlib.closing(store):
        lay(valid)
        assert runner.run(record(reader, SOURCES[format], path))
        check()
        assert runner.run(store.read_apart(lambda db: checks.run(db, lambda *_: None)))[0] == []


SYNTAX = st.sampled_from([
    *("password", "api_key", "token", "Bearer ", "Authorization: ", "://", "@", ":", "=", '"', "'", "\\", "\n", " "),
    *("<private>", "</private>", "[REDACTED", "]", "-----BEGIN ", "İ", "ß", redaction.mixed(24)),
])  # fmt: skip


@given(
    st.lists(SYNTAX | st.text(max_size=3)).map("".join), st.lists(SYNTAX | st.text(max_size=3)).map("".join)
)
def test_a_token_is_redacted_whatever_surrounds_it(before, after):
    secret = redaction.mixed(36)
    assert secret not in redaction.redact(f"{before} {'ghp' + '_'}{secret} {after}")
