"""Writes invented logs, and reads them through a source as the recorder would."""

import json
import random


def jsonl(*records):
    return b"".join(json.dumps(record, ensure_ascii=False).encode() + b"\n" for record in records)


def write_log(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jsonl(*records))
    return path


def codex_session(home, name, prompt, cwd, parent=None):
    """With a parent, it is a reviewer's."""
    serving = {"source": {"subagent": {"other": "guardian"}}, "parent_thread_id": parent} if parent else {}
    records = (
        {"type": "session_meta", "payload": {"id": name, "cwd": cwd, **serving}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": prompt}},
    )
    dated = (record | {"timestamp": "2026-01-01T00:00:00Z"} for record in records)
    return write_log(home / f".codex/sessions/rollout-2026-01-01T00-00-00-{name}.jsonl", *dated)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


class Recording:
    """What a store would hold: each session's messages by key, a later version replacing an earlier."""

    def __init__(self, source):
        self.source = source
        self.cursors = {}
        self.sessions = {}
        self.details = {}
        self.noise = self.unparsed = self.restarts = 0

    def read(self, path, finished=False):
        for batch in self.source.read(path, json.loads(self.cursors.get(path, "null")), finished=finished):
            if batch.restarted and path in self.cursors:
                self.noise = self.unparsed = 0
                self.restarts += 1
            self.cursors[path] = json.dumps(batch.cursor)
            self.noise += batch.noise
            self.unparsed += batch.unparsed
            for conversation in batch.conversations:
                self._add(conversation)
        return self

    def _add(self, conversation):
        details = self.details.setdefault(conversation.session, {})
        for name in ("title", "compacted"):
            if getattr(conversation, name):
                details[name] = getattr(conversation, name)
        if conversation.messages:
            for name in ("cwd", "wing", "session_keys"):
                details.setdefault(name, getattr(conversation, name))
            messages = self.sessions.setdefault(conversation.session, {})
            for message in conversation.messages:
                label = getattr(message, "label", None)  # A loose message's versions go by that.
                messages[(message.role, label) if label else message.key] = message

    @property
    def messages(self):
        return [message for messages in self.sessions.values() for message in messages.values()]

    @property
    def said(self):
        return [(message.role, message.text) for message in self.messages]

    @property
    def keys(self):
        return [message.key for message in self.messages]


def read_log(source, path):
    return Recording(source).read(path, finished=True)


def assert_same_in_pieces(source, path, rounds=20, times=True):
    """Rewrites the log in seeded random pieces, reading after each, and expects what one reading gives.

    Pass `times=False` for a format that dates its messages by the file.
    """

    def outcome(recording):
        messages = [(m.key, m.role, m.text, m.subagent, m.changes) for m in recording.messages]
        dates = [(m.time, m.inherited) for m in recording.messages] if times else None
        details = {session: recording.details[session] for session in recording.sessions}
        return messages, dates, details, recording.noise, recording.unparsed

    data = path.read_bytes()
    whole = read_log(source, path)
    assert whole.messages
    for seed in range(rounds):
        chance = random.Random(seed)
        cuts = sorted(chance.sample(range(1, len(data)), min(len(data) - 1, chance.choice((1, 5, 60)))))
        path.write_bytes(b"")
        pieces = Recording(source)
        for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
            append(path, data[start:end])
            pieces.read(path)
        assert outcome(pieces.read(path, finished=True)) == outcome(whole), f"seed {seed}"
