"""Invented logs of agents at work."""

import json
from itertools import count

from tests.support.claude import claude_log, said
from tests.support.logs import write_log


class ClaudeWork:
    """Builds a Claude Code log, a second for each record. Set `branch` at any time."""

    def __init__(self, name, cwd="/src/kiln", branch="main", second=0):
        self.name, self.cwd, self.branch, self.records, self._seconds = name, cwd, branch, [], count(second)

    def say(self, content, role="user", **fields):
        record = said(content, f"{self.name}:{len(self.records)}", role, next(self._seconds), self.cwd)
        self.records.append(record | {"gitBranch": self.branch} | fields)
        return self

    def call(self, tool, **arguments):
        """Returns its id."""
        id = f"toolu_{self.name}_{len(self.records)}"
        self.say([{"type": "tool_use", "id": id, "name": tool, "input": arguments}], "assistant")
        return id

    def result(self, id, text, error=False, **outcome):
        block = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": error}
        return self.say([block], toolUseResult=f"Error: {text}" if error else outcome)

    def run(self, command, output="", code=0, **outcome):
        id = self.call("Bash", command=command, description="Run it")
        return self.result(id, f"Exit code {code}\n{output}" if code else output, bool(code), **outcome)

    def edit(self, path, old="a", new="b", error=None):
        id = self.call("Edit", file_path=path, old_string=old, new_string=new)
        return self.result(
            id, f"<tool_use_error>{error}</tool_use_error>" if error else "Updated.", bool(error)
        )

    def write(self, home):
        return claude_log(home, self.name, *self.records)


class CodexWork:
    """Builds a Codex log."""

    session = "0198a000-0000-7000-8000-00000000000a"

    def __init__(self, cwd="/src/loom", branch="main"):
        self.records = []
        self.add("session_meta", id=self.session, cwd=cwd, source="cli", git={"branch": branch})

    def add(self, kind, /, **payload):
        time = f"2026-05-02T10:{len(self.records) // 60:02}:{len(self.records) % 60:02}Z"
        self.records.append({"timestamp": time, "type": kind, "payload": payload})
        return self

    def call(self, tool, **arguments):
        """Returns its id."""
        id = f"call_{len(self.records)}"
        self.add(
            "response_item", type="function_call", name=tool, arguments=json.dumps(arguments), call_id=id
        )
        return id

    def output(self, id, text):
        return self.add("response_item", type="function_call_output", call_id=id, output=text)

    def result(self, id, output="", code=0, job=None):
        state = f"running with session ID {job}" if job else f"exited with code {code}"
        return self.output(
            id, f"Chunk ID: 1a2b3c\nWall time: 0.5 seconds\nProcess {state}\nOutput:\n{output}"
        )

    def run(self, command, output="", code=0, job=None):
        return self.result(self.call("exec_command", cmd=command, workdir="/src/loom"), output, code, job)

    def write(self, home):
        name = f"rollout-2026-05-02T10-00-00-{self.session}.jsonl"
        return write_log(home / ".codex" / "sessions" / "2026" / "05" / "02" / name, *self.records)
