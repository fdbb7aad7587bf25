"""Methods for wings and the tunnels between them."""

from msgspec import Struct

from tallboy import records
from tallboy.methods.base import FilePath, Fraction, Method, Name, Paged
from tallboy.records import Page


class Wing(Struct, kw_only=True):
    name: str
    drawers: int
    memories: int
    sessions: int
    folders: list[str]
    aliases: list[str]
    private: bool
    excluded: bool
    remote: str | None = None
    """Its git remote, as `host/owner/name`."""


class Wings(Paged[Page[Wing]], kw_only=True):
    """List wings by name."""

    method_name = "wings"
    effect = "reads"
    wing: Name | None = None
    """Only this one; `.` is the wing of `cwd`."""


class RenameWing(Method[Wing], kw_only=True):
    """Rename a wing. The old name stays as an alias."""

    method_name = "rename_wing"
    effect = "writes"
    wing: Name
    name: Name


class MergeWings(Method[Wing], kw_only=True):
    """Move everything of one wing into another. Its name becomes an alias."""

    method_name = "merge_wings"
    effect = "writes"
    wing: Name
    into: Name


class SetWing(Method[Wing], kw_only=True):
    """Mark a wing private, or exclude it from recording."""

    method_name = "set_wing"
    effect = "writes"
    wing: Name | None = None
    path: FilePath | None = None
    """Name the wing by a project's folder, also one that was never recorded."""
    private: bool | None = None
    """Never served to an agent that works elsewhere, and never tunnelled."""
    excluded: bool | None = None
    """Not recorded from now on. What is already stored stays until it is flushed."""


class Tunnel(Method[records.Tunnel], kw_only=True):
    """Link two items, or change the weight of their link."""

    method_name = "tunnel"
    effect = "writes"
    a: Name
    b: Name
    weight: Fraction = 0.8


class Tunnels(Paged[Page[records.Tunnel]], kw_only=True):
    """List tunnels, newest first."""

    method_name = "tunnels"
    effect = "reads"
    wing: Name | None = None


class Removed(Struct):
    removed: int


class Untunnel(Method[Removed], kw_only=True):
    """Remove a tunnel."""

    method_name = "untunnel"
    effect = "writes"
    id: Name


class AutoTunnelled(Struct):
    pairs_evaluated: int
    created: list[records.Tunnel]
    """With `dry_run`, their ids are empty."""
    degraded: bool = False
    """Some items were not compared: they have no vector yet, or are the oldest of a very large store."""


class AutoTunnel(Method[AutoTunnelled], kw_only=True):
    """Link similar items of different wings."""

    method_name = "auto_tunnel"
    effect = "writes"
    threshold: Fraction = 0.75
    """The least cosine."""
    dry_run: bool = False
