"""The thing under the cursor, as copying, saving and erasing need to know it."""

from dataclasses import dataclass

from tallboy.records import Item


@dataclass(frozen=True)
class Subject:
    noun: str
    text: str
    id: str | None = None
    """Of a drawer, memory or message: what `forget` takes."""
    item: Item | None = None
    session: str | None = None
    wing: str | None = None
    source: str | None = None


def of_item(item: Item | None) -> Subject | None:
    return (
        Subject(item.kind, item.text, item.id, item, item.session, item.wing, item.source) if item else None
    )
