"""How far the slow calls have come, for `status`."""

from collections.abc import Iterator
from contextlib import contextmanager

from tallboy.methods.recording import Running


class Meter:
    """Counts in any unit. Work on any thread may set it."""

    def __init__(self) -> None:
        self.done = self.total = 0
        self._part = (0, 0)

    def report(self, done: int, total: int) -> None:
        self.done, self.total = done, total

    @contextmanager
    def part(self, size: int) -> Iterator[None]:
        """A stretch of the work, which counts in full when it ends."""
        self._part = (self.done, size)
        try:
            yield
        finally:
            self.reach(size)

    def reach(self, place: int) -> None:
        """A place within the current part."""
        start, size = self._part
        self.done = max(self.done, start + min(place, size))


class Progress:
    def __init__(self) -> None:
        self._meters: dict[Meter, tuple[str, str]] = {}

    @contextmanager
    def meter(self, method: str, user: str) -> Iterator[Meter]:
        meter = Meter()
        self._meters[meter] = (method, user)
        try:
            yield meter
        finally:
            del self._meters[meter]

    def of(self, user: str) -> list[Running]:
        return [
            Running(method, min(meter.done / meter.total, 1) if meter.total else 0)
            for meter, (method, whose) in self._meters.items()
            if whose == user
        ]
