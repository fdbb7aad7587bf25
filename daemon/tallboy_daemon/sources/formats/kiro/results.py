"""A tool's result, as Kiro's command logs it in a file or in its database."""

from typing import Any

from tallboy_daemon.sources.toolkit.content import placeholder, text_of
from tallboy_daemon.sources.toolkit.outcomes import with_status


def outcome(result: dict[str, Any]) -> tuple[str, bool]:
    """Its text, and whether the call failed."""
    texts, failed = [], str(result.get("status")).lower() == "error"
    for block in result.get("content") or ():
        ((kind, data),) = [(block["kind"], block.get("data"))] if "kind" in block else block.items()
        if kind.lower() == "image":
            data = placeholder(None, kind="image")
        elif isinstance(data, dict) and "exit_status" in data:
            status = str(data["exit_status"]).removeprefix("exit status: ")
            data = with_status([data.get("stdout"), data.get("stderr")], None if status == "0" else status)
            failed = failed or status != "0"
        texts.append(data)
    return text_of(texts), failed
