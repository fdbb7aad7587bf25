"""Extreme but well-typed parameters, drawn from the method table itself, never give an internal error."""

import contextlib
import json
import random

import pytest
from msgspec import inspect

from tallboy import wire
from tallboy.errors import InvalidParams, TallboyError
from tallboy.methods import METHODS
from tests.support.claude import claude_log, said

TEXTS = [
    *("", " ", "\n", "\0", "a\0b", "\ud800", "\U0010ffff", "\u202e", "İßǅ", "索引", "²", "٣", ".", ".."),
    *("%", "_", "\\", '"', "'", "*", "(", "NEAR(a", "a OR", "-", "{0}", "%s", "$."),
    *("[forgotten]", "<private>", "\x1b[2J", "~", "~\0", "~nobody/x"),
    *("0", "-1", "1.1", "9" * 30, "²:²", "1:1", "-1:-1", "0:0:0", f"{'9' * 18}:{'9' * 18}", f"{'0' * 16}.{'9' * 30}"),
    *("last week", "in 99999999999 days", "999999 years ago", "on 31 February 0000", "glaze", "kiln"),
]  # fmt: skip
TIMES = [
    "0001-01-01",
    "0001-01-01T00:00+23:59",
    "9999-12-31",
    "9999-12-31T23:59:59-23:59",
    "1970-01-01",
    "2026-W01",
]
PATH_FIELDS = ("path", "cwd")


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


class Extremes:
    def __init__(self, daemon, home, seed):
        self.daemon, self.folder, self.chance = daemon, home / "files", random.Random(seed)
        (self.folder / "folder").mkdir(parents=True)
        (self.folder / "loop").symlink_to("loop")
        (self.folder / "empty").touch()
        (self.folder / "noise").write_bytes(self.chance.randbytes(2000))
        (self.folder / "text").write_text("User: a question\nAssistant: an answer\n")
        claude_log(home, "logged", said("a logged glaze"))

    def restock(self):
        """So that calls get past looking up what they name."""
        daemon, fresh = self.daemon, f"u{self.chance.getrandbits(32)}"
        daemon("resume")
        daemon.say(
            fresh, "We decided that the glaze is fired twice.", "The kiln cools overnight. " * 40, wing=fresh
        )
        memory = daemon("remember", text=f"the glaze of {fresh}", wing=f"{fresh}-other", tags=["kiln"])
        self.known = {
            "session": [fresh],
            "wing": [fresh, memory["wing"]],
            "cursor": [daemon("list", limit=1)["cursor"]],
        }
        self.known["into"] = self.known["wing"]
        ids = [
            memory["id"],
            *(item[key] for item in daemon("list", session=fresh)["items"] for key in ("id", "message")),
        ]
        self.known |= dict.fromkeys(("id", "ids", "a", "b", "at", "supersedes"), tuple(filter(None, ids)))
        self.known |= dict.fromkeys(("since", "until", "before", "now", "time"), TIMES)

    def params(self, struct):
        share = 1.5 / max(len(struct.fields) - 4, 3)
        chosen = [f for f in struct.fields if f.required or self.chance.random() < self._odds(f, share)]
        return {field.encode_name: self.value(field.type, field.name) for field in chosen}

    def _odds(self, field, share):
        return 0.1 if field.name in ("user", "cwd", "client", "session_keys") else share

    def value(self, kind, name):
        pick = self.chance.choice
        match kind:
            case inspect.Metadata():
                return self.value(kind.type, name)
            case inspect.UnionType():
                return self.value(kind.types[0], name)
            case inspect.LiteralType():
                return pick(kind.values)
            case inspect.BoolType():
                return pick([False, True])
            case inspect.IntType():
                return pick([kind.ge or 0, kind.le or 10**30])
            case inspect.FloatType():
                return pick([0, 1, 5e-324, -0.0])
            case inspect.StructType():
                return self.params(kind)
            case inspect.ListType():
                count = pick([kind.min_length or 0, 1, 2, min(kind.max_length or 100, 100)])
                return [self.value(kind.item_type, name) for _ in range(count)]
            case inspect.DictType():
                values = [None, 10**30, -(2**63) - 1, 1e308, [], nested(pick([20, 700])), self.text(100)]
                keys = [
                    "file_path",
                    "change_type",
                    "lines_added",
                    "lines_removed",
                    "diff_summary",
                    self.text(100),
                ]
                return {key: pick(values) for key in keys if self.chance.random() < 0.5}
            case inspect.StrType() if name in PATH_FIELDS:  # Always within the test's own folder.
                names = [
                    "folder",
                    "loop",
                    "empty",
                    "noise",
                    "text",
                    "text/x",
                    "no/such",
                    "a\0b",
                    "\ud800",
                    "x" * 300,
                ]
                return f"{self.folder}/{pick([*names, f'new{self.chance.getrandbits(32)}'])}"
            case inspect.StrType() if name in self.known and self.chance.random() < 0.7:
                return pick(self.known[name])
            case inspect.StrType():
                return self.text(kind.max_length or 10**6)
        raise NotImplementedError(kind)

    def text(self, longest):
        text = self.chance.choice(TEXTS)
        return (
            (f"{text}{self.chance.choice(['', ' '])}" * 3000)[:longest]
            if self.chance.random() < 0.15
            else text
        )


@pytest.mark.parametrize(("rounds", "config"), [(12, ()), pytest.param(100, ("",), marks=pytest.mark.soak)])
def test_no_parameters_give_an_internal_error(unstarted, home, rounds, config):
    daemon = unstarted.start(*config)
    extremes, internal, answered = Extremes(daemon, home, seed=rounds), {}, set()
    for _ in range(rounds):
        extremes.restock()
        for method, declared in METHODS.items():
            params = extremes.params(inspect.type_info(declared))
            with contextlib.closing(wire.Connection(timeout=120)) as connection:
                try:
                    connection.call(method, params)
                    answered.add(method)
                except TallboyError as error:
                    if error.code not in (InvalidParams.code, -32001, -32002):
                        internal[method, str(error)] = ascii(params)[:300]
    assert not internal, (daemon.data / "tallboy.log").read_text()
    assert len(answered) > 0.8 * len(METHODS)
    assert (daemon("verify")["problems"], daemon("status")["problems"]) == ([], [])
    assert " ERROR " not in (daemon.data / "tallboy.log").read_text()
