"""The settings in config.toml. Each is explained in config.example.toml."""

import os
import re
import tomllib
import unicodedata
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field

from tallboy import paths
from tallboy.errors import SettingsError, TallboyError
from tallboy.ssh import check_destination
from tallboy.textfiles import read_text
from tallboy.validation import explain
from tallboy.words import Format, Role

Text = Annotated[str, Meta(min_length=1)]
Name = Annotated[str, Meta(min_length=1, max_length=512)]
Positive = Annotated[float, Meta(gt=0, le=1_000_000)]

URL = r"https?://([^][/@\s]+@)?([\w.-]+|\[[\da-fA-F]*:[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?"

MIN_OVERLAP = 50
"""Any text this long lies whole within one drawer, which literal search relies on."""


def _check_url(name: str, url: str | None) -> None:
    if url and not re.fullmatch(URL, url):
        raise ValueError(f"`{name}` must look like http://127.0.0.1:11434")


class Section(Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    pass


class SourceFolder(Section, frozen=True):
    path: Text
    format: Format = "auto"
    wing: Text | None = None


class Recording(Section, frozen=True):
    auto_record: bool = True
    scan_seconds: Positive = 60
    sources: tuple[SourceFolder, ...] = ()
    exclude: tuple[Text, ...] = ()
    retention_days: Positive | None = None


class Chunking(Section, frozen=True):
    size: Annotated[int, Meta(ge=2 * MIN_OVERLAP, le=100_000)] = 800
    overlap: Annotated[int, Meta(ge=MIN_OVERLAP)] = 100
    near_duplicates: Literal["fold", "drop"] = "fold"
    near_duplicate_cosine: Annotated[float, Meta(gt=0, le=1)] = 0.85
    near_duplicate_window: Annotated[int, Meta(ge=0, le=200)] = 20

    def __post_init__(self) -> None:
        if self.overlap > self.size // 2:
            raise ValueError("`overlap` may be at most half of `size`")


class Redaction(Section, frozen=True):
    enabled: bool = True
    patterns: dict[str, Text] = {}

    def __post_init__(self) -> None:
        for kind, pattern in self.patterns.items():
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"the pattern `{kind}` is not a regular expression: {error}") from error


class Embedding(Section, frozen=True):
    provider: Literal["onnx", "ollama", "openai", "none"] = "onnx"
    roles: tuple[Role, ...] = ("user", "assistant")
    model: Text | None = None
    folder: Text | None = None
    url: Text | None = None
    api_key_variable: Text | None = None
    threads: Annotated[int, Meta(ge=1, le=64)] | None = None
    query_seconds: Annotated[float, Meta(gt=0, le=120)] = 0.5
    document_prefix: str | None = None
    query_prefix: str | None = None
    pooling: Literal["mean", "cls", "lasttoken", "max", "weightedmean"] | None = None

    def __post_init__(self) -> None:
        _check_url("url", self.url)
        if self.provider == "openai" and not (self.url and self.model):
            raise ValueError('the provider "openai" needs `url` and `model`')
        from_hub = self.provider == "onnx" and not self.model_folder and self.chosen_model
        if from_hub and not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", from_hub):
            raise ValueError(
                '`model` needs the provider "ollama" or "openai", unless it is the hub\'s owner/name '
                "of an ONNX model, or a folder that starts with / or ~"
            )

    @property
    def chosen_model(self) -> str | None:
        """The ONNX model, unless it is the default under any of its names."""
        is_default = not self.model or (self.model.endswith("all-MiniLM-L6-v2") and self.model[0] not in "/~")
        return None if is_default else self.model

    @property
    def model_folder(self) -> str | None:
        return self.folder or (self.model if self.model and self.model[0] in "/~" else None)


class Context(Section, frozen=True):
    max_tokens: Annotated[int, Meta(ge=1)] = 800


class Memories(Section, frozen=True):
    half_life_days: Positive = 30
    promote: bool = True


class Compaction(Section, frozen=True):
    automatic: bool = True
    quiet_minutes: Positive = 30
    ollama_model: Text | None = None
    ollama_url: Text = "http://127.0.0.1:11434"

    def __post_init__(self) -> None:
        _check_url("ollama_url", self.ollama_url)


class Audit(Section, frozen=True):
    max_entries: Annotated[int, Meta(ge=1)] = 20_000


class OpenClaw(Section, frozen=True):
    users: dict[str, Text] = {}


class Peer(Section, frozen=True):
    name: Name
    ssh: Text | None = None
    program: Text = "tallboy"
    command: tuple[str, ...] = ()
    automatic: bool = True
    seconds: Positive = 30

    def __post_init__(self) -> None:
        if bool(self.ssh) == bool(self.command):
            raise ValueError(f"the peer `{self.name}` needs either `ssh` or `command`")
        if self.ssh:
            check_destination(self.ssh)


class Hub(Section, frozen=True):
    url: Text
    share: tuple[Name, ...] = ()
    follow: tuple[Name, ...] = ()
    names: dict[Name, Name] = {}
    withhold: tuple[Name, ...] = ()
    thinking: bool = False
    output: Literal["errors", "all"] = "errors"
    automatic: bool = True
    seconds: Positive = 30

    def __post_init__(self) -> None:
        there = [self.names.get(name, name) for name in {*self.share, *self.follow}]
        if twice := next((name for name in there if there.count(name) > 1), None):
            raise ValueError(f"two wings have the name `{twice}` on the hub")
        if any(
            not name.strip() or name == "." or "\0" in name for name in (*self.share, *self.follow, *there)
        ):
            raise ValueError("a wing's name cannot be blank or `.`")


class Settings(Section, frozen=True):
    user: Text = "default"
    machine: Name = field(default_factory=lambda: os.uname().nodename or "localhost")
    peers: tuple[Peer, ...] = ()
    hub: Hub | None = None
    recording: Recording = field(default_factory=Recording)
    chunking: Chunking = field(default_factory=Chunking)
    redaction: Redaction = field(default_factory=Redaction)
    embedding: Embedding = field(default_factory=Embedding)
    context: Context = field(default_factory=Context)
    memories: Memories = field(default_factory=Memories)
    compaction: Compaction = field(default_factory=Compaction)
    audit: Audit = field(default_factory=Audit)
    openclaw: OpenClaw = field(default_factory=OpenClaw)

    def __post_init__(self) -> None:
        names = [peer.name for peer in self.peers]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two peers are named `{twice}`")


def load(path: str | None = None) -> Settings:
    path = path or paths.config_file()
    if not os.path.lexists(path):
        return Settings()
    try:
        return msgspec.convert(tomllib.loads(text := read_text(path)), Settings)
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}{_unseen_cause(text, str(error))}") from error
    except msgspec.ValidationError as error:
        raise SettingsError(f"{path}: {explain(error, Settings)}") from error
    except TallboyError as error:
        raise SettingsError(str(error)) from error


def _unseen_cause(text: str, fault: str) -> str:
    """A curly quote or a no-break space, as pasted from a web page, looks right to the eye."""
    place = re.search(r"line (\d+), column (\d+)", fault)
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if character.isascii():
        return ""
    return f", where it has U+{ord(character):04X} {unicodedata.name(character, '')}".rstrip()
