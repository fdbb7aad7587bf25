"""Precision and recall of redaction on model-written lines: `python -m tests.benchmarks.redaction`.

Each `«letter»` is filled in here, so that no file holds anything shaped like a key.
"""

import base64
import random
import re
import string
import uuid
from pathlib import Path

from tallboy.settings import Redaction
from tallboy_daemon.text.redaction import Redactor

chance = random.Random(1)
ALPHANUMERIC = string.ascii_letters + string.digits
WORDS = ("Harbour", "maple", "Winter", "otter", "Copper", "lantern")
VALUES = {
    "H": lambda: chance.choice(WORDS) + str(chance.randrange(10, 2030)) + chance.choice(["", "", "!", "#x"]),
    "P": lambda: "".join(chance.choices(ALPHANUMERIC, k=14)),
    "T": lambda: "".join(chance.choices(ALPHANUMERIC, k=32)),
    "X": lambda: chance.randbytes(20).hex(),
    "B": lambda: base64.b64encode(chance.randbytes(32)).decode(),
    "U": lambda: str(uuid.UUID(bytes=chance.randbytes(16))),
}


def samples(name):
    """Each line, and the value in it."""
    for line in Path(__file__).with_name(f"redaction_{name}.txt").read_text("utf-8").splitlines():
        slot = re.search("«(.)»", line)
        value = VALUES[slot[1]]() if slot else ""
        yield re.sub("«.»", value, re.sub(r"(?<!\\)\\n", "\n", line).replace("\\t", "\t")), value


def main():
    redact = Redactor(Redaction()).redact
    secrets, harmless = list(samples("secrets")), list(samples("harmless"))
    missed = [
        text for text, value in secrets if value[:6] in (stored := redact(text)) or value[-6:] in stored
    ]
    altered = [text for text, _ in harmless if redact(text) != text]
    for label, texts in (("missed", missed), ("altered", altered)):
        print(*(f"{label}: {text!r}" for text in texts), sep="\n")
    found = len(secrets) - len(missed)
    print(f"recall {found}/{len(secrets)}, altered {len(altered)}/{len(harmless)}")
    print(f"precision {found / (found + len(altered)):.1%}, recall {found / len(secrets):.1%}")


if __name__ == "__main__":
    main()
