"""How many of the commands and failures in real logs are steps, counted against the raw records.

    python -m tests.benchmarks.steps HOME

HOME holds `.claude` and `.codex`, and a running daemon has recorded them. `-v` shows what differs.
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path

import zstandard

from tallboy import wire

DID_NOT_RUN = re.compile(
    r"The user doesn't want|Permission |<tool_use_error>(Cancelled|Sibling)|\S+ is temporarily unavailable"
    r"|(?s:.*)\[Request interrupted"
)


def records(folder):
    for path in sorted(folder.rglob("*.jsonl*")):
        with (zstandard.open if path.suffix == ".zst" else open)(path, "rb") as file:
            lines = file.read().splitlines()
        for line in lines:
            try:
                yield path, json.loads(line)
            except ValueError:
                continue


def claude_code(home):
    """Each call's command, and whether it failed."""
    commands, failed = {}, set()
    for _, record in records(home / ".claude"):
        message = record.get("message")
        blocks = message.get("content") if isinstance(message, dict) else None
        for block in blocks if isinstance(blocks, list) and record["type"] in ("user", "assistant") else ():
            if block["type"] == "tool_use" and block["name"] in ("Bash", "PowerShell"):
                commands[block["id"]] = block["input"].get("command")
            elif block.get("is_error") and not DID_NOT_RUN.match(str(block["content"])):
                failed.add(block["tool_use_id"])
    return [(command, id in failed) for id, command in commands.items()]


def codex(home):
    commands, failed, jobs, polls = {}, set(), {}, {}
    for path, record in records(home / ".codex"):
        item = record.get("payload") or record
        id, name = item.get("call_id"), item.get("name")
        if item.get("type") == "function_call" and name in ("exec_command", "shell", "shell_command"):
            arguments = json.loads(item["arguments"])
            command = arguments.get("cmd") or arguments["command"]
            commands[id] = (
                command
                if isinstance(command, str)
                else " ".join(command).partition(" -lc ")[2] or " ".join(command)
            )
        elif name == "write_stdin":
            polls[id] = jobs.get((path, str(json.loads(item["arguments"])["session_id"])))
        elif item.get("type") == "function_call_output":
            header = str(item["output"]).partition("\nOutput:")[0]
            if job := re.search(r"running with session ID (\d+)", header):
                jobs.setdefault((path, job[1]), id)
            if re.search(r"(exited with code|\"exit_code\":|^Exit code:) ?-?[1-9]", header):
                failed.add(polls.get(id, id))
        elif item.get("type") == "exec_command_end" and item["exit_code"]:
            failed.add(id)
    return [(command, id in failed) for id, command in commands.items()]


def recorded(connection, agent):
    cursor = None
    while True:
        page = connection.call(
            "steps", {"agent": agent, "step_kind": "command", "limit": 500, "cursor": cursor}
        )
        yield from page["items"]
        if not (cursor := page["cursor"]):
            return


def main(home):
    connection = wire.Connection()
    for agent, raw in (("claude-code", claude_code(home)), ("codex", codex(home))):
        steps = [step for step in recorded(connection, agent) if step["tool"] != "shell" or agent == "codex"]
        for what, only_failed in (("commands", False), ("failures", True)):
            wanted = Counter(command for command, failed in raw if failed or not only_failed)
            found = Counter(step["command"] for step in steps if step["failed"] or not only_failed)
            same = (wanted & found).total()
            print(
                f"{agent}: {same} of {wanted.total()} {what} ({same / wanted.total():.1%}), "
                f"and {(found - wanted).total()} that no record has"
            )
            if "-v" in sys.argv:
                print("  missed:", *(repr(c)[:150] for c in list(wanted - found)[:5]), sep="\n    ")
                print("  others:", *(repr(c)[:150] for c in list(found - wanted)[:5]), sep="\n    ")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
