"""Reads LongMemEval and LoCoMo as their authors publish them, or as JSON lines, compressed or not."""

import gzip
import io
import lzma
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import ijson
from msgspec import Struct

from tallboy.errors import InvalidParams
from tallboy.methods.recording import NewMessage

_LOCOMO_TYPES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop", 5: "adversarial"}
_UNREADABLE = (
    ijson.JSONError,
    lzma.LZMAError,
    gzip.BadGzipFile,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
)


class Question(Struct):
    text: str
    type: str
    now: str
    answers: set[str]
    """The sessions that hold the evidence."""


class Haystack(Struct):
    benchmark: str
    sessions: dict[str, list[NewMessage]]
    questions: list[Question]


def read(path: str) -> Iterator[Haystack]:
    """One at a time: the files run to gigabytes. Questions that have no evidence are left out."""
    try:
        for record in _records(path):
            haystack = _locomo(record) if "qa" in record else _longmemeval(record)
            if haystack.questions:
                yield haystack
    except _UNREADABLE as error:
        why = f"a record has no {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InvalidParams(f"{path} is neither a LongMemEval nor a LoCoMo file: {why}") from error


def _records(path: str) -> Iterator[Any]:
    opener: Any = lzma.open if path.endswith(".xz") else gzip.open if path.endswith(".gz") else io.FileIO
    with io.BufferedReader(opener(path)) as file:
        is_array = file.peek().lstrip().startswith(b"[")
        yield from ijson.items(file, "item" if is_array else "", multiple_values=True)


def _longmemeval(record: Any) -> Haystack:
    def time(text: str) -> str:
        return datetime.strptime(re.sub(r" \(\w+\)", "", text), "%Y/%m/%d %H:%M").isoformat()

    haystack = (record[f"haystack_{part}"] for part in ("session_ids", "dates", "sessions"))
    sessions = {
        name: [
            NewMessage(role=t["role"], text=t["content"], time=time(date))
            for t in turns
            if t["content"].strip()
        ]
        for name, date, turns in zip(*haystack, strict=True)
    }
    answers = set(record["answer_session_ids"])
    question = Question(record["question"], record["question_type"], time(record["question_date"]), answers)
    has_answer = answers and not record["question_id"].endswith("_abs")
    return Haystack("LongMemEval", sessions, [question] if has_answer else [])


def _locomo(record: Any) -> Haystack:
    talk = record["conversation"]
    times = {
        name: datetime.strptime(talk[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat()
        for name, turns in talk.items()
        if isinstance(turns, list)
    }
    sessions = {
        name: [NewMessage(role="user", text=f"{t['speaker']}: {t['text']}", time=time) for t in talk[name]]
        for name, time in times.items()
    }
    questions = [
        Question(asked["question"], _LOCOMO_TYPES[asked["category"]], max(times.values()), answers)
        for asked in record["qa"]
        if (
            answers := {f"session_{number}" for number in re.findall(r"D(\d+):", " ".join(asked["evidence"]))}
        )
    ]
    return Haystack("LoCoMo", sessions, questions)
