"""The method table."""

from typing import Any

from tallboy.methods import (
    fixing,
    hub,
    memories,
    organising,
    peers,
    privacy,
    reading,
    recording,
    review,
    transfer,
    work,
)
from tallboy.methods.base import Method

GROUPS = (recording, reading, work, fixing, review, memories, organising, privacy, transfer, peers, hub)

METHODS: dict[str, type[Method[Any]]] = {
    declared.method_name: declared
    for group in GROUPS
    for declared in vars(group).values()
    if isinstance(declared, type) and issubclass(declared, Method) and "method_name" in vars(declared)
}
