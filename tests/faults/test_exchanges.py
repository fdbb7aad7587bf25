"""Three peers change at random, with skewed clocks, cut connections, replayed batches and restored backups."""

import contextlib
import itertools
import random

import msgspec
import pytest

from tallboy import wire
from tallboy.errors import Unavailable
from tallboy_daemon.peers import protocol
from tallboy_daemon.runtime import times
from tallboy_daemon.store.exchange import sending
from tests.support import remnants
from tests.support.daemon import eventually
from tests.support.machines import machines
from tests.support.simulation import simulation
from tests.support.world import OWNERS, WORD, World, everything, shared_state, words_in

__all__ = ["machines", "simulation"]

NAMES = ("laptop", "desk", "server")
STEPS = 60
STEP_SECONDS, SKEW_SECONDS = 60, 90
UNORDERED_STEPS = 3
"""Skewed clocks cannot tell which of two steps this close came first."""
PRIVATE, AUDITED = "hushword", "auditword"
LONG_AGO = "2020-01-01T00:00:00Z"


class PeerWorld(World):
    def __init__(self, simulation, seed):
        stores = [
            simulation.start(name, set(NAMES) - {name}, user=owner)
            for name, owner in zip(NAMES, OWNERS, strict=True)
        ]
        super().__init__(stores, seed)
        self.simulation, self.step, self.history = simulation, 0, []
        self.skew = {store: self.random.uniform(-SKEW_SECONDS, SKEW_SECONDS) for store in stores}
        self.acknowledged = {store: set() for store in stores}
        self.backups, self.exports, self.kept_by_first = {}, [], set()
        self.said, self.swept = [], []
        for store in stores[1:] if self.random.random() < 0.5 else ():
            self.exchange(store, stores[0])

    def weights(self):
        weights = super().weights() | {self.send: 7, self.cut: 4, self.replay: 2, self.reimport: 1}
        weights |= {self.back_up: 1, self.restore: 1, self.hide: 1, self.expire: 1, self.pause: 1}
        return weights | {self.say_twice: 1, self.rename: 1, self.flush: 0.3}

    def take(self, step, store):
        self.step += 1
        self.simulation.ahead = self.step * STEP_SECONDS + self.skew[store]
        self.history.append(f"{self.step} {store.name} {step.__name__}")
        before = set(self.forgotten)
        step(store)
        self.acknowledged[store] |= self.forgotten - before

    def other(self, store):
        return self.random.choice([each for each in self.all if each is not store])

    def exchange(self, store, other):
        self.history.append(f"    with {other.name}")
        result = store("exchange", peer=other.name)
        both = self.acknowledged[store] = self.acknowledged[store] | self.acknowledged[other]
        self.acknowledged[other] = set(both)
        self.require_gone(store, other)
        return result

    def require_gone(self, *stores):
        for store in stores:
            if words := self.acknowledged[store]:
                assert not remnants.in_files(store, [word.encode() for word in words]), store.name

    def send(self, store):
        self.exchange(store, self.other(store))

    @contextlib.contextmanager
    def cut_after(self, lines):
        self.simulation.lines_left = lines
        try:
            yield
        finally:
            self.simulation.lines_left = None

    def cut(self, store):
        other = self.other(store)
        with self.cut_after(self.random.randrange(4, 40)), contextlib.suppress(Unavailable):
            self.exchange(store, other)
        if self.random.random() < 0.3:
            (restarted := self.random.choice([store, other])).stop()
            restarted.start()

    def replay(self, _):
        if not self.simulation.writes:
            return
        name, card, write = self.random.choice(self.simulation.writes)
        self.history.append(f"    from {card.machine} to {name}")

        async def deliver():
            async with self.simulation.connect(msgspec.defstruct("Peer", ["name"])(name)) as there:
                await there.ask(protocol.Meet(msgspec.structs.replace(card, time=times.now())))
                await there.ask(write)

        self.simulation.loop.run_until_complete(deliver())
        self.require_gone(self.simulation.machines[name])

    def file(self):
        return str(self.simulation.folder / f"file{self.step}")

    def reimport(self, store):
        """An export holds private wings too, so it stays on its machine."""
        if own := [path for whose, path in self.exports if whose is store]:
            store("import", path=self.random.choice(own))
            self.require_gone(store)
        self.exports.append((store, store("export", path=self.file())["path"]))

    def back_up(self, store):
        self.backups[store] = store("backup", path=self.file())["path"], set(self.acknowledged[store])

    def restore(self, store):
        if store in self.backups:
            self.send(store)  # Or what only it had would be lost for good.
            path, acknowledged = self.backups[store]
            store.restore(path)
            if store is self.all[0]:  # The peer that it just met may have skipped those, or let them expire.
                self.kept_by_first &= {item["text"] for item in store.all("list", wing="local")}
            self.acknowledged[store] = set(acknowledged)

    def hide(self, store):
        folder = f"/src/local-{PRIVATE}"
        store("set_wing", path=folder, private=True)
        store.say(f"{PRIVATE}-session", f"{PRIVATE} {self.step}", cwd=folder)
        memory = store("remember", text=f"{PRIVATE} note {self.step}", cwd=folder)["id"]
        store("search", query=f"{AUDITED} {self.step}")
        store("tunnel", a=memory, b=store("remember", text="a public end", wing="local")["id"])
        if self.random.random() < 0.5:
            store("forget", text=f"{PRIVATE} note")

    def keep(self, store, key, time=None):
        message = {"id": key, "role": "user", "text": f"kept {key}"} | ({"time": time} if time else {})
        store("record", session="kept", wing="local", messages=[message])

    def expire(self, _):
        first, _, last = self.all
        self.keep(first, key := f"old{self.step}", LONG_AGO)
        self.kept_by_first.add(f"kept {key}")
        self.exchange(last, first)
        last.run(last.services.eraser.erase_turns(OWNERS[-1], before=times.parse("2021-01-01", "")))

    def pause(self, _):
        first, second, _ = self.all
        self.keep(first, key := f"paused{self.step}")
        self.kept_by_first.add(f"kept {key}")
        second("pause")
        self.keep(second, key)
        second("resume")

    def say(self, store, also=()):
        session, text = self.random.randrange(4), self.sentence()
        message = {
            "id": text,
            "role": "user",
            "text": text,
            "time": times.to_datetime(times.now()).isoformat(),
        }
        for each in (store, *also):
            each("record", session=f"s{session}", wing=f"w{session % 2}", messages=[message])
        words = set(WORD.findall(text))
        self.said.append((self.step, f"s{session}", words))
        for step, name, by in self.swept:
            if name == f"s{session}" and self.step - step <= UNORDERED_STEPS and (by is not store or also):
                self.must_stay -= words

    def say_twice(self, store):
        """As when two machines read one log. Under two names, that is sure to be matched only once they have met."""
        self.exchange(store, other := self.other(store))
        self.say(store, also=[other])

    def erase_session(self, store):
        self.sweep(store, [session := f"s{self.random.randrange(4)}"], "forget", session=session)

    def flush(self, store):
        for other in self.all:  # Nothing tells which documents another store had by then.
            if other is not store:
                self.exchange(store, other)
        self.sweep(store, ["s1", "s3"], "flush", wing="w1")

    def sweep(self, store, sessions, method, **selector):
        self.lose(store, method, **selector)
        self.swept += [(self.step, session, store) for session in sessions]
        for step, session, words in self.said:
            if session in sessions:
                self.must_stay -= words
                self.forgotten |= words if self.step - step > UNORDERED_STEPS else set()

    def blank(self, store):
        with self.cut_after(0 if self.random.random() < 0.6 else None):
            super().blank(store)

    def rename(self, store):
        store("rename_wing", wing="w0", name=f"w0-{self.step}")

    def finish(self):
        self.simulation.ahead += 2 * SKEW_SECONDS
        first, *others = self.all
        for other in [*others, *others]:
            self.exchange(first, other)
        for one, other in itertools.combinations(self.all, 2):
            self.exchange(one, other)


def check(simulation, monkeypatch, seed):
    monkeypatch.setattr(sending, "BATCH_ENTRIES", (2, 7, 1000)[seed % 3])
    world = PeerWorld(simulation, seed)
    try:
        world.run(STEPS, never_refused=(world.send, world.cut, world.replay, world.reimport, world.restore))
        world.finish()
        first, *others = world.all
        state = shared_state(first)
        assert [shared_state(other) for other in others] == [state, state]
        texts = [i["text"] for i in everything(first) if i["role"] and WORD.search(i["text"])]
        assert len(set(texts)) == len(texts)
        assert world.must_stay - words_in(first) == set()
        assert world.kept_by_first <= {item["text"] for item in first.all("list", wing="local")}
        assert all(words == world.forgotten for words in world.acknowledged.values())
        assert PRIVATE.encode() not in simulation.wire and AUDITED.encode() not in simulation.wire
        for one, other in itertools.combinations(world.all, 2):
            world.exchange(one, other)  # Its cursors may lag behind what a third store has relayed.
        simulation.wire.clear()
        for one, other in itertools.permutations(world.all, 2):
            assert one("exchange", peer=other.name)["sent"] == 0
        assert b'"header"' not in simulation.wire
        assert [store("verify")["problems"] for store in world.all] == [[], [], []]
    except BaseException as error:
        error.add_note("\n".join(world.history))
        raise


@pytest.mark.parametrize("seed", [0, 92, 136, 543, 545])
def test_they_end_equal_with_nothing_lost_leaked_or_back(simulation, monkeypatch, seed):
    check(simulation, monkeypatch, seed)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(1000))
def test_a_thousand_histories(simulation, monkeypatch, seed):
    check(simulation, monkeypatch, seed)


@pytest.mark.parametrize(
    ("kills", "seed"), [(2, 0), *(pytest.param(12, n, marks=pytest.mark.soak) for n in range(1, 6))]
)
def test_a_daemon_that_is_killed_in_mid_exchange_loses_and_doubles_nothing(machines, kills, seed):
    chance, pair = random.Random(seed), [machines("laptop"), machines("desk", 'user = "ada"')]
    laptop, desk = pair
    laptop.call(desk)
    words, kept = remnants.planted(seed, kills + 1), []
    laptop.say("secrets", *words)
    laptop("exchange")
    for number, word in enumerate(words[:-1]):
        for machine in pair:
            kept += (said := [f"{machine.name} {number} {each}" for each in range(1100)])
            machine.say(f"{machine.name}-{number}", *said)
        forgetter = chance.choice(pair)
        forgetter("forget", ids=[hit["id"] for hit in forgetter("search", query=word, exact=True)["hits"]])
        carried = desk.wire.stat().st_size + chance.randrange(1500, 500_000)
        laptop.enter()
        with wire.connect() as connection:
            connection.sendall(wire.request("exchange", {}))
            eventually(lambda enough=carried: desk.wire.stat().st_size > enough)
            chance.choice(pair).restart(kill=True)
            connection.recv(1)
        laptop("exchange")
        assert [remnants.words_left(machine, [word]) for machine in pair] == [set(), set()]
    for machine in pair:
        assert sorted(item["text"] for item in machine.all("list", limit=1000)) == sorted([*kept, words[-1]])
        assert machine("verify")["problems"] == []
