"""Plants words that occur nowhere else, and looks for them in every byte of the daemon's files."""

import contextlib
import random
import re
import threading

import numpy as np
import zstandard
from ahocorasick_rs import BytesAhoCorasick

from tallboy import wire
from tallboy_daemon.store.engine import opening
from tallboy_daemon.store.index import vectors

STEM = "zq"
ZSTD = b"\x28\xb5\x2f\xfd"
UNREADABLE = (b"\x1f\x8b\x08\x00", b"\x1f\x8b\x08\x08", b"PK\x03\x04")
"""How gzip and zip begin."""


def planted(seed, count):
    """Without vowels, so that the index keeps each word as it is."""
    chance = random.Random(seed)
    return [STEM + "".join(chance.choices("bcdfghjkmnpqrtvwxz", k=17)) for _ in range(count)]


@contextlib.contextmanager
def opened(daemon):
    """The running store, read as another program would."""
    db = opening.for_reading(str(daemon.data / "tallboy.db"))
    with contextlib.closing(db):
        yield db


def decoded(data):
    """The bytes, and then the content of each zstd frame among them. It shares no code with the daemon's scan."""
    parts = [data]
    for found in re.finditer(re.escape(ZSTD), data):
        with contextlib.suppress(zstandard.ZstdError):
            rest = data[found.start() : found.start() + (1 << 16)]
            parts.append(zstandard.ZstdDecompressor().decompressobj().decompress(rest))
    return b"\xff".join(parts)


def all_bytes(daemon):
    """Of every file of ours, decoded."""
    return b"\xff".join(decoded(file.read_bytes()) for file in daemon.data.rglob("*") if file.is_file())


def in_files(daemon, needles):
    """Those of the byte strings that any file of ours holds, also in a frame."""
    needles = list(needles)
    found = BytesAhoCorasick(needles).find_matches_as_indexes(all_bytes(daemon), overlapping=True)
    return {needles[index] for index, _, _ in found}


def words_left(daemon, words):
    """By their ends, since the index leaves out what a term shares with the one before it."""
    ends = {word[-13:].encode(): word for word in words}
    found = {ends[end] for end in in_files(daemon, ends)}
    with opened(daemon) as db:
        db.execute("CREATE VIRTUAL TABLE temp.terms USING fts5vocab(main, keywords, row)")
        terms = {term for (term,) in db.execute("SELECT term FROM terms")}
        keys = {bytes(key[1:]) for (key,) in db.execute("SELECT term FROM keywords_idx")}
    encoded = [term.encode() for term in terms if term.startswith(STEM)]
    starts = {term[:end] for term in encoded for end in range(len(term) + 1)}
    orphans = {key for key in keys if key.startswith(STEM.encode()) and key not in starts}
    return found | (terms & set(words)) | orphans


def vectors_of(daemon, words):
    """The stored vector, and both halves of its signs, of every text that holds one of the words."""
    words = set(words)
    with opened(daemon) as db:
        found = db.execute("SELECT t.text, vector FROM texts t JOIN vectors v ON v.text = t.id").fetchall()
    blobs = [vector for text, vector in found if words & set(text.replace(".", " ").split())]
    signs = [vectors.signs(np.frombuffer(blob, np.int8)) for blob in blobs]
    return blobs + [half for each in signs for half in (each[: len(each) // 2], each[len(each) // 2 :])]


def hidden_values(daemon):
    """Those compressed in another way, and frames that pages cut in two. Vectors and index pages are not looked at."""
    with opened(daemon) as db:
        tables = db.execute("SELECT name FROM pragma_table_list WHERE type = 'table' AND name <> 'vectors'")
        rows = [row for (name,) in tables.fetchall() for row in db.execute(f"SELECT * FROM {name}")]
    values = [value for row in rows for value in row if isinstance(value, bytes)]
    files = [file.read_bytes() for file in daemon.data.rglob("*") if file.is_file()]
    cut = [value for value in values if value.startswith(ZSTD) and not any(value in file for file in files)]
    return cut + [value[:4] for value in values + files if value.startswith(UNREADABLE)]


@contextlib.contextmanager
def reading(*calls):
    """Another client makes these calls, each a method and its parameters, over and over."""
    stop, rounds, failures = threading.Event(), [], []

    def read():
        try:
            with contextlib.closing(wire.Connection(timeout=120)) as connection:
                while not (rounds and stop.wait(0.005)):
                    rounds.append([connection.call(method, params) for method, params in calls] and 1)
        except Exception as error:  # noqa: BLE001 - raised again below
            failures.append(error)

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert not failures
