"""The fixed vocabularies."""

from typing import TYPE_CHECKING, Literal, get_args

from tallboy.agents import AGENTS

Role = Literal["user", "assistant", "thinking", "tool_call", "tool_result", "brief"]
Room = Literal["episodic", "semantic", "procedural", "emotional", "reflective"]
Scope = Literal["turns", "session", "user", "global"]
Kind = Literal["drawer", "memory"]
MemoryType = Literal["conversation", "decision", "file_change", "tool_usage"]
StepKind = Literal["command", "edit", "read", "other"]
Outcome = Literal["passed", "failed", "stopped"]
Layer = Literal["L0", "L1", "L2", "L3"]

ROLES: tuple[Role, ...] = get_args(Role)
TOOL_ROLES: tuple[Role, ...] = ("tool_call", "tool_result")
ROOMS: tuple[Room, ...] = get_args(Room)
SCOPES: tuple[Scope, ...] = get_args(Scope)
KINDS: tuple[Kind, ...] = get_args(Kind)
MEMORY_TYPES: tuple[MemoryType, ...] = get_args(MemoryType)
STEP_KINDS: tuple[StepKind, ...] = get_args(StepKind)
LAYERS: tuple[Layer, ...] = get_args(Layer)
FORMATS = ("auto", *(agent.name for agent in AGENTS if not agent.internal))

if TYPE_CHECKING:  # A type checker cannot follow a table.
    Format = str
    ImportFormat = str
else:
    Format = Literal[FORMATS]
    ImportFormat = Literal[Format, "dali", "tallboy"]
