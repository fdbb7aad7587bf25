"""Carries what was blanked in one version of a text over to another, without knowing what it was."""

import re
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Any

from tallboy_daemon.text.blanking import MARKER

MOST_PARTS = 20_000
"""A stretch of more lines or words than this is not compared: all of it counts as different."""

_MARK = "\uffff"  # A noncharacter in a marker's place, so that the marker's own letters match nothing.
_SPLITS = (re.compile(r"[^\n]*\n|[^\n]+"), re.compile(r"[^\W\u2e80-\ud7ff]+|.", re.DOTALL))
"""Lines, then words. East Asian scripts have no spaces, so there each letter is one."""


def covers(blanked: str, whole: str) -> bool:
    """Whether blanking parts of `whole` gives `blanked`."""
    whole, (first, *rest) = whole.replace(MARKER, _MARK), blanked.split(MARKER)
    if not rest:
        return first == whole
    at, end = len(first), len(whole) - len(rest[-1])
    for part in rest[:-1]:
        if (at := whole.find(part, at)) < 0:
            return False
        at += len(part)
    return at <= end and whole.startswith(first) and whole.endswith(rest[-1])


def meet(ours: Any, theirs: Any) -> Any:
    """Of a text or JSON value that was blanked in two ways, what both have kept."""
    if ours == theirs:
        return ours
    if isinstance(ours, str) and isinstance(theirs, str):
        return _meet_texts(ours, theirs)
    if isinstance(ours, dict) and isinstance(theirs, dict):
        if len(ours) != len(theirs):
            return {key: meet(value, theirs[key]) for key, value in ours.items() if key in theirs}
        return dict(meet([list(pair) for pair in ours.items()], [list(pair) for pair in theirs.items()]))
    if isinstance(ours, list) and isinstance(theirs, list):
        if len(ours) != len(theirs):
            return [each for each in min(ours, theirs, key=len) if each in ours and each in theirs]
        return [meet(*pair) for pair in zip(ours, theirs, strict=True)]
    return next((each for each in (ours, theirs) if isinstance(each, str) and MARKER in each), None)


def _meet_texts(ours: str, theirs: str) -> str:
    if both := [a for a, b in ((ours, theirs), (theirs, ours)) if covers(a, b)]:
        return min(both, key=lambda text: (len(text), text))
    ours, kept, at = ours.replace(MARKER, _MARK), [], 0
    # Two markers may stand for different words, so they are no sign of a common place.
    for start, end, _ in _differences(ours, theirs.replace(MARKER, "\ufffe")):
        if end > start:
            kept.append(ours[at:start])
            at = end
    return re.sub(f"{_MARK}+", MARKER, _MARK.join([*kept, ours[at:]]))


def forgotten(
    edited: Any, blanked: Any, lengths: Collection[int], *, diverged: bool
) -> tuple[set[str], bool]:
    """What stands in an edited text or JSON value where another version has a marker, and whether that is certain.

    `lengths` are those of the forgotten texts. They tell such a text from what the edit put beside it.
    If `diverged`, the blanked version has edits of its own, and a marker may stand for a word that the other never had.
    """
    ours, theirs = ("\n".join(_strings(each)).replace(MARKER, _MARK) for each in (edited, blanked))
    # Its own markers may be paired with the wrong ones.
    found, certain, shift = set(), _MARK not in ours, 0
    for start, end, instead in _differences(ours, theirs):
        part, there = ours[start:end], start + shift
        shift += len(instead) - len(part)
        if _MARK not in instead or not part:
            continue
        after = there + len(instead)
        if diverged and not (
            _go_on_alike(ours[:start][::-1], theirs[:there][::-1])
            and _go_on_alike(ours[end:], theirs[after:])
        ):
            certain = False
            continue
        if instead == _MARK and _MARK not in part and (len(part) in lengths or 0 in lengths):
            found.add(part)
            continue
        certain = False
        # Words beside the marker that both versions have say at which end of the edit it stood.
        left, right = bool(ours[start - 1 : start].strip("\n")), bool(ours[end : end + 1].strip("\n"))
        for length in (each for each in lengths if 0 < each <= len(part)):
            first = instead.startswith(_MARK) and left >= right and _is_edge(ours, start + length)
            last = instead.endswith(_MARK) and right >= left and _is_edge(ours, end - length)
            if first and last and instead == _MARK:  # The words on its other side may decide.
                fits_first = _go_on_alike(ours[start + length :], theirs[after:])
                fits_last = _go_on_alike(ours[: end - length][::-1], theirs[:there][::-1])
                first, last = fits_first >= fits_last, fits_last >= fits_first
            found.update([part[:length]] * first + [part[-length:]] * last)
    return {each for each in found if each.strip() and _MARK not in each}, certain and bool(found)


def changes(old: str, new: str) -> Iterator[tuple[int, int, str]]:
    """Each span of a text that an edit replaced, with what it wrote there."""
    old, new = (text.replace(MARKER, _MARK * len(MARKER)) for text in (old, new))
    head = _whole_words_in_common(old, new)
    tail = _whole_words_in_common(old[head:][::-1], new[head:][::-1])
    return _differences(old[head : len(old) - tail], new[head : len(new) - tail], offset=head)


def _whole_words_in_common(a: str, b: str) -> int:
    return next(at for at in range(_in_common(a, b), -1, -1) if _is_edge(a, at) and _is_edge(b, at))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for inner in value.items() if isinstance(value, dict) else value:
            yield from _strings(inner)
    else:
        yield "" if value is None else str(value)


def _go_on_alike(ours: str, theirs: str) -> bool:
    """For two words, as far as both have them; for four if a marker, which matches any, is among those."""
    a, b = (text[:200].partition("\n")[0].split() for text in (ours, theirs))
    a = a[: 4 if _MARK in "".join(a[:2] + b[:2]) else 2]
    return all(x.strip(".,") == y.strip(".,") or _MARK in x + y for x, y in zip(a, b, strict=False))


def _is_edge(text: str, at: int) -> bool:
    return not (0 < at < len(text) and _SPLITS[1].fullmatch(text, at - 1, at + 1))


def _in_common(a: str, b: str) -> int:
    """How many letters, from the start."""
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _differences(ours: str, theirs: str, depth: int = 0, offset: int = 0) -> Iterator[tuple[int, int, str]]:
    """Each span of `ours` with what `theirs` has instead: by lines, then by words, then by letters at both ends."""
    if depth == len(_SPLITS):
        head = _in_common(ours, theirs)
        tail = _in_common(ours[head:][::-1], theirs[head:][::-1])
        yield offset + head, offset + len(ours) - tail, theirs[head : len(theirs) - tail]
        return
    a, b = (_SPLITS[depth].findall(text) for text in (ours, theirs))
    if max(len(a), len(b)) > MOST_PARTS:
        yield from _differences(ours, theirs, depth + 1, offset)
        return
    starts = [offset, *(offset + end for end in accumulate(map(len, a)))]
    for tag, i, j, k, m in SequenceMatcher(None, a, b).get_opcodes():
        if tag != "equal":
            yield from _differences("".join(a[i:j]), "".join(b[k:m]), depth + 1, starts[i])
