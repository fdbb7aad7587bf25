"""`tallboy hook AGENT`: answers an agent's event with a block of memory.

It runs before every prompt, so it imports next to nothing, and whatever happens it exits 0 on time:
in most agents, exit 2 blocks the user's prompt.
"""

from __future__ import annotations

import json
import os
import re
import signal
import sys

from tallboy import errors, lock_note, wire
from tallboy_agents import hook_events, hook_moments
from tallboy_agents.hook_events import HOOKS
from tallboy_agents.instructions import loaded_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

EVENTS: dict[str, dict[str, str | None]] = {
    agent: dict.fromkeys(filter(None, (hooks.start, hooks.prompt))) | hook_moments.EVENTS.get(agent, {})
    for agent, hooks in HOOKS.items()
}
"""What setup subscribes each agent to, with the matcher that narrows it."""
USAGE = f"usage: tallboy hook {'|'.join(HOOKS)} [--user NAME], with the event as JSON on standard input"

ANSWER_SECONDS = 0.6
WRITE_SECONDS = 0.1
"""Together with Python's own start, these stay under a second."""
MAX_EVENT_BYTES = 16 * 1024 * 1024
MAX_QUERY_CHARACTERS = 4000


def main(argv: list[str]) -> None:
    reply = hook_events.Reply()
    complaint = ""
    try:
        signal.signal(signal.SIGALRM, _out_of_time)
        signal.setitimer(signal.ITIMER_REAL, ANSWER_SECONDS)
        try:
            _answer(argv, reply)
        finally:
            signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    except (Exception, KeyboardInterrupt) as error:  # noqa: BLE001 - the agent carries on without memory
        complaint = f"tallboy hook: {error}\n"
    signal.setitimer(signal.ITIMER_REAL, WRITE_SECONDS)
    _write(1, reply.text())
    _write(2, complaint)
    signal.setitimer(signal.ITIMER_REAL, 0)


def _out_of_time(*_: object) -> NoReturn:
    raise TimeoutError("out of time")


def _write(descriptor: int, text: str) -> None:
    """Unbuffered, since a failed flush at exit would change the exit code."""
    data = text.encode(errors="replace")
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        return  # The agent has gone, and there is nobody left to tell.


def _answer(argv: list[str], reply: hook_events.Reply) -> None:
    """Fills `reply` step by step, so that what is there when time runs out is still sent."""
    named, user = _arguments(argv)
    text = sys.stdin.buffer.read(MAX_EVENT_BYTES).decode("utf-8-sig", "replace")
    try:
        sent = json.loads(text, object_hook=hook_events.Fields)
    except json.JSONDecodeError as error:
        raise ValueError(f"standard input is not JSON: {error}") from error
    agent, event = hook_events.read(named, sent)
    name = event["hook_event_name"]
    if name not in EVENTS[agent] or not hook_events.is_ours_to_answer(named, agent, event):
        return
    reply.agent, reply.event = agent, name
    cwd = event.get("cwd") or os.getcwd()
    caller = {"client": f"hook:{agent}", "cwd": cwd, "user": user}
    where = caller | {
        "session": event.get("session_id") or None,
        "loaded": loaded_files(agent, cwd),
    }
    if name == HOOKS[agent].start:
        compacted = event.get("source") in ("compact", "clear")
        try:
            daemon = _connect()
            reply.context = _context(daemon, where | {"layers": ["L0", "L1"], "compacted": compacted})
        except errors.TallboyError as error:
            reply.warning = f"Tallboy has no memory for this session, and may not be recording: {error}"
            return
        reply.warning = _warning(daemon.call("status", caller), agent)
    elif name == HOOKS[agent].prompt and (query := _query(event["prompt"])):
        # With no event for the start, the first prompt brings its layers: a session is told nothing twice.
        layers = ["L2", "L3"] if HOOKS[agent].start else ["L0", "L1", "L2", "L3"]
        reply.context = _context(_connect(), where | {"layers": layers, "query": query})
    elif name in hook_moments.EVENTS.get(agent, ()) and (moment := hook_moments.asked(agent, event)):
        # A subagent's events bear its parent's session, but it knows nothing of that.
        if event.get("agent_id"):
            where["session"] = f"{where['session']}/{event['agent_id']}"
        reply.context = _context(_connect(), where | moment)


def _connect() -> wire.Connection:
    daemon = wire.Connection()
    if (percent := lock_note.upgrade()) is not None:
        raise errors.Unavailable(f"{lock_note.upgrading(percent)}. After that it records what it has missed.")
    return daemon


def _arguments(argv: list[str]) -> tuple[str, str | None]:
    match argv:
        case [agent] if agent in HOOKS:
            return agent, None
        case [agent, "--user", user] if agent in HOOKS:
            return agent, user
        case [agent, option] if agent in HOOKS and option.startswith("--user="):
            return agent, option.partition("=")[2]
    raise ValueError(USAGE)


def _query(prompt: object) -> str:
    if not isinstance(prompt, str):
        raise TypeError("the event's prompt is not text")
    # Headless Gemini CLI puts what the session-start hooks said in front of the prompt.
    if prompt.startswith("<hook_context>"):
        prompt = prompt.partition("</hook_context>")[2]
    prompt = prompt.strip()
    # Hosts pass on their reminders, and what a background task or another agent reports, as if it had been typed.
    while prompt.startswith("<system-reminder>") and "</system-reminder>" in prompt:
        prompt = prompt.partition("</system-reminder>")[2].lstrip()
    tag = re.match(r"<(\w+[-_]notification|(?:teammate|\w*agent)[-_]message)[ >]", prompt)
    if tag and f"</{tag[1]}>" in prompt:
        return ""
    if len(prompt) > MAX_QUERY_CHARACTERS:  # The question comes before a long paste, or after it.
        half = MAX_QUERY_CHARACTERS // 2
        # At the end of a line if one is near: half a line of an error would pass for another error.
        end, start = prompt.rfind("\n", half * 3 // 4, half), prompt.find("\n", -half, -half * 3 // 4)
        prompt = f"{prompt[: half if end < 0 else end]}\n{prompt[-half if start < 0 else start + 1 :]}"
    return hook_moments.sendable(prompt)


def _context(daemon: wire.Connection, params: dict[str, Any]) -> str:
    block = daemon.call("context", params)
    text = block.get("text") if isinstance(block, dict) else None
    if not isinstance(text, str):
        raise errors.Unavailable("what answers on the socket is not a Tallboy daemon.")
    return text


def _warning(status: dict[str, Any], agent: str) -> str | None:
    """What the user should hear about the recorder, if anything."""
    if status["paused"]:
        return "Tallboy is paused, so this session is not being recorded. `tallboy resume` records again."
    if agent in status.get("paused_agents", ()):
        resume = f"`tallboy resume --agent {agent}` records again"
        return f"Tallboy is paused for {agent}, so this session is not being recorded. {resume}."
    failing = sorted({source["agent"] for source in status["sources"] if source["state"] == "failing"})
    if failing:
        return f"Tallboy has stopped recording some logs of {', '.join(failing)}. Run `tallboy doctor`."
    if status["problems"]:
        return "Tallboy may have stopped recording: a background task is failing. Run `tallboy doctor`."
    if lock_note.is_older(status["version"]):
        return "Tallboy was upgraded, but the old daemon is still running. Run `tallboy daemon restart`."
    return None
