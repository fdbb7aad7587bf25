"""What names a secret. A name is read as words, however it is spelled: `DB_PW`, `dbPassword`, `db-pass`."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple


class Expect(Enum):
    """The vaguer a name, the more its value must look like a secret."""

    ANY = auto()
    MIXED = auto()
    """Letters and digits together."""
    GENERATED = auto()
    LONG = auto()
    """Generated, and as long as a key."""
    DIGITS = auto()


class Name(NamedTuple):
    kind: str
    expect: Expect


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


CUES = (
    "pass", "pw", "secret", "securestring", "token", "key", "auth", "cred", "psk", "sessid", "sessionid=",
    "sig=", "signature=", "pin=", "pin =", "pin:", 'pin"', "pin'", "pin_code", "pincode",
)  # fmt: skip
"""Every secret's name holds one of these."""

_SEGMENT = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PURPOSES = "api|access|account|app|auth|client|encryption|licen[cs]e|master|private|secret|shared|signing|subscription"
# Matched at the end of the words so far, joined by spaces. The first that fits decides.
_NOUNS = [
    (re.compile(f"(?:{pattern})$"), Name(kind, expect))
    for pattern, kind, expect in (
        (r"pass ?(?:word|wd|phrase|code)|secure ?string|\bpsk", "password", Expect.ANY),
        (r"secret(?: ?key)?", "secret", Expect.ANY),
        (r"pass|pwd?", "password", Expect.MIXED),
        (r"\bpin(?: code)?", "password", Expect.DIGITS),
        (r"token|auth|\bcred(?:ential)?s?", "token", Expect.GENERATED),
        (rf"(?:{_PURPOSES}) ?key", "api-key", Expect.GENERATED),
        (
            r"(?:\w |api ?)keys?|(?:token|secret|password)s|(?:php|j|asp) ?sess(?:ion)?id",
            "api-key",
            Expect.LONG,
        ),
    )
]
# Before the noun, these make it something else: a page token, a public key, a render pass.
_OTHER_THING = re.compile(
    r"(?:\b(?:page|next|continuation|cursor|sync|cancel|cancellation|[bes]os|pad|unk|stop|max|start|end) ?tokens?"
    r"|\b(?:pub|public|publishable|site|host|cache|idempotency|primary|foreign|partition|sort|row|object|s 3|session"
    r"|routing|dedupe?|lock|storage|translation|project|issue|gpg|registry|unique|lookup|file|node|item) ?keys?"
    r"|\b(?:by|com|sur|tres|over|under|multi|sub|low|high|band|render|first|second|forward|backward|num|n|max) ?pass"
    r"|\bold ?pwd)$"
)
# After the noun, these make it a fact about the secret, or the place where it is kept.
_ABOUT = _set("""
    id ids name names file path dir url uri endpoint type kind length len size count min max limit hash hashed sha
    digest fingerprint prefix suffix pattern regex format label field header param env var ref arn version algorithm alg
    policy expires expiry expiration ttl timeout at time address index error message hint prompt
""")  # fmt: skip
# After the noun, these only say which one it is.
_WHICH = _set(
    "value val data base hex b raw plain prod production dev development staging stage test live old new"
)


def words(name: str) -> list[str]:
    return [word.lower() for word in _SEGMENT.findall(name)]


@lru_cache(maxsize=4096)
def secret_name(name: str) -> Name | None:
    said = words(name)
    for end in range(len(said), 0, -1):
        phrase, after = " ".join(said[:end]), said[end:]
        if found := next((found for noun, found in _NOUNS if noun.search(phrase)), None):
            if _OTHER_THING.search(phrase) or _ABOUT.intersection(after) or name == "PWD":
                return None
            if all(word in _WHICH or word.isdigit() for word in after):
                return found._replace(expect=Expect.ANY) if _is_plain_password(name, found, end) else found
            if found.kind in ("password", "secret") and found.expect is Expect.ANY and name.isupper():
                return found._replace(expect=Expect.GENERATED)
            return (
                None if found.expect in (Expect.LONG, Expect.DIGITS) else found._replace(expect=Expect.LONG)
            )
    return None


def _is_plain_password(name: str, found: Name, length: int) -> bool:
    """`DB_PASS` and `smtp_pass` are as telling as `password`; `PASS` and `shadow_pass` are not."""
    account = re.match(
        r"(?i)db|sql|mysql|pg|redis|smtp|mail|ftp|ssh|user|admin|root|auth|proxy|require|store", name
    )
    return found.expect is Expect.MIXED and bool(account or (name.isupper() and length > 1))
