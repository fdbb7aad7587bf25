"""What a hook costs over a bare Python start, and how long it waits for a hung daemon.

Run: python -m tests.benchmarks.hook_start
"""

import json
import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tallboy import paths
from tests.support.daemon import KEYWORDS_ONLY, TALLBOY, Daemon
from tests.support.work_logs import ClaudeWork

RUNS = 31
HOOK = [TALLBOY, "hook", "codex"]
BARE = [sys.executable, "-c", "pass"]
ERROR = "error: the stilt is bent"
EVENTS = {
    "a prompt": {"hook_event_name": "UserPromptSubmit", "prompt": "Which port is staging on?"},
    "a failure": {
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "make"},
        "tool_response": ERROR,
    },
}


def milliseconds(command, session, event=EVENTS["a prompt"]):
    """Wall time and CPU time of one run."""
    event = event | {"session_id": session}
    started, before = time.perf_counter(), _cpu_of_children()
    subprocess.run(
        command, input=json.dumps(event).encode(), capture_output=True, check=True, cwd=os.environ["HOME"]
    )
    return 1000 * (time.perf_counter() - started), 1000 * (_cpu_of_children() - before)


def _cpu_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(daemon):
    daemon.say("earlier", "Staging listens on port 8443.", cwd=os.environ["HOME"])
    home = Path.home()
    ClaudeWork("earlier", cwd=str(home)).run("make", ERROR, 2).run("straighten").run("make").write(home)
    daemon("sync")
    for moment, event in EVENTS.items():
        pairs = [(milliseconds(BARE, ""), milliseconds(HOOK, f"s{run}", event)) for run in range(RUNS)]
        for column, name in enumerate(("wall", "CPU")):
            bare = statistics.median(pair[0][column] for pair in pairs)
            added = statistics.median(hook[column] - alone[column] for alone, hook in pairs)
            print(f"{moment}, {name}: bare Python {bare:.0f} ms, the hook adds {added:.0f} ms")
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        slowest = max(milliseconds(HOOK, "hung")[0] for _ in range(5))
        print(f"hung daemon: the slowest of 5 ends after {slowest:.0f} ms")
    finally:
        daemon.process.send_signal(signal.SIGCONT)


def main():
    with tempfile.TemporaryDirectory() as home:
        os.environ.clear()  # No TALLBOY_HOME either: finding the usual folder is part of the cost.
        os.environ["HOME"] = home
        config = Path(paths.config_file())
        config.parent.mkdir(parents=True)
        config.write_text(KEYWORDS_ONLY)
        daemon = Daemon()
        daemon.data.mkdir(parents=True, exist_ok=True)
        try:
            measure(daemon.start())
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
