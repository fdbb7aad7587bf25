"""Wings that are one project, and could be merged."""

from collections.abc import Iterable

from tallboy.methods.organising import Wing


def split(wings: Iterable[Wing]) -> list[tuple[Wing, Wing]]:
    """Each wing that shares its git remote with a larger one, and that one. A private or excluded wing stays apart."""
    largest: dict[str, Wing] = {}
    pairs = []
    for wing in sorted(wings, key=lambda wing: -wing.drawers):
        if wing.remote and not (wing.private or wing.excluded):
            into = largest.setdefault(wing.remote.lower(), wing)
            if into is not wing:
                pairs.append((wing, into))
    return pairs
