"""Methods that move whole histories in and out, and look after the store."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tallboy.methods.base import FilePath, Method, Name
from tallboy.words import ImportFormat


class Imported(Struct, kw_only=True):
    sessions: int
    messages: int
    memories: int
    erased: int = 0
    """Messages and memories that an export says were forgotten, and that are now erased here too."""
    unparsed: int = 0
    problems: list[str] = []


class Import(Method[Imported], kw_only=True):
    """Read a log, a folder, a chat export, a Dali database or a Tallboy export, once."""

    method_name = "import"
    effect = "writes"
    path: FilePath
    format: ImportFormat = "auto"
    wing: Name | None = None
    """Put everything into this wing."""


class Written(Struct, kw_only=True):
    path: str
    bytes: int


class Exported(Written, kw_only=True):
    lost: int = 0
    """About how many records `salvage` passed over."""


class Export(Method[Exported], kw_only=True):
    """Write the user's own items to a new file."""

    method_name = "export"
    effect = "writes"
    path: FilePath
    format: Literal["jsonl", "markdown"] = "jsonl"
    wing: Name | None = None
    session: Name | None = None
    all_users: bool = False
    """For the owner only."""
    salvage: bool = False
    """From a damaged store: pass over what cannot be read, in place of failing."""


class Backup(Method[Written], kw_only=True):
    """Copy the running store to a new file. For the owner only."""

    method_name = "backup"
    effect = "writes"
    path: FilePath


class Reindexed(Struct):
    items: int


class Reindex(Method[Reindexed], kw_only=True):
    """Rebuild every index from the stored text. For the owner only."""

    method_name = "reindex"
    effect = "writes"
    embeddings: bool = False
    """Compute the vectors again too."""


class Verified(Struct, kw_only=True):
    ok: bool
    problems: list[str]
    messages: int
    found_in: list[str] | None = None
    """With `absent`: the files in the data folder, and the exports and backups that we wrote, which hold it."""


class Verify(Method[Verified], kw_only=True):
    """Check the database, the indexes against the text, and each message against its hash. Owner only."""

    method_name = "verify"
    effect = "reads"
    audited = "always"
    absent: Annotated[str, Meta(min_length=1, max_length=100_000)] | None = None
    """Also look for this exact text in every file of ours. It is never written down."""
