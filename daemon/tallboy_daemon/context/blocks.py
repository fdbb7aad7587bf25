"""Fits items into a framed block of bounded size, so that no long item crowds out the others."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from tallboy import framing, matches, tokens
from tallboy.display import ELLIPSIS, ending
from tallboy.framing import MAX_CHARACTERS, Quote, Section, by
from tallboy.records import Hit, Item
from tallboy_daemon.store.access.story import SUMMARY_PREFIX
from tallboy_daemon.work.extracts import SHORTEST, Room

USEFUL = 240
"""Characters of each item that are secured before any item gets more."""
NAME_LENGTH = 120


class Entry(Struct, kw_only=True):
    """Something that asks for room in a block."""

    text: str
    facts: tuple[str, ...] = ()
    session: str | None = None
    """Of entries of one session that follow each other, only the first has the facts that `of_session` names."""
    of_session: tuple[str, ...] = ()
    label: str | None = None
    position: int = 0
    """Orders the entries of one label; on a tie, their priority does."""
    least: int = USEFUL
    most: int = MAX_CHARACTERS
    focus: int = 0
    """Where the part begins that a cut should keep."""


Fitted = dict[int, Quote]
"""By the entry's index."""


def entry(item: Item, query: str = "", *, home: str | None = None, details: bool = False) -> Entry:
    """The wing goes without saying if it is `home`. `details` adds a hit's room and score."""
    date, source = item.time.astimezone().date().isoformat(), _source(item)
    facts = [item.id, date, _role(item), *by(item.author), source]
    wing = [f"wing {_short(item.wing)}"] if item.wing and item.wing != home else []
    facts += wing
    if isinstance(item, Hit) and details:
        facts += [item.room, f"score {item.score:.2f}"]
    if isinstance(item, Hit) and item.via:
        facts.append(f"via tunnel {item.via}")
    if item.superseded_by:
        facts.append(f"superseded by {item.superseded_by}")
    whole = item.text.strip("\n")
    focus = matches.focus(query, whole, USEFUL * 3 // 4) if len(whole) > USEFUL else 0
    return Entry(text=whole, facts=tuple(facts), of_session=(date, source, *wing), focus=focus)


def _role(item: Item) -> str:
    if item.kind == "drawer":
        return item.role or "document"
    if item.id.startswith(SUMMARY_PREFIX):
        return "summary"
    return "decision" if item.type == "decision" else "memory"


def _source(item: Item) -> str:
    if item.session:
        return f"{_short(item.agent or '')} session {_short(item.session)}".lstrip()
    return _short(item.source) if item.source else "remembered" if item.kind == "memory" else "chunked"


def _short(name: str) -> str:
    return ending(name, NAME_LENGTH)


def fit(entries: Sequence[Entry], max_tokens: int = MAX_CHARACTERS) -> Fitted:
    """Admit the entries in order at their least length, then let all grow alike while there is room."""
    room, lengths = Room(max_tokens), dict[int, int]()
    for n, each in enumerate(entries):
        for length in (each.least, SHORTEST):
            if room.takes(each.label, _quote(each, length)):
                lengths[n] = length
                break

    def at(level: int) -> Fitted:
        return {n: _quote(entries[n], max(length, level)) for n, length in lengths.items()}

    fitted, low, high = at(0), 0, room.size
    level = high  # Most blocks fit whole.
    while low < high:
        if tokens.size(text(entries, grown := at(level))) <= room.size:
            fitted, low = grown, level
        else:
            high = level - 1
        level = (low + high + 1) // 2
    return fitted


def _quote(each: Entry, length: int) -> Quote:
    """A verbatim stretch, with an ellipsis where it was cut."""
    whole, length = each.text, min(length, each.most)
    if len(whole) <= length:
        return Quote(each.facts, whole)
    start = max(0, min(each.focus - length // 4, len(whole) - length))
    end = start + length
    if start and (gap := whole.find(" ", start, min(start + 15, each.focus))) >= 0:
        start = gap + 1
    if end < len(whole) and (gap := whole.rfind(" ", end - 15, end + 1)) >= 0:
        end = gap
    return Quote(each.facts, ELLIPSIS * (start > 0) + whole[start:end] + ELLIPSIS * (end < len(whole)))


def arranged(entries: Sequence[Entry], fitted: Fitted) -> list[tuple[Section, list[int]]]:
    """The block's sections in the order of their labels, each with the indexes of its entries."""
    order = sorted(fitted, key=lambda n: (entries[n].label or "", entries[n].position))
    groups = [(label, list(group)) for label, group in groupby(order, lambda n: entries[n].label)]
    return [(Section(label, list(_headed(entries, fitted, group))), group) for label, group in groups]


def _headed(entries: Sequence[Entry], fitted: Fitted, group: list[int]) -> Iterator[Quote]:
    above = Entry(text="")
    for n in group:
        known = above.of_session if above.session and above.session == entries[n].session else ()
        yield Quote(tuple(fact for fact in fitted[n].facts if fact not in known), fitted[n].text)
        above = entries[n]


def text(entries: Sequence[Entry], fitted: Fitted) -> str:
    return framing.frame(section for section, _ in arranged(entries, fitted)) if fitted else ""


def of_items(items: Sequence[Item], query: str = "", *, centre: int = 0) -> str:
    """The items in order. Those nearest to the one at `centre` have the first claim to room."""
    most = MAX_CHARACTERS // SHORTEST
    entries = []
    for position in sorted(range(len(items)), key=lambda n: abs(n - centre))[:most]:
        entries.append(entry(items[position], query))
        entries[-1].position = position
    return text(entries, fit(entries))
