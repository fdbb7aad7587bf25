"""All that one store may ask of another, and the lines that carry it.

The store that calls asks, and the other only answers. Each line is one JSON object.
"""

import asyncio
from functools import cache
from typing import Annotated, Any, Generic, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct

from tallboy.errors import InvalidParams
from tallboy.methods.base import Name
from tallboy.methods.peers import Effect
from tallboy_daemon.sources.toolkit.streams import MAX_LINE_BYTES
from tallboy_daemon.store.exchange.records import Count, Uid
from tallboy_daemon.store.exchange.sending import Batch
from tallboy_daemon.store.tables.feed import Cursor, Kind, Seq
from tallboy_daemon.text.json_values import values_in

R = TypeVar("R")
T = TypeVar("T")

MOST_BYTES = MAX_LINE_BYTES + (32 << 20)
"""Of a line: the longest message that a log may hold, with its batch."""
MOST_VALUES = 4_000_000
MOST_NAMES = 10_000
SILENCE_SECONDS = 600
"""An erasure in a large store may take minutes."""

Names = Annotated[list[Name], Meta(max_length=MOST_NAMES)]


class Card(Struct, kw_only=True):
    """Who a store is."""

    store: Uid
    """The same after a backup is restored, and another in a copy."""
    run: Seq
    machine: Name
    time: Seq
    owner: str
    users: Annotated[list[str], Meta(max_length=MOST_NAMES)]


class Position(Struct, kw_only=True):
    """What a store has of the other's feed. All erasures up to there are finished."""

    cursor: Cursor
    space: str | None
    """Of its vectors."""
    acquainted: bool


class Applied(Struct, kw_only=True):
    position: Position
    changes: Count = 0
    erased: Count = 0
    problems: Annotated[list[Annotated[str, Meta(max_length=1000)]], Meta(max_length=100)] = []


class Request(Struct, Generic[R], tag_field="ask", tag=str.lower, forbid_unknown_fields=True):
    @classmethod
    def answer_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Introduce(Request[Card]):
    pass


class Meet(Request[Position]):
    """It must come before all that follow here."""

    card: Card


class Measure(Request[Count]):
    """How many entries of the feed are unread."""

    cursor: Cursor


class Read(Request[Batch]):
    cursor: Cursor
    kinds: Annotated[tuple[Kind, ...], Meta(max_length=100)]
    space: str | None = None


class Write(Request[Applied]):
    batch: Batch


class Confirm(Request[None]):
    """The other store has all up to here."""

    cursor: Cursor


class Offer(Request[dict[str, Count]]):
    """What `Read` would give, by wing."""

    cursor: Cursor


class Weigh(Request[Effect]):
    """What this batch of erasures, and those weighed before it, would take."""

    batch: Batch
    old: bool = False


class Blank(Request[Names]):
    """Forget a text, and pass that on. It is never stored. The answer names the peers that did not search."""

    text: Annotated[str, Meta(min_length=1, max_length=1_000_000)]
    user: Name | None
    """None for the owner."""
    wing: Name | None
    any_spelling: bool
    in_private: bool
    """Also in private wings, as for a caller from whom none is hidden."""
    asked: Annotated[list[Uid], Meta(max_length=100)] = []
    """The stores that have had it."""


AnyRequest = Introduce | Meet | Measure | Read | Write | Confirm | Offer | Weigh | Blank


class Reply(Struct, Generic[T], omit_defaults=True):
    answer: T | None = None
    error: str | None = None


@cache
def _decoder(type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(type)


def _decode(line: bytearray, type: Any) -> Any:
    if len(line) > MOST_VALUES and values_in(line, MOST_VALUES) > MOST_VALUES:
        raise InvalidParams(f"a line of the exchange holds more than {MOST_VALUES:,} values")
    try:
        return _decoder(type).decode(line)
    except msgspec.ValidationError as error:
        raise InvalidParams(
            f"a line of the exchange is not understood ({str(error)[:200]}). Upgrade Tallboy on both machines"
        ) from None
    except (ValueError, RecursionError):
        raise InvalidParams("a line of the exchange is not JSON, or is nested too deeply") from None


class Lines:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def send(self, value: Any) -> None:
        self._writer.write(msgspec.json.encode(value) + b"\n")
        async with asyncio.timeout(SILENCE_SECONDS):
            await self._writer.drain()

    async def receive(self, type: Any) -> Any:
        line = await self.next(MOST_BYTES)
        return await asyncio.to_thread(_decode, line, type) if len(line) > 1 << 16 else _decode(line, type)

    async def next(self, most_bytes: int) -> bytearray:
        line = bytearray()
        while not line.endswith(b"\n"):
            async with asyncio.timeout(SILENCE_SECONDS):
                try:
                    line += await self._reader.readuntil(b"\n")
                except asyncio.LimitOverrunError as overrun:
                    line += await self._reader.readexactly(overrun.consumed)
                except asyncio.IncompleteReadError:
                    raise ConnectionResetError("the connection was closed") from None
            if len(line) > most_bytes:
                raise InvalidParams(f"a line of the exchange is longer than {most_bytes:,} bytes")
        return line
