"""The filters, declared once for the socket, the clients and the command, which must start without msgspec."""

from typing import Annotated, Any, dataclass_transform, get_args

from tallboy.words import Kind, MemoryType, Role, Room, Scope

NAME = {"min_length": 1, "max_length": 512}
PATH = {"min_length": 1, "max_length": 4096}
TIME = {"min_length": 1, "max_length": 64}
TEXT = {"max_length": 1_000_000}


@dataclass_transform(kw_only_default=True)
class _Fields:
    """Makes type checkers take a subclass's attributes for parameters."""


class Filters(_Fields):
    """Each has a type, a description and, optionally, bounds as `msgspec.Meta` takes them."""

    wing: Annotated[str | None, "Only this wing; `.` is the wing of `cwd`", NAME] = None
    room: Annotated[Room | None, "Only this room"] = None
    kind: Annotated[Kind | None, "Only this kind"] = None
    role: Annotated[Role | None, "Only this role"] = None
    agent: Annotated[str | None, "Only the sessions of this agent, such as claude-code", NAME] = None
    branch: Annotated[str | None, "Only the sessions that were on this git branch at some time", NAME] = None
    machine: Annotated[str | None, "Only the sessions of this machine", NAME] = None
    session: Annotated[
        str | None,
        "Only this session, with what it inherited and its own notes. One not yet recorded matches nothing",
        NAME,
    ] = None
    source: Annotated[str | None, "Only what was read from this file or document", PATH] = None
    scope: Annotated[Scope | None, "Only this scope"] = None
    type: Annotated[MemoryType | None, "Only memories of this type"] = None
    tag: Annotated[str | None, "Only memories with this tag", NAME] = None
    contains: Annotated[
        str | None, "Only memories with this in their text, summary or a tag, ignoring ASCII case", TEXT
    ] = None
    since: Annotated[str | None, "ISO 8601, inclusive", TIME] = None
    until: Annotated[str | None, "Inclusive; a bare date includes that day", TIME] = None
    archived: Annotated[bool, "Only archived items, in place of only the others"] = False


DECLARED: dict[str, tuple[Any, ...]] = {
    name: (*get_args(hint), {})[:3] for name, hint in Filters.__annotations__.items()
}
"""By name: the type, the description and the bounds."""
