"""The fixed vocabularies."""

from typing import Literal, get_args

Role = Literal["user", "assistant", "thinking", "tool_call", "tool_result", "brief"]
Room = Literal["episodic", "semantic", "procedural", "emotional", "reflective"]
Scope = Literal["turns", "session", "user", "global"]
Kind = Literal["drawer", "memory"]
MemoryType = Literal["conversation", "decision", "file_change", "tool_usage"]
Layer = Literal["L0", "L1", "L2", "L3"]
Format = Literal[
    "auto", "text", "jsonl", "claude-code", "codex", "gemini-cli", "openclaw", "vibecli", "aider", "opencode",
    "copilot-cli", "pi", "chatgpt-export", "claude-ai-export",
]  # fmt: skip

ROLES: tuple[Role, ...] = get_args(Role)
ROOMS: tuple[Room, ...] = get_args(Room)
SCOPES: tuple[Scope, ...] = get_args(Scope)
KINDS: tuple[Kind, ...] = get_args(Kind)
MEMORY_TYPES: tuple[MemoryType, ...] = get_args(MemoryType)
LAYERS: tuple[Layer, ...] = get_args(Layer)
FORMATS: tuple[Format, ...] = get_args(Format)
