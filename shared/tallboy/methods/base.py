"""What every method shares.

A method is declared once, as a struct of its parameters. The daemon's validation, dispatch and audit
log, the clients' signatures and the reference page all follow from that declaration.
"""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, TypeVar, get_args

from msgspec import Meta, Struct, defstruct

from tallboy import filters
from tallboy.wire import MAX_LIMIT

R_co = TypeVar("R_co", covariant=True)

Name = Annotated[str, Meta(**filters.NAME)]
FilePath = Annotated[str, Meta(**filters.PATH)]
Ids = Annotated[list[Name], Meta(min_length=1, max_length=10_000)]
Limit = Annotated[int, Meta(ge=1, le=MAX_LIMIT)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Query = Annotated[str, Meta(**filters.TEXT)]
Time = Annotated[str, Meta(**filters.TIME)]
"""ISO 8601; UTC unless it names an offset."""


class Method(Struct, Generic[R_co], kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The parameters that every method takes."""

    method_name: ClassVar[str]
    effect: ClassVar[Literal["reads", "writes"]]
    """It writes if it changes what is stored, or makes a file. Noting what was served does not count."""
    audited: ClassVar[Literal["always", "never", "as usual"]] = "as usual"
    """As usual, every call is in the audit log but previews, dry runs and the dashboard's reads."""

    user: Name | None = None
    """Whose items the call sees, besides global ones. The default is the owner."""
    cwd: FilePath | None = None
    """Where the calling agent works: the default wing of writes. Hides every other private wing."""
    client: Name | None = None
    """A name for the audit log."""
    session_keys: Annotated[list[Name], Meta(max_length=64)] | None = None
    """In place of `user`, from OpenClaw: the session's key, then that of each session that spawned it."""

    def only_reads(self) -> bool:
        return self.effect == "reads"

    @classmethod
    def result_type(cls) -> Any:
        return get_args(cls.__orig_bases__[0])[0]  # type: ignore[attr-defined]


class Paged(Method[R_co], kw_only=True):
    limit: Limit = 50
    """The size of a page."""
    cursor: Name | None = None
    """Where the previous page ended."""


if TYPE_CHECKING:  # A type checker cannot follow a table.
    from tallboy.filters import Filters
else:
    _fields = [
        (
            name,
            Annotated[get_args(kind)[0], Meta(**bounds)] | None if bounds else kind,
            getattr(filters.Filters, name),
        )
        for name, (kind, _, bounds) in filters.DECLARED.items()
    ]
    Filters = defstruct("Filters", _fields, bases=(Method,), kw_only=True, module=__name__)


class Filtered(Filters, Method[R_co]):
    """Takes the filters of `tallboy.filters`."""


class FilteredPage(Filtered[R_co], kw_only=True):
    limit: Limit = 50
    """The size of a page."""
    cursor: Name | None = None
    """Where the previous page ended."""


class Changed(Struct):
    changed: int
