"""Aider: one Markdown file in each project, holding all of its sessions.

Nothing is escaped. Aider ends its own lines, `#### prompt` and `> notice`, with two spaces; a reply's
headings and quotations have none.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from tallboy.textfiles import decode_utf8
from tallboy_daemon.sources.base import Batch, Cursor, FileChange, Source
from tallboy_daemon.sources.toolkit.content import trimmed
from tallboy_daemon.sources.toolkit.records import RecordParser, from_start
from tallboy_daemon.sources.toolkit.steps import TYPED
from tallboy_daemon.sources.toolkit.streams import LineStream, open_log
from tallboy_daemon.sources.toolkit.text_keys import digest, loosened
from tallboy_daemon.text.tool_calls import is_typed

_HEADER = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\s*")
_THINKING = re.compile(r"<(thinking-content-\w+)>\n*(.*?)\n*(?:</\1>|\Z)", re.DOTALL)
_COMMIT = re.compile(r"^Commit ([0-9a-f]{7,64}) ", re.MULTILINE)
_EDIT = re.compile(r"^Applied edit to (.+)$", re.MULTILINE)
_RUNS = ("!", "/run ", "/test", "/git ", "/lint")
_ASKS = re.compile(r"/(?:ask|code|architect|context|help)\s+(.*)", re.DOTALL)
_CR_ENDED = re.compile(rb"(?:^|\r)(?:# aider chat started at |#### )[^\r]*\r+[^\r]")


class AiderParser(RecordParser):
    """Gathers lines into blocks: a prompt, a reply, or a run of notices."""

    def __init__(self, path: Path, project: str) -> None:
        super().__init__(path, {})
        self.project = project
        self.cwd = str(path.absolute().parent)
        self.unread = True
        """Whether the line being parsed is new. A session is parsed from its start, for its keys."""
        self.session = ""
        self._start(f"aider-{project}")

    def _start(self, session: str) -> None:
        if session != self.session:
            self.session, self._prompts, self._answers = session, Counter[str](), Counter[str]()
            self._prompt, self._prompt_key = "", session
        self._kind, self._lines, self._grown = "", list[str](), False
        self._previous = ""
        self._in_notice = self._long_notice = False
        self._trimmed: bool | None = None
        """Whether an editor has removed the trailing spaces; the session's first line tells."""

    def parse(self, record: str) -> None:
        if header := _HEADER.fullmatch(record):
            self.end_block()
            if self.unread:  # What a known session gains bears the file's time, so that a pause covers it.
                self.set_time(header[1])
            self._start(f"aider-{self.project}-{re.sub('[-:]', '', header[1]).replace(' ', '-')}")
            return
        kind, text = self._classify(record)
        if kind != self._kind or (kind == "prompt" and not self._previous):
            self.end_block()
        self._kind, self._previous = kind, record
        self._lines.append(text)
        self._grown |= self.unread
        self.noise += self.unread and kind == "notice"

    def _classify(self, line: str) -> tuple[str, str]:
        ended = line.endswith("  ")
        prompt, notice = line.startswith("#### "), line.startswith("> ")
        if line and (self._trimmed is None or (ended and (prompt or notice))):
            self._trimmed = (prompt or notice) and not ended
        if self._trimmed:
            prompt, notice, ended = prompt or line == "####", notice or line == ">", True
        if prompt and ended:
            self._in_notice = self._long_notice = False
            return "prompt", line[5:].removesuffix("  ")
        # Only the first line of a long notice is marked. A reply always follows a blank line.
        if self._in_notice or (self._long_notice and line and not notice):
            self._in_notice = not (ended and line.strip())
            return "notice", line.removesuffix("  ")
        if notice and (ended or (self._previous and self._kind != "reply")):
            self._in_notice = self._long_notice = not ended
            return "notice", line[2:].removesuffix("  ")
        self._long_notice = False
        return "reply", line

    def take_batch(self, position: Cursor) -> Batch:
        """A session that has its header is the same one in any project's folder."""
        batch, named = super().take_batch(position), f"aider-{self.project}-"
        for conversation in batch.conversations:
            origin = (
                conversation.session.removeprefix(named) if conversation.session.startswith(named) else ""
            )
            loose = [loosened(message) for message in conversation.messages]
            for message in loose:
                message.lineage = message.key.removeprefix(named) if origin else None
                message.label, message.replaces = message.key, True
                message.origin, message.dated = origin, bool(origin)
            conversation.messages = list(loose)
        return batch

    def end_block(self) -> None:
        kind, text, grown = self._kind, trimmed("\n".join(self._lines)), self._grown
        self._lines, self._grown = [], False
        if kind == "prompt":
            self._end_prompt(text, grown)
        elif text.strip():
            self._answers[kind] += 1
            if grown:
                self._say_answer(f"{self._prompt_key}:{kind}:{self._answers[kind]}", kind, text)

    def _end_prompt(self, text: str, grown: bool) -> None:
        asked = _ASKS.fullmatch(self._prompt)
        if asked and not self._answers["reply"] and asked[1].strip().startswith(text.strip()):
            return  # Aider logs the question of `/ask` a second time
        opening = digest(text.partition("\n")[0])
        self._prompts[opening] += 1
        self._prompt, self._prompt_key = text, f"{self.session}:{opening}:{self._prompts[opening]}"
        self._answers.clear()
        command = text.removeprefix("!") if text.startswith("!") else text.partition(" ")[2]
        steps = self.typed_step() if grown and text.startswith(_RUNS) and is_typed(text) else ()
        if text.startswith(_RUNS) and self.is_own_command(command):
            return
        if grown and not re.fullmatch(r"<blank>|/[\w-]+\s*", text):
            self.say(self._prompt_key, "user", text, steps=steps, key_from_text=True)

    def _say_answer(self, key: str, kind: str, text: str) -> None:
        if kind == "reply":
            if thinking := _THINKING.search(text):
                self.say(f"{key}:thinking", "thinking", thinking[2], key_from_text=True)
                text = (text[: thinking.start()] + text[thinking.end() :]).strip("\n")
            self.say(key, "assistant", text, key_from_text=True)
        elif self._prompt.startswith(_RUNS) and not self._answers["reply"]:
            self.say_result(key, text, TYPED, key_from_text=True)
        else:
            for index, edit in enumerate(_EDIT.finditer(text)):
                commit = _COMMIT.search(text, edit.end())
                changes, commits = (FileChange(edit[1]),), (commit[1],) if commit else ()
                self.say(
                    f"{key}:{index}",
                    "tool_result",
                    edit[0],
                    changes=changes,
                    commits=commits,
                    key_from_text=True,
                )


def _split_at_cr(line: bytes | None, length: int) -> list[tuple[bytes | None, int]]:
    """The lines in it and their lengths, if a lone CR ends a header or prompt. Elsewhere a CR is text."""
    if line and b"\r" in line and _CR_ENDED.search(line):
        return [(part, len(part) + 1) for part in line.split(b"\r")]
    return [(line, length)]


def _read(path: Path, cursor: Cursor, stream: LineStream, finished: bool) -> Iterator[Batch]:
    """The cursor's `start` is where the last session begins, and `offset` where reading stopped."""
    parser = AiderParser(path, cursor.get("project") or path.absolute().parent.name)
    start = offset = stream.offset

    def take(line: bytes | None, length: int) -> None:
        nonlocal start, offset
        session, parser.unread = parser.session, offset + length > cursor.get("offset", 0)
        if line is None:
            parser.unparsed += parser.unread
        else:
            parser.parse(decode_utf8(line).removeprefix("\ufeff").removesuffix("\r"))
        start = start if parser.session == session else offset
        offset += length

    def position(reached: int, guard: int) -> Cursor:
        return {"project": parser.project, "start": start, "offset": reached, "guard": guard}

    for lines in stream:
        # Only a chunk's first line can be too long to have been kept, so its length is what remains.
        lengths = [len(line or b"") + 1 for line in lines[1:]]
        for line, length in zip(lines, [stream.offset - offset - sum(lengths), *lengths], strict=True):
            for part in _split_at_cr(line, length):
                take(*part)
        if parser.full:
            yield parser.take_batch(position(0, 0))
    if finished and stream.rest:
        for part in _split_at_cr(stream.rest, len(stream.rest) + 1):
            take(*part)
    parser.end_block()
    yield parser.take_batch(position(stream.offset, stream.guard))


class Aider(Source):
    agent = "aider"
    named_by_path = True

    def descends(self, folder: Path) -> bool:
        built = ("node_modules", "__pycache__", "venv", "site-packages", "target", "dist", "vendor")
        return not folder.name.startswith(".") and folder.name not in built

    def further_roots(
        self, home: Path, environment: Mapping[str, str], projects: Sequence[Path]
    ) -> list[Path]:
        """Aider has no folder of its own: it writes into each project."""
        return list(projects)

    def matches(self, path: Path) -> bool:
        return path.name.endswith("aider.chat.history.md")

    def recognises(self, path: Path, head: bytes) -> bool:
        return self.matches(path) or head.lstrip().startswith(b"# aider chat started at ")

    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        cursor = cursor or {}
        with open_log(path) as file:
            status = path.stat()
            stamp = {"inode": status.st_ino, "size": status.st_size, "labelled": True}
            grew = cursor.get("inode") == status.st_ino and cursor["size"] < status.st_size
            grew = grew and "labelled" in cursor  # Format 1 kept no thread of what it read.
            resumed = grew and LineStream(file, cursor["offset"]).guard == cursor["guard"]
            if not resumed:
                cursor = {"project": cursor.get("project")}
            batches = _read(path, cursor, LineStream(file, cursor.get("start", 0)), finished)
            for batch in from_start(batches, not resumed):
                batch.cursor |= stamp
                yield batch
