"""OpenClaw's entries: pi's, with the gateway's wrapping around what people wrote."""

import re
from pathlib import Path

from tallboy_daemon.sources.base import Conversation, Cursor
from tallboy_daemon.sources.formats.openclaw.sessions import Sessions, parent_of
from tallboy_daemon.sources.formats.pi import Entry, PiParser, without_skill
from tallboy_daemon.sources.toolkit.content import cut_spans, epoch_ms, text_of
from tallboy_daemon.sources.toolkit.decoding import identifier
from tallboy_daemon.sources.toolkit.lines import Flags

MAX_FORK_DEPTH = 32

_PREFIX = re.compile(
    r"\s*\[(Mon|Tue|Wed|Thu|Fri|Sat|Sun) \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,40}\] ?"
    r"|\s*[^\n]{0,200}(\(untrusted[^)\n]{0,80}\):|⟦openclaw:ctx⟧:?) *\n```json\n(?s:.*?)\n```\n*"
)
_NOISE_OPENINGS = (
    "[OpenClaw heartbeat poll]",
    "A new session was started via /new or /reset",
    "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>",
)
_CONTROL_REPLIES = ("NO_REPLY", "HEARTBEAT_OK")


class OpenClawParser(PiParser):
    noise_types = PiParser.noise_types | {"reset", "leaf"}

    def __init__(self, path: Path, saved: Cursor, sessions: Sessions | None = None) -> None:
        super().__init__(path, saved)
        self.sessions = sessions or Sessions(path)

    def new_conversation(self) -> Conversation:
        keys, title = self.sessions.describe(self.session)
        return Conversation(session=self.session, wing="openclaw", session_keys=keys, title=title)

    def header(self, header: Entry) -> None:
        self.enter(identifier(header["id"]), header)

    def enter(self, session: str, header: Entry) -> None:
        """Makes a session the current one, noting when it and each ancestor was forked, and from what."""
        self.session = session
        forks: list[tuple[int, str]] = []
        while (parent := parent_of(header)) and len(forks) < MAX_FORK_DEPTH:
            forks.append((epoch_ms(header.get("timestamp")) or 0, parent))
            header = self.sessions.header(parent)
        self.state["forks"] = forks

    def key(self, entry: Entry) -> tuple[str, Flags]:
        """Ids are too short to stand alone, so each is joined to the session that the entry was made in."""
        if "id" not in entry:
            return super().key(entry)
        origin = self.session
        for forked, parent in self.state.get("forks", ()):
            if self.time >= forked:
                break
            origin = parent
        return f"{origin}:{identifier(entry['id'])}", {"inherited": origin != self.session}

    def user(self, key: str, message: Entry, flags: Flags) -> None:
        text = _unwrapped(text_of(message["content"]))
        sender = (message.get("provenance") or {}).get("kind")
        if text.startswith("[Subagent Context]"):
            self.say(key, "brief", text, **flags)
        elif sender in ("inter_session", "internal_system") or not text or text.startswith(_NOISE_OPENINGS):
            self.noise += 1
        else:
            self.say(key, "user", without_skill(text), **flags)

    def assistant(self, key: str, message: Entry, flags: Flags) -> None:
        if message.get("provider") == "openclaw":
            self.noise += 1
        else:
            super().assistant(key, message, flags)

    def block(self, key: str, block: Entry, flags: Flags) -> None:
        if block["type"] == "text" and block["text"].strip() in _CONTROL_REPLIES:
            self.noise += 1
        else:
            super().block(key, block, flags)


def _unwrapped(text: str) -> str:
    text = cut_spans(text, "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>", "<<<END_OPENCLAW_INTERNAL_CONTEXT>>>")
    start = 0
    while prefix := _PREFIX.match(text, start):
        start = prefix.end()
    return text[start:]
