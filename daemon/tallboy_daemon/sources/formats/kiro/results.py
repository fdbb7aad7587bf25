"""A tool's result, as Kiro's command logs it in a file or in its database."""

from typing import Any

from tallboy_daemon.sources.toolkit.content import placeholder, text_of
from tallboy_daemon.sources.toolkit.steps import Status, with_status


def outcome(result: dict[str, Any]) -> tuple[str, Status]:
    """Its text, and how the call ended."""
    texts, failed = [], str(result.get("status")).lower() == "error"
    code = None
    for block in result.get("content") or ():
        ((kind, data),) = [(block["kind"], block.get("data"))] if "kind" in block else block.items()
        if kind.lower() == "image":
            data = placeholder(None, kind="image")
        elif isinstance(data, dict) and "exit_status" in data:
            status = str(data["exit_status"]).removeprefix("exit status: ")
            data = with_status([data.get("stdout"), data.get("stderr")], None if status == "0" else status)
            failed, code = failed or status != "0", int(status) if status.isdecimal() else None
        texts.append(data)
    return text_of(texts), Status(failed, code)
