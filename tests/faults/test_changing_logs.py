"""Whatever happens to the logs, the store holds what was said: once, unless it was paused or forgotten."""

import os
import random
import time
import uuid
from collections import Counter
from datetime import UTC, datetime
from itertools import count

import pytest

from tests.support.daemon import KEYWORDS_ONLY
from tests.support.logs import append, jsonl


def as_text(turn, session):
    return f"{turn['role'].title()}: {turn['content']}\n\n".encode()


def as_generic(*fields, **constant):
    return lambda turn, session: jsonl({name: turn[name] for name in ("role", "content", *fields)} | constant)


def as_claude(turn, session):
    message = {"role": turn["role"], "content": turn["content"]}
    record = {"type": turn["role"], "uuid": turn["uuid"], "timestamp": turn["time"], "message": message}
    return jsonl(record | {"sessionId": session, "cwd": "/src/shop"})


FORMATS = {
    "text": as_text,
    "bare": as_generic(),
    "counted": as_generic("id", session="main"),
    "timed": as_generic("time"),
    "counted and timed": as_generic("id", "time"),
    "unique": as_generic("uuid"),
    "claude": as_claude,
}


def now():
    """Just ahead, and never a whole second, which would stand for any moment in it."""
    return (time.time_ns() // 1_000_000 + 1 | 1) / 1000


class World:
    """The logs of one format, and what the store should hold of them."""

    def __init__(self, daemon, home, name, seed):
        self.daemon, self.name, self.chance = daemon, name, random.Random(f"{name} {seed}")
        self.folder = home / (".claude/projects/-src-shop" if name == "claude" else "logs")
        self.folder.mkdir(parents=True)
        self.logs, self.expected, self.paused, self.numbers = {}, Counter(), False, count()

    def new_id(self):
        return str(uuid.UUID(int=self.chance.getrandbits(128)))

    def new_path(self):
        return self.folder / f"{self.new_id()}.{'txt' if self.name == 'text' else 'jsonl'}"

    def exchange(self, before):
        """A question and its answer. One of them is often said, and answers begin alike."""
        word = f"item{next(self.numbers)}x"
        texts = self.chance.choice(
            [
                ("yes", f"Here is what I found:\n{word} is in stock"),
                ("Give me the state of the orders, please.", f"Here is what I found:\n{word} is late"),
                (f"Please order another {word} for us.", "Done."),
            ]
        )
        self.expected.update(() if self.paused else texts)
        stamp = datetime.fromtimestamp(now(), UTC).isoformat()
        first = before[-1]["id"] + 1 if before else 1
        return [
            {"id": id, "uuid": self.new_id(), "role": role, "content": text, "time": stamp}
            for id, role, text in zip(count(first), ("user", "assistant"), texts, strict=False)
        ]

    def encoded(self, path, turns):
        return b"".join(FORMATS[self.name](turn, path.stem) for turn in turns)

    def save(self, path, turns):
        self.logs[path] = turns
        staged = self.folder.parent / "staged"
        staged.write_bytes(self.encoded(path, turns))
        os.utime(staged, (now(), now()))
        staged.replace(path)

    def append(self, path):
        more = self.exchange(self.logs[path])
        self.logs[path] = self.logs[path] + more
        append(path, self.encoded(path, more))

    def replace(self, path):
        self.save(path, self.exchange([]))

    def rotate(self, path):
        self.logs[path.rename(self.new_path())] = self.logs[path]
        self.replace(path)

    def copy(self, path):
        self.save(self.new_path(), self.logs[path])

    def trim(self, path):
        kept = self.logs[path][2 * self.chance.randrange(len(self.logs[path]) // 2) :]
        self.save(path, kept + (self.exchange(kept) if self.chance.random() < 0.5 else []))

    def forget(self, path):
        if items := [item for item in self.daemon.all("list") if "item" in item["text"]]:
            item = self.chance.choice(sorted(items, key=lambda item: item["text"]))
            self.daemon("forget", ids=[item["id"]])
            del self.expected[item["text"]]

    def pause(self, path):
        self.daemon("resume" if self.paused else "pause")
        self.paused = not self.paused

    def step(self):
        changes = [self.append, self.append, self.append, self.replace, self.rotate, self.copy, self.trim]
        act = self.chance.choice([*changes, self.forget, self.pause])
        path = self.chance.choice(list(self.logs)[-3:])
        stopped = act in changes and self.chance.random() < 0.1
        if stopped:
            self.daemon.stop(kill=self.chance.random() < 0.5)
        act(path)
        if stopped:
            self.daemon.start(None)
        return f"{act.__name__} {path.name[:4]}{' while stopped' * stopped}"


SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(1, 12))]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", FORMATS)
def test_nothing_is_lost_doubled_or_brought_back(unstarted, home, name, seed):
    world = World(unstarted, home, name, seed)
    world.replace(world.new_path())
    daemon = unstarted.start(KEYWORDS_ONLY + '[[recording.sources]]\npath = "~/logs"\n')
    daemon("sync")
    steps = []
    for _ in range(60 if seed else 30):
        steps.append(world.step())
        daemon("sync")
        held = Counter(item["text"] for item in daemon.all("list"))
        lost, extra = world.expected - held, held - world.expected
        assert not lost and not extra, f"lost {lost} and added {extra} after {steps}"
    assert daemon("verify")["problems"] == []
