"""VS Code logs a session as one state and the changes to it. No line is a message."""

from pathlib import Path
from typing import Any

from tallboy_daemon.sources.base import Unreadable
from tallboy_daemon.sources.toolkit.decoding import BAD_RECORD, loads
from tallboy_daemon.sources.toolkit.streams import LineStream, open_log

_WHOLE, _SET, _PUSH, _DELETE = range(4)


class Replay:
    def __init__(self, state: dict[str, Any]) -> None:
        self.state, self.damaged = state, 0
        self._requests: dict[str, Any] = {}

    def requests(self) -> list[Any]:
        """Also those that an edit or an undo removed: that changes what the model sees, not what was said."""
        listed = self.state.get("requests", [])
        if not isinstance(listed, list):
            raise Unreadable("it is JSON of another format")
        self._note(listed)
        return list(self._requests.values())

    def apply(self, change: dict[str, Any]) -> None:
        kind, keys = change["kind"], change.get("k") or []
        if len(keys) < 3 and keys[:1] in ([], ["requests"]):
            self._note(self.state.get("requests") or [])
        if kind == _WHOLE:
            self.state = dict(change["v"])
        elif kind in (_SET, _PUSH, _DELETE):
            owner: Any = self.state
            for key in keys[:-1]:
                owner = owner.setdefault(key, {}) if isinstance(owner, dict) else owner[key]
            last = keys[-1]
            if kind == _PUSH:
                items = (owner.get(last) if isinstance(owner, dict) else owner[last]) or []
                owner[last] = items[: change.get("i")] + (change.get("v") or [])
            elif isinstance(owner, list) and last == len(owner):
                owner.append(change.get("v"))
            else:
                owner[last] = change.get("v")
        else:
            raise ValueError("a change of an unknown kind")

    def _note(self, requests: list[Any]) -> None:
        for index, request in enumerate(requests):
            if isinstance(request, dict):
                self._requests[str(request.setdefault("requestId", index))] = request


def replayed(path: Path, finished: bool) -> Replay:
    replay = Replay({})

    def feed(line: bytes | None) -> bool:
        try:
            if line is None or line.strip():
                replay.apply(loads(line or b""))
        except BAD_RECORD:
            return False
        return True

    with open_log(path) as file:
        stream = LineStream(file)
        replay.damaged = sum(not feed(line) for lines in stream for line in lines)
        replay.damaged += not feed(stream.rest) and finished
    if replay.damaged and not replay.state:
        raise Unreadable("it does not begin with a whole session; it is read again when it changes")
    return replay
