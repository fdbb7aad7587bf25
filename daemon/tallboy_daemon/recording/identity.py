"""Tells which messages of a log without trustworthy ids have been read before.

A message is one that we know if it says the same among the same neighbours. So each conversation's messages are
kept as a thread of hashes, and a log that is read from its start is laid beside the threads that it resembles:

- it continues a thread that was in this file, or in a file that has lost it (a rewrite, a rename, a rotation);
- it is a copy of a thread that another file still holds, and shares those messages as a fork does;
- or it is a new conversation.

A message that is known again has its old uid, and with it its tombstone. Any other gets one that no entry has.
"""

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec.structs import replace

from tallboy_daemon.recording import admission
from tallboy_daemon.recording.batches import head_of
from tallboy_daemon.recording.preparing import DEFAULT_WING, Prepared
from tallboy_daemon.recording.uids import Issuer, Sighting
from tallboy_daemon.runtime.projects import Project
from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.toolkit.text_keys import LEAST_LINEAGE, LooseMessage, opening
from tallboy_daemon.store.engine import keys
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import messages, sessions, threads, tombstones, wings
from tallboy_daemon.store.tables.threads import Bookmark, Entry, Thread

LOOKAHEAD = 20_000
"""How many entries beyond a batch's own number are searched for its messages."""
MOST_STARTS = 64
"""How many of the places where the first message stood are tried, in a log that repeats itself."""


class Run(NamedTuple):
    """Messages that agree, one after the other."""

    old: int
    new: int
    size: int


class _Match(NamedTuple):
    """A thread, and where the log agrees with it."""

    thread: Thread
    entries: list[Entry]
    runs: list[Run]
    whole: bool
    """The one run begins the log, and goes on until the log or the thread ends."""

    @property
    def to_the_end(self) -> bool:
        return self.whole and self.runs[0].old + self.runs[0].size == len(self.entries)


def identified(db: Db, batch: list[Prepared]) -> Iterator[Prepared]:
    """Each conversation with its session and its messages' uids. Write one before asking for the next."""
    parts: dict[str, list[Prepared]] = {}
    for prepared in batch:
        if prepared.log_pass and prepared.messages:
            parts.setdefault(prepared.session, []).append(prepared)
        else:
            yield prepared
    for same in parts.values():
        yield from _Follower(db, same).follow()


class _Follower:
    def __init__(self, db: Db, parts: list[Prepared]) -> None:
        """`parts` are what a batch holds of one conversation, divided where its folder changes."""
        prepared, reading = parts[0], parts[0].log_pass
        assert reading
        self.db, self.parts, self.prepared, self.reading = db, parts, prepared, reading
        self._secret = keys.secrets(db)[0]
        self.sightings = [
            Sighting(each, message, self._entry(message))
            for part in parts
            for each in part.messages
            if isinstance(message := each.message, LooseMessage)
        ]
        self.prints = [each.entry.print for each in self.sightings]
        self.uids = Issuer(db, prepared, self.sightings)
        origin, place = self.sightings[0].message.origin, prepared.project
        self.here = Thread(
            None,
            log=self._hash(prepared.source or ""),
            proposed=self._hash(prepared.session),
            origin=self._hash(origin) if origin else 0,
            head=self._hash(reading.head.hex()),
            head_bytes=len(reading.head),
            folder=self._hash(place.root) if place else 0,
        )

    def follow(self) -> Iterator[Prepared]:
        if mark := threads.bookmark(self.db, self.reading.id, self.here.proposed):
            thread = threads.get(self.db, mark.thread)
            thread.head, thread.head_bytes = self.here.head, self.here.head_bytes
            old = threads.entries(self.db, mark.thread, mark.position, len(self.sightings) + LOOKAHEAD)
            runs = self._compare(thread, old, 0).runs
            # What is appended to a log that was cut short may repeat a word of what it lost.
            runs = [run for run in runs if run.size > 1 or run == (0, len(self.sightings) - 1, 1)]
        else:
            thread, old, runs = self._find_thread()
            thread.start = runs[0].old if runs else 0
            mark = Bookmark(
                threads.save(self.db, thread), self.reading.watched, self.reading.id, self.here.proposed
            )
        self._take(mark, old, runs)
        thread.reached = mark.position
        latest = {each.prepared.uid: each.prepared for each in self.sightings}
        for part in self.parts:
            uids = dict.fromkeys(each.uid for each in part.messages)
            part.messages = [latest.pop(uid) for uid in uids if uid in latest]
            name = threads.session_name(self.db, thread)
            if name and not self._has_moved(thread, part):
                part.session = name
            else:
                self._choose_session(thread, part, name)
            yield part
            thread.session = thread.session or sessions.named(self.db, part.user, part.session)
        threads.save(self.db, thread)

    def _hash(self, text: str) -> int:
        return keys.digest(f"{self.prepared.user}\0{self.prepared.agent}\0{text}", self._secret)

    def _print(self, message: LooseMessage, length: int | None = None) -> int:
        return self._hash(f"{message.role}\0{message.stamp}\0{message.text[:length]}")

    def _entry(self, message: LooseMessage) -> Entry:
        first_words, label = opening(message.role, message.text), f"{message.role}:{message.label}"
        return Entry(
            self._print(message), len(message.text), self._hash(first_words), message.role, self._hash(label)
        )

    def _compare(self, thread: Thread, old: list[Entry], start: int) -> _Match:
        def has_grown(index: int) -> bool:
            return self._print(self.sightings[index].message, old[-1].length) == old[-1].print

        prints = [entry.print for entry in old]
        run = _overlap(prints, self.prints, start, has_grown)
        if run and run.size > 1:
            return _Match(thread, old, [run], True)
        runs = _common(prints, self.prints) if old else []
        return (
            _Match(thread, old, [run], True) if run and _size(runs) <= 1 else _Match(thread, old, runs, False)
        )

    def _match(self, thread: Thread) -> _Match:
        """Beside all that the thread has held, or only what its log held last, if this one carries on from there."""
        entries = threads.entries(self.db, thread.id)
        ever = self._compare(thread, entries, thread.start)
        if thread.reached >= len(entries):
            return ever
        last = self._compare(thread, entries[: thread.reached], thread.start)
        return (
            last
            if last.to_the_end and _size(last.runs) >= max(run.size for run in ever.runs or last.runs)
            else ever
        )

    def _is_telling(self, run: Run) -> bool:
        """Whether so much is unlikely to be said again by chance."""
        said = [each.message for each in self.sightings[run.new : run.new + run.size]]
        return said[0].dated or sum(len(message.text) for message in said) >= LEAST_LINEAGE

    def _find_thread(self) -> tuple[Thread, list[Entry], list[Run]]:
        prints = dict.fromkeys(self.prints[:4] + self.prints[-2:])
        found = threads.candidates(self.db, self.here, prints, self.reading.id)
        if self.uids.were_stored_without_thread:
            found = [thread for thread in found if thread.log == self.here.log]
        matches = [self._match(thread) for thread in found]
        matches.sort(
            key=lambda each: (-_size(each.runs), not each.to_the_end, each.thread.log != self.here.log)
        )
        # A copy that was read first must not draw a log away from its own thread.
        own = [each for each in matches if each.thread.log == self.here.log and each.whole]
        for each in own + matches:
            if thread := self._continued(each):
                if thread.id is None:
                    threads.write(self.db, threads.save(self.db, thread), 0, each.entries)
                for other in matches:
                    self._withhold(other, each.runs)
                return thread, each.entries, each.runs
        for each in matches:
            self._withhold(each, [])
        return self.here, [], []

    def _continued(self, match: _Match) -> Thread | None:
        """The thread itself if this log carries it on, or a new one if this log is a copy."""
        if not match.runs:
            return None
        first, size, own = match.runs[0], _size(match.runs), match.thread.log == self.here.log
        same = replace(self.here, id=match.thread.id, session=match.thread.session)
        if not match.whole:
            most = 2 * size > min(len(match.entries) - match.thread.start, len(self.sightings))
            telling = any((run.size > 1 or own) and self._is_telling(run) for run in match.runs)
            return (same if own else self.here) if most and size > 1 and telling else None
        several = size > 1 or self.sightings[0].message.dated
        if own:
            return (
                same if several or match.to_the_end or self._begins(match.thread, self.reading.head) else None
            )
        convincing = several and self._is_telling(first)
        if not (convincing or match.to_the_end):
            return None
        paths = threads.paths(self.db, [entry.uid for entry in match.entries])
        former = next((path for path in paths if self._hash(path) == match.thread.log), None)
        if former is None:  # Nothing of it is stored, so there is no session to carry on.
            return self.here
        if not self._still_holds(former, match.thread):
            return same
        return self.here if convincing else None

    def _still_holds(self, path: str, thread: Thread) -> bool:
        try:
            return self._begins(thread, head_of(path))
        except (OSError, Unreadable):  # Gone, or no longer a log.
            return False

    def _begins(self, thread: Thread, head: bytes) -> bool:
        return self._hash(head[: thread.head_bytes].hex()) == thread.head

    def _withhold(self, match: _Match, taken: list[Run]) -> None:
        """Too little may agree to make it the same conversation, yet enough to bring back what is kept out."""
        matched = {run.new + step for run in taken for step in range(run.size)}
        for run in match.runs:
            edited = match.thread.log == self.here.log and run.new > 0 and not taken
            unmatched = set(range(run.new, run.new + run.size)) - matched
            if self._is_telling(run) and (len(unmatched) > 1 or match.to_the_end or edited):
                entries = match.entries[run.old : run.old + run.size]
                tombstoned = tombstones.tombstoned(self.db, [entry.uid for entry in entries])
                for index, entry in enumerate(entries, run.new):
                    if entry.uid in tombstoned and index in unmatched:
                        self.sightings[index].entry.uid = entry.uid

    def _take(self, mark: Bookmark, old: list[Entry], runs: list[Run]) -> None:
        """Weave the batch into the thread: entries that the log has lost stay, in case an older copy turns up."""
        partners = {run.new + step: run.old + step for run in runs for step in range(run.size)}
        labels = [each.entry.label for each in self.sightings]
        earlier = threads.labelled(self.db, mark.thread, labels, mark.position)
        woven: list[Entry] = []
        passed = 0
        for index, each in enumerate(self.sightings):
            if index in partners:
                woven += [replace(entry, label=0) for entry in old[passed : partners[index]]]
                passed = partners[index] + 1
                each.entry.uid = old[passed - 1].uid
                each.is_unchanged = each.entry.print == old[passed - 1].print
            position = mark.position + len(woven)
            if version := earlier.get(each.entry.label):
                each.version_of = _revised(each, *version, mark, position)
            if version and each.version_of and each.message.replaces and version[0] < mark.position:
                each.entry.uid = version[1].uid
                threads.write(self.db, mark.thread, version[0], [each.entry])
                continue
            earlier[each.entry.label] = position, each.entry
            woven.append(each.entry)
        self._keep_edits_out(old, runs)
        self.uids.issue(mark.thread)
        if len(woven) > passed:
            threads.make_room(self.db, mark.thread, mark.position + passed, len(woven) - passed)
        threads.write(self.db, mark.thread, mark.position, woven)
        mark.position += len(woven)
        threads.save_bookmark(self.db, mark)

    def _keep_edits_out(self, old: list[Entry], runs: list[Run]) -> None:
        """A message that is kept out stays so when it is edited where it stands. Any other edit is a new message."""
        places = [(run.old + run.size, run.new + run.size) for run in runs]
        places += [(run.old - 1, run.new - 1) for run in runs]
        for was, now in places:
            if 0 <= was < len(old) and 0 <= now < len(self.sightings):
                entry = self.sightings[now].entry
                if (
                    not entry.uid
                    and entry.opening == old[was].opening
                    and tombstones.tombstoned(self.db, [old[was].uid])
                ):
                    entry.uid = old[was].uid

    def _choose_session(self, thread: Thread, prepared: Prepared, name: str | None) -> None:
        """A name that another conversation has, or the same name in another project, is another session."""
        prepared.session = name or prepared.session
        session = sessions.named(self.db, prepared.user, prepared.session)
        stored = messages.known(self.db, [each.uid for each in prepared.messages]).values()
        if session is None or any(message.session == session for message in stored):
            return
        if not name and not thread.origin and threads.holds_session(self.db, session):
            prepared.session += f"~{thread.id}"
        elif (place := admission.place(self.db, prepared)) != DEFAULT_WING:
            wing = sessions.wing_of(self.db, session)
            if wing and wing != wings.find(self.db, prepared.user, place):
                where = place.root if isinstance(place, Project) else place
                prepared.session += f"~{keys.message_id(keys.digest(where))[:8]}"

    def _has_moved(self, thread: Thread, prepared: Prepared) -> bool:
        if not (place := prepared.project):
            return False
        folders = [place.root, *([] if place.repository else place.ancestors())]
        return thread.folder not in map(self._hash, folders)


def _revised(each: Sighting, was_at: int, was: Entry, mark: Bookmark, position: int) -> Entry | None:
    """The earlier entry with a message's label, unless the log has begun to count its ids anew since."""
    if each.message.counted and each.message.role == "user" and was_at < position - 1:
        mark.renumbered = position
    return was if was_at >= mark.renumbered or was.print == each.entry.print else None


def _size(runs: list[Run]) -> int:
    return sum(run.size for run in runs)


def _overlap(
    old: Sequence[int], new: Sequence[int], start: int, has_grown: Callable[[int], bool]
) -> Run | None:
    """The longest run that begins `new` and goes on until either ends: a log that grew, or was trimmed.

    What lies before `start` was trimmed earlier, and counts only if nothing after it agrees.
    `has_grown` says whether a new message continues the text of the last old one.
    """

    def runs(places: range) -> list[Run]:
        starts = [at for at in places if old[at] == new[0] or at == len(old) - 1]
        found = []
        for at in dict.fromkeys(starts[:MOST_STARTS] + starts[-MOST_STARTS:]):
            size = min(len(old) - at, len(new))
            last = at + size - 1
            if old[at:last] == new[: size - 1] and (
                old[last] == new[size - 1] or (last == len(old) - 1 and has_grown(size - 1))
            ):
                found.append(Run(at, 0, size))
        return found

    def best(found: list[Run]) -> Run | None:
        return max(found, key=lambda run: (run.size, run.old + run.size == len(old)), default=None)

    return best(runs(range(start, len(old)))) or best(runs(range(min(start, len(old)))))


def _common(old: Sequence[int], new: Sequence[int]) -> list[Run]:
    """The runs that an edited log has kept, in order."""
    same = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
    blocks = SequenceMatcher(None, old[same:], new[same:]).get_matching_blocks()
    runs = [Run(0, 0, same), *(Run(a + same, b + same, size) for a, b, size in blocks)]
    return [run for run in runs if run.size]
