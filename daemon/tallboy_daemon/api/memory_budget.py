"""The memory that all connections share for large requests and replies."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

FREE_BYTES = 256 << 10
"""A request or reply up to this size takes no share, so it never waits and its client is never dropped."""
SHARED_BYTES = 64 << 20
STALLED_SECONDS = 1
POLL_SECONDS = 0.02


class MemoryBudget:
    def __init__(self) -> None:
        self.shares: dict[Share, int] = {}  # The oldest first.
        self._relief: asyncio.Task[None] | None = None

    def exceeded(self) -> bool:
        return sum(self.shares.values()) > SHARED_BYTES

    def relieve(self) -> None:
        if self.exceeded() and (not self._relief or self._relief.done()):
            self._relief = asyncio.create_task(self._drop_stalled())

    async def _drop_stalled(self) -> None:
        while len(self.shares) > 1 and self.exceeded():
            if stalled := next((share for share in self.shares if share.patience <= 0), None):
                del self.shares[stalled]
                stalled.drop()
                continue
            await asyncio.sleep(POLL_SECONDS)
            for share in self.shares:  # Counted in polls, since our own delays are not a client's fault.
                share.patience -= POLL_SECONDS if share.awaits_client else 0


class Share:
    """One connection's part. `drop` disconnects its client, if that stalls while others need the room."""

    def __init__(self, memory_budget: MemoryBudget, drop: Callable[[], None]) -> None:
        self._allowance, self.drop = memory_budget, drop
        self.awaits_client = 0  # A count, since an event may go out while a request comes in.
        self.patience: float = STALLED_SECONDS

    def hold(self, size: int) -> None:
        if size > FREE_BYTES:
            self._allowance.shares[self] = size
            self._allowance.relieve()
        else:
            self._allowance.shares.pop(self, None)

    async def room(self) -> None:
        """Wait until the share may grow. The oldest always may, so one of them always finishes."""
        shares = self._allowance.shares
        while self in shares and self is not next(iter(shares)) and self._allowance.exceeded():
            await asyncio.sleep(POLL_SECONDS)

    @contextlib.contextmanager
    def awaiting_client(self) -> Iterator[None]:
        self.awaits_client += 1
        try:
            yield
        finally:
            self.awaits_client -= 1
            self.patience = STALLED_SECONDS
