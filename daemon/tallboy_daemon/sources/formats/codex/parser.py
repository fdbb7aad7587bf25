"""Turns Codex's records into messages, in the flat, enveloped and paginated shapes alike.

Only the newest shape gives messages ids. So that a migration or a fork changes no key, every shape uses the
same one: the turn, the text or call id, and which occurrence of it in the turn this is.
"""

import re
from pathlib import Path
from typing import Any, Unpack

import msgspec

from tallboy.words import Role
from tallboy_daemon.runtime import remotes
from tallboy_daemon.sources.base import Batch, Conversation, Cursor
from tallboy_daemon.sources.formats.codex.indexes import COPIES, NAMES, look_up
from tallboy_daemon.sources.formats.codex.records import (
    Event,
    Item,
    Line,
    answers_in,
    field,
    identity,
    is_automatic,
    looks_injected,
    parent_of,
    time_in_id,
    tool_name,
    typed_part,
    unwrapped,
)
from tallboy_daemon.sources.toolkit.content import epoch_ms, media_of, text_of
from tallboy_daemon.sources.toolkit.decoding import loads_or
from tallboy_daemon.sources.toolkit.lines import Details, LineParser
from tallboy_daemon.sources.toolkit.steps import Status
from tallboy_daemon.sources.toolkit.text_keys import bucket, digest, occurrence_key

COPYING_GAP_MS = 1000
"""A fork copies its history in one burst. Where turns are not dated, the first longer pause ends it."""

COMPACTED = "[compacted]"
"""Replaces the summary that Codex writes for itself, which may restate what Tallboy told it."""

_COPIED_TURN = "external-import"
"""How the id of a turn begins that Codex's app has copied from another agent's log."""
_REVIEWING_MODEL = "codex-auto-review"
_REVIEWED = re.compile(r"^Reviewed Codex session id: ([0-9a-f-]{36})$", re.MULTILINE)
_STEP_ITEMS = ("CommandExecution", "FileChange")
_NOISE_RECORDS = ("world_state", "token_usage_record")
_NOISE_ITEMS = ("ghost_snapshot", "compaction", "compaction_summary", "tool_search_output", "other")
_THREAD_IN_NAME = re.compile(r"rollout-\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-([^_.]+)")
_CWD = re.compile(r"<environment_context>.*?(?:<cwd>|Current working directory: )([^<\n]+)", re.DOTALL)


class CodexParser(LineParser):
    """`state["threads"]` lists the log's own thread, then its ancestors; `owner` is the turn's, by index."""

    decoder = msgspec.json.Decoder(Line)

    def __init__(self, path: Path, saved: Cursor) -> None:
        super().__init__(path, saved)
        if not saved and (named := _THREAD_IN_NAME.match(path.name)):
            self.session = named[1]
        self.state = self.state or {"threads": [], "owner": 0, "turn": None, "counts": {}, "media": []}
        self._inherited = False
        self._line = b""
        self._previous: dict[str, int] = {}
        """What the record before this one noted of itself."""

    def new_conversation(self) -> Conversation:
        state, conversation = self.state, super().new_conversation()
        conversation.remote = state.get("remote")
        # From then on the session exists, and the index gives it each new name.
        if not state.get("has_spoken"):
            conversation.title = look_up(self.path, NAMES, self.session)
        return conversation

    def take_batch(self, position: Cursor) -> Batch:
        batch = super().take_batch(position)
        for conversation in batch.conversations:
            conversation.automatic = self.state.get("automatic", False)
            conversation.adopted = self.state.get("adopted", False)
            conversation.parent = self.state.get("parent")
            if conversation.messages:
                self.state["has_spoken"] = batch.cursor["state"]["has_spoken"] = True
        return batch

    def say(self, key: str, role: Role, text: str, **details: Unpack[Details]) -> None:
        details["copied"] = self._is_copied
        super().say(key, role, text, **details)

    @property
    def _is_copied(self) -> bool:
        return (self.state["turn"] or "").startswith(_COPIED_TURN)

    def _feed_record(self, line: bytes) -> bool:
        self._line = line  # An unknown record is judged by all of its fields, and `Line` has only some.
        return super()._feed_record(line)

    def misfit(self, record: dict[str, Any]) -> None:
        if isinstance(record.get("type"), str):
            self.skip_unknown(record)
        else:
            super().misfit(record)

    def parse(self, record: Line) -> None:
        self._advance(record)
        kind, item = record.type, record.payload
        if kind not in _NOISE_RECORDS and not (item and item.type == "token_count"):
            self._previous = self.state.pop("previous", {})
        if record.record_type or kind in _NOISE_RECORDS:
            self.noise += 1
        elif item is None:
            (self._header if kind is None and record.id and self.number == 1 else self._item)(record)
        elif kind == "response_item":
            self._item(item)
        elif kind == "event_msg":
            self._event(item)
        elif kind == "session_meta":
            self._header(item)
        elif kind == "turn_context":
            self.cwd = self.cwd or text_of(item.cwd) or None
            self._begin_turn(item.turn_id)
            if item.model == _REVIEWING_MODEL and not self._inherited:
                self.state["automatic"] = True
        elif kind == "inter_agent_communication":
            self._say_text("brief", text_of(item.content))
        elif kind == "compacted":
            self._compacted(text_of(item.message))
        else:
            self.misfit(loads_or(self._line, {}))

    def _advance(self, record: Line) -> None:
        """Dates a record, and decides whether it is a copy of an ancestor's."""
        state = self.state
        began = time_in_id(state["turn"]) if state["owner"] else None
        previous = self.time
        self.set_time(record.timestamp)
        if state["owner"] and not began and self.time - previous > COPYING_GAP_MS:
            self._set_turn(state["turn"], 0)
        if began:
            self.time = min(self.time, began)  # a copy bears the time of the fork
        if self._is_copied:
            self.time = state.get("copied_from") or self.time
        parents = record.ordinal is not None and record.ordinal < state.get("first_own", 0)
        self._inherited = parents or state["owner"] > 0

    def _header(self, header: Item) -> None:
        threads = self.state["threads"]
        thread = text_of(header.id) or self.session
        if not threads:
            self.session, self.cwd = thread, text_of(header.cwd) or None
            self.state["first_own"] = header.subagent_history_start_ordinal or 0
            self.state["remote"] = remotes.normalised(field(header.git, "repository_url"))
            self.begin_on(field(header.git, "branch"))
            if is_automatic(header):
                self.state.update(automatic=True, parent=parent_of(header))
        if all(thread != known["id"] for known in threads):
            began = time_in_id(thread) or epoch_ms(header.timestamp) or 0
            spawned = isinstance(header.source, dict) and "subagent" in header.source
            threads.append({"id": thread, "began": began, "spawned": spawned})
            self._set_turn(None, len(threads) - 1)
        self.noise += 1

    def _begin_turn(self, turn: object) -> None:
        self.noise += 1
        if not isinstance(turn, str) or turn == self.state["turn"]:
            return
        threads, owner = self.state["threads"], self.state["owner"]
        if threads and (began := time_in_id(turn)):
            owner = next((n for n, known in enumerate(threads) if known["began"] <= began), len(threads) - 1)
        self._set_turn(turn, owner)

    def _set_turn(self, turn: str | None, owner: int) -> None:
        if turn is None or turn != self.state["turn"]:
            self.state["counts"] = {}
            self.state.pop("sets_goal", None)
        self.state.update(turn=turn, owner=owner)

    def _event(self, event: Item) -> None:
        """Events repeat the items, but only they tell what the person typed from what was injected."""
        if event.type == "user_message":
            self._confirm(text_of(event.message))
        elif event.type == "item_completed" and event.item and event.item.type == "UserMessage":
            self._confirm("\n".join(block["text"] for block in event.item.content if "text" in block))
        elif event.type == "agent_message" or (event.item and event.item.type == "AgentMessage"):
            self.state["previous"] = {"shown": True}
            self.noise += 1
        elif event.type in ("task_started", "turn_started"):
            self.state["has_events"] = True
            self._begin_turn(event.turn_id)
            if self._is_copied:
                self._begin_copy(event)
        elif event.type == "thread_name_updated" and not self._inherited:
            latest = look_up(self.path, NAMES, self.session)
            self.conversation.title = latest or text_of(event.thread_name) or None
        elif event.type in ("exec_command_end", "patch_apply_end"):
            self._ended(text_of(event.call_id), event)
        elif event.type == "item_completed" and event.item and event.item.type in _STEP_ITEMS:
            self._ended(text_of(event.item.id), event.item)
        elif event.type == "thread_goal_updated":
            self._say_goal(event.goal)
        else:
            self._follow_review(event.item or event)
            self.noise += 1

    def _ended(self, call_id: str, event: Item | Event) -> None:
        """A script's commands have ids of their own. It has failed if any of them has."""
        self.noise += 1
        failed = event.success is False or event.status == "failed"
        status = Status(failed, event.exit_code, stopped=event.status == "declined")
        if script := self.state.get("script"):
            call_id, self.state["script"] = script, None if failed or event.exit_code else script
        if event.status != "in_progress":
            self.note_ending(call_id, status)

    def _begin_copy(self, turn: Item) -> None:
        """Its lines bear the time of the copying, but its start has that of the original."""
        self.state["copied_from"] = epoch_ms(turn.started_at)
        if not self._inherited:
            self.state.update(automatic=True, parent=look_up(self.path, COPIES, self.session))

    def _follow_review(self, event: Item | Event) -> None:
        """A review's prompt is Codex's own, unless the user typed it after `/review`."""
        if event.type in ("entered_review_mode", "EnteredReviewMode"):
            typed = field(event.target, "instructions")
            self.state["review"] = {"typed": typed and bucket(identity(typed))}
        elif event.type in ("exited_review_mode", "ExitedReviewMode", "turn_aborted"):
            self.state.pop("review", None)

    def _say_goal(self, goal: object) -> None:
        """It is logged again whenever its progress changes. One that the model set is in its tool call."""
        objective = field(goal, "objective") or ""
        mark = [bucket(objective), len(objective)]
        if self.state.get("goal") == mark or self.state.pop("sets_goal", False):
            self.noise += 1
        else:
            key = f"{self._thread}:goal:{digest(objective)}"
            self.say(key, self._speaker(), objective, key_from_text=True, inherited=self._inherited)
        self.state["goal"] = mark

    def _confirm(self, text: str) -> None:
        self.state["has_events"] = True
        if self.state.pop("unconfirmed", None) == bucket(identity(text)):
            self.noise += 1
        else:
            self._say_prompt(text)

    def _item(self, item: Item) -> None:
        kind = item.type or ("message" if item.role else "")
        if kind == "message" and item.role == "user":
            self._user_item(item)
        elif kind == "message" and item.role == "assistant":
            self._say_reply(text_of(item.content))
        elif kind == "agent_message":
            self._say_text("brief", text_of([block for block in item.content if "text" in block]))
        elif kind == "reasoning":
            self._say_text("thinking", text_of([item.summary, item.content]))
        elif kind in _NOISE_ITEMS or (kind == "message" and item.role in ("developer", "system")):
            self.noise += 1
        elif kind.endswith("_call"):
            name, arguments = tool_name(item, kind), item.arguments or item.input or item.action
            key = self._key("call", item.call_id or name)
            if name == "create_goal":
                self.state["sets_goal"] = True
            self.state["script"] = item.call_id if name == "exec" else None
            self.say_call(key, name, arguments, item.call_id, inherited=self._inherited)
        elif kind.endswith("_call_output"):
            self._output(item)
        else:
            self.misfit(loads_or(self._line, {}))

    def _user_item(self, item: Item) -> None:
        blocks = [{"text": item.content}] if isinstance(item.content, str) else item.content
        labels = item.labels.get("content_item_kinds") if isinstance(item.labels, dict) else None
        if not labels or len(labels) != len(blocks):
            labels = ["unknown"] * len(blocks)
        # These are placeholders of inline payloads, which hold nobody's words.
        media = (media_of(block) for block in blocks if "://" not in text_of(block.get("image_url"))[:12])
        self.state["media"] = [name for name in media if name]
        typed = []
        for block, label in zip(blocks, labels, strict=True):
            text = block.get("text") or ""
            if not self.cwd and (found := _CWD.match(text)):
                self.cwd = found[1]
            unlabelled = label == "unknown" and not self.state.get("has_events")
            if text and (label == "user.text" or unlabelled) and not looks_injected(text):
                typed.append(text)
        if typed:
            self.state["unconfirmed"] = bucket(identity("".join(typed)))
            self._say_prompt("\n".join(typed))
        else:
            self.state.pop("unconfirmed", None)
            self.noise += 1

    def _say_prompt(self, text: str) -> None:
        said = identity(text)
        key, review = self._key("prompt", said), self.state.get("review")
        if review and review.get("prompt") == bucket(said):
            self.noise += 1  # the reviewer's thread has passed it on
            return
        by_codex = False
        if review and "prompt" not in review:
            review["prompt"] = bucket(said)
            by_codex = review["prompt"] != review["typed"]
        whole = "\n".join(filter(None, [*self.state["media"], typed_part(text)]))
        self.state["media"] = []
        self.say(
            key,
            "brief" if by_codex else self._speaker(),
            whole,
            key_from_text=True,
            inherited=self._inherited,
        )
        if self.state.get("automatic") and not self.state.get("parent") and (found := _REVIEWED.search(text)):
            self.state["parent"] = found[1]

    def _speaker(self) -> Role:
        """Who gives the orders in this turn. A person who goes on from copied turns has taken the thread up."""
        threads, owner = self.state["threads"], self.state["owner"]
        spawned = threads and threads[owner]["spawned"] and (owner > 0 or not self._inherited)
        if spawned or self._is_copied:
            return "brief"
        if "copied_from" in self.state and not self._inherited:
            self.state["adopted"] = True
        return "user"

    def _say_reply(self, text: str) -> None:
        self._say_text("assistant", text)
        if text and not self._previous.get("shown"):
            self.state["previous"] = {"length": len(text), "bucket": bucket(text)}

    def _compacted(self, message: str) -> None:
        """A summary is logged as a reply that the user is not shown, and only this record gives it away."""
        self.noise += 1
        if not self._inherited:
            self.conversation.compacted = self.time
        summary = message[-self._previous.get("length", 0) :]
        if bucket(summary) == self._previous.get("bucket"):
            key = self._key("assistant", summary, again=True)
            self.say(key, "assistant", COMPACTED, key_from_text=True, inherited=self._inherited)

    def _say_text(self, role: Role, text: str) -> None:
        if text:
            self.say(self._key(role, text), role, text, key_from_text=True, inherited=self._inherited)
        else:
            self.noise += 1

    def _output(self, item: Item) -> None:
        key, (text, code) = self._key("output", item.call_id or ""), unwrapped(item.output)
        if answers := answers_in(item.output):
            self.note_ending(item.call_id, Status(False))
            self.say(key, "user", answers, inherited=self._inherited)
        elif text.startswith("You are the newly spawned agent."):
            self.noise += 1  # under the same key, the parent has the call's real result
        else:
            self.say_result(key, text, item.call_id, Status(exit_code=code), inherited=self._inherited)

    @property
    def _thread(self) -> str:
        threads = self.state["threads"]
        return str(threads[self.state["owner"]]["id"]) if threads else self.session

    def _key(self, kind: str, said: str, *, again: bool = False) -> str:
        """`again` asks for the key of the latest occurrence, not of a new one."""
        turn = self.state["turn"]
        # Short turn ids, such as "1", are counted per thread.
        if not turn or len(turn) < 32:
            turn = f"{self._thread}:{turn or ''}"
        return f"{turn}:{occurrence_key(f'{kind}:{said}', self.state['counts'], again=again)}"
