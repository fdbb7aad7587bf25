"""Three stores change at random and exchange exports, stale ones too. They must end equal."""

import itertools
import os

import pytest

from tests.support import remnants
from tests.support.world import OWNERS, World, shared_state, words_in

SEEDS = range(int(os.environ.get("PYTEST_MERGE_SEEDS", "3")))
STEPS = 70


class ExportingWorld(World):
    def __init__(self, stores, seed):
        super().__init__([stores.start(f'user = "{name}"') for name in OWNERS], seed)
        self.stores, self.exports = stores, []
        for source, target in itertools.permutations(self.all, 2):
            stores.carry(source, target)

    def send(self, store):
        self.exports.append(self.stores.export(store))
        self.random.choice([other for other in self.all if other is not store])(
            "import", path=self.exports[-1]
        )

    def replay(self, store):
        if self.exports:
            store("import", path=self.random.choice(self.exports))

    def weights(self):
        return super().weights() | {self.send: 10, self.replay: 2}


@pytest.mark.parametrize("seed", SEEDS)
def test_they_end_equal_with_nothing_lost_and_nothing_forgotten_back(stores, seed):
    world = ExportingWorld(stores, seed)
    world.run(STEPS, never_refused=(world.send, world.replay))
    first, *others = world.all
    for source, target in [*((other, first) for other in others), *((first, other) for other in others)] * 2:
        stores.carry(source, target)
    state = shared_state(first)
    assert state["items"] and [shared_state(other) for other in others] == [state, state]
    assert world.must_stay - words_in(first) == set()
    for path in reversed(world.exports):
        result = others[1]("import", path=path)
        assert (result["messages"], result["memories"], result["erased"]) == (0, 0, 0)
    assert shared_state(others[1]) == state
    for store in world.all:
        assert words_in(store) & world.forgotten == set()
        assert not remnants.in_files(store, [word.encode() for word in world.forgotten])
        assert store("verify")["problems"] == []
