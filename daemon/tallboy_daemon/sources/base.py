"""What a source is: it finds one agent's logs and turns them into messages."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from msgspec import Struct

from tallboy.words import Outcome, Role

Cursor = dict[str, Any]
"""Where reading stopped, as small JSON. It outlives erasure, so it never holds what anyone said."""

NEVER_LOGS = (".git", "node_modules", ".venv", "__pycache__")
BATCH_BYTES = 1 << 20
"""About how much of a log goes into one batch, which bounds memory and the length of a transaction."""


class FileChange(Struct, frozen=True, gc=False):
    path: str
    change_type: str = "modify"
    """`create`, `modify` or `delete`."""
    lines_added: int = 0
    lines_removed: int = 0


class Step(Struct, gc=False):
    """What a log says of one call. The call's message and its result's share it."""

    call_id: str
    lines_after: int | None = None
    """How many lines of the call's text follow its command."""
    outcome: Outcome | None = None
    exit_code: int | None = None


class Message(Struct, gc=False):
    key: str
    """Names this message among all of its agent's logs, on every reading.

    A fork repeats the key of a message that it inherited. The same key with another text updates the message.
    """
    role: Role
    text: str
    time: int
    """Epoch milliseconds; where the log has none, the best estimate."""
    key_from_text: bool = False
    """The key depends on the text, so the store keeps it only under its secret."""
    inherited: bool = False
    """Known to be a copy from another session, whose own log has the true time."""
    subagent: bool = False
    """From a subagent that shares its parent's session."""
    copied: bool = False
    """It repeats a message of the conversation's `parent`, under a key of its own."""
    changes: tuple[FileChange, ...] = ()
    steps: tuple[Step, ...] = ()
    """The one that it calls, or for a `tool_result` those that it answers."""
    commits: tuple[str, ...] = ()
    """Those that a field of the log says this result made."""
    branch: str | None = None
    lineage: str | None = None
    """Where `key` depends on the log's path: what names this message in any copy of the log."""
    former_key: str | None = None
    """An earlier release may have stored or erased it under this key."""


class Conversation(Struct, kw_only=True):
    """New messages of one session, in order."""

    session: str
    messages: list[Message] = []
    cwd: str | None = None
    """Where the session began. Give it with every batch: the first to hold a message decides the wing."""
    remote: str | None = None
    """The git remote of `cwd` as `remotes.normalised` gives it, if the log says."""
    wing: str | None = None
    """For agents whose folder says nothing about a project."""
    title: str | None = None
    session_keys: tuple[str, ...] = ()
    """OpenClaw's key for the session, then for each session that spawned it. They decide the user."""
    compacted: int | None = None
    """When the agent last compacted its history, in epoch milliseconds."""
    automatic: bool = False
    """No person spoke here: it is a reviewer's, an observer's, a warm-up or a copy. Once said, it stays so.

    Its prompts are stored with the role `brief`, whatever role the parser gives them.
    """
    parent: str | None = None
    """The session that an automatic one serves and quotes. Forgetting that one erases this one."""
    adopted: bool = False
    """A person has gone on in an automatic session, which is then theirs for good."""
    earlier_steps: list[Step] = []
    """News of calls that came in an earlier batch."""


class Batch(Struct, kw_only=True):
    """What one stretch of a log held. The store commits it together with its cursor."""

    cursor: Cursor
    conversations: list[Conversation] = []
    noise: int = 0
    """Records skipped as the harness's own."""
    unparsed: int = 0
    """Records that are malformed or of an unknown type."""
    restarted: bool = False
    """The log was read from its start again, so these counts replace the earlier ones."""


class Unreadable(Exception):
    """A log cannot be read as it is now. The message says why, and never quotes the log."""


def cause(error: OSError | Unreadable) -> str:
    return getattr(error, "strerror", None) or str(error)


class Source(ABC):
    agent: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise it when the module learns to read more: the logs still on disk are then read again."""
    settle_seconds: ClassVar[float] = 60
    """A log that is untouched for this long is `finished`, for now."""
    named_by_path: ClassVar[bool] = False
    """Its logs name no session, so the cursor, which holds the name made up for it, must follow a rename."""
    names_folder_late: ClassVar[bool] = False
    """It may name a session's working folder only after the first messages."""
    shallow: ClassVar[bool] = False
    """Its logs lie directly in its roots, so nothing below those is searched or watched."""

    def roots(self, home: Path, environment: Mapping[str, str]) -> list[Path]:
        """The folders in which this agent keeps logs, whether or not they exist yet."""
        return []

    def further_roots(
        self, home: Path, environment: Mapping[str, str], projects: Sequence[Path]
    ) -> list[Path]:
        """Folders that appear over time and hold logs directly, given the projects of all agents' sessions."""
        return []

    def descends(self, folder: Path) -> bool:
        """Whether a folder below a root can hold logs."""
        return folder.name not in NEVER_LOGS

    @abstractmethod
    def matches(self, path: Path) -> bool:
        """Whether a file is one of this agent's logs, by its path alone."""

    def recognises(self, path: Path, head: bytes) -> bool:
        """Whether a file of any name is in this format, given its first 64 KB, decompressed."""
        return False

    def companions(self, path: Path) -> list[Path]:
        """Other files or folders whose change means that this log has more to read, such as a `-wal`."""
        return []

    @abstractmethod
    def read(self, path: Path, cursor: Cursor | None, *, finished: bool = False) -> Iterator[Batch]:
        """Everything complete that is new since `cursor`.

        `finished` says that nobody is writing, so a last line counts even without its newline.
        Raises `Unreadable` or `OSError` when the file as a whole cannot be read.
        """


def named_folder(home: Path, environment: Mapping[str, str], variable: str, default: Path) -> Path:
    """The path in an agent's environment variable, which may begin with `~`."""
    value = environment.get(variable, "").strip()
    if value == "~" or value.startswith("~/"):
        return home / value[2:]
    return Path(value) if value else default
