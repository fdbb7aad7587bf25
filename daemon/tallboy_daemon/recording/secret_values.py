"""Secrets that are known by where they stand: after a telling name, in a URL, in a header.

The same places hold placeholders, references and code far more often, so each value is judged.
"""

import re
from collections.abc import Callable
from typing import NamedTuple


class Place(NamedTuple):
    """A pattern tried where one of its cues begins. Its last group is a secret if `holds_secret` agrees."""

    kind: str
    cues: tuple[str, ...]
    pattern: re.Pattern[str]
    holds_secret: Callable[[re.Match[str]], bool]


_PLACEHOLDER = re.compile(
    r"""\$[{(]|\$[A-Za-z_]+$|\$(?-i:[A-Z_][A-Z0-9_]*)\b|\$\d$|\$env:|[#%]?\{.*\}|\{\{|%\(?\w+[%)]|%[svq]$|<.*>|<[a-z_-]+$
    |\[(?:redacted|forgotten|[a-z _-]+\]$)|\W*$|\\+[nrt]$|(?:env|op|vault|file|https?):|[~.]{1,2}/|/[a-z]+/
    |.{0,24}?(?:\.\.\.|…|\*\*\*|xxxx|redacted|placeholder|(?<![a-z])your(?![a-z])|[_-]here$)
    |(?:(?:my|the|some|a|new|old|test|fake|dummy|example|sample|api|access|client|secret)[_ -]?){0,3}
     (?:pass(?:word|wd|phrase)?|pwd|pw|secret|token|key|value|test|example|dummy)$
    |(?:true|false|null|nil|none|undefined|yes|no|on|off|str|string|text|bytes|int|number|bool|boolean|any|unknown
     |object|required|optional|empty|unset|hidden|inherit|include|omit|write|read|todo)$""",
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(
    r"[&*!@:(\[{]*[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*(?:[(\[<].*|[?!]?)|[(\[{/].*|-?[\d.]{1,3}"
)
_WORD = re.compile(r"[A-Za-z0-9_]+!?")
_VARIABLE = re.compile(
    r"[A-Z]+(?:_[A-Z]+)+|[a-z]+(?:_[a-z]+)*_(?:password|secret|token|key)|[A-Z]\w*(?:Private|Public)Key"
)
_WORDS = re.compile(r"[A-Za-z]+\d{0,2}(?:[_.:/-](?:[A-Za-z]+\d{0,2}|\d{1,2}))*")
_LABEL = re.compile(r"(?i)\b(?:pass(?:word|phrase)|secret|token|key)s?\b|^[ ,+)]|[ (+]$")
_HARMLESS_NAME = re.compile(
    r"(?i)(?:(?:page|next|continuation|cursor|sync|cancel|cancellation|[bes]os|pad|unk|stop|max|start|end)[_-]?token"
    r"|(?:old|^)(?-i:PWD)|(?:^|by|com|sur|render_?|first_?|second_?)pass)$"
)
_NAME_BEFORE = re.compile(r"[\w.-]*\Z")
_STATEMENT_START = re.compile(r"(?:^|\n|\\n)[\s\d→+#-]*\Z")
_MAX_NAME = 48


def _name(match: re.Match[str]) -> tuple[str, int]:
    """The whole name, of which the pattern saw only the end, and where it starts."""
    found = _NAME_BEFORE.search(match.string, max(0, match.start() - _MAX_NAME), match.start())
    start = found.start() if found else match.start()
    return match.string[start : match.end("name")], start


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def _is_literal(match: re.Match[str]) -> bool:
    return _PLACEHOLDER.match(match[match.lastindex or 0]) is None


def _is_random(value: str) -> bool:
    """Whether a value looks generated, where a word or a name would be no secret."""
    if len(value) < 8 or " " in value:
        return False
    if _WORDS.fullmatch(value):
        return len(value) >= 20 and sum(map(str.isupper, value)) > len(value) / 4 and not value.isupper()
    return _has_digit(value) and (len(value) >= 16 or any(map(str.isalpha, value)))


def _is_setting(match: re.Match[str]) -> bool:
    """Whether a bare word is given as in a shell, a query string or YAML, where it cannot be a variable."""
    after = match.string[match.end() : match.end() + 1]
    name, start = _name(match)
    if match["sign"] == "=":
        return after not in (",", ")", "}") and (after != ";" or not name.islower())
    if match["sign"] is None:
        return after in ("", "\n") or match.string.startswith(" -", match.end())
    starts_line = _STATEMENT_START.search(match.string[max(0, start - 40) : start])
    return (
        match["sign"] == ": " and after in ("", "\n", "\r") and bool(starts_line) and match["bare"].islower()
    )


def _is_password(match: re.Match[str]) -> bool:
    value = match[match.lastindex or 0]
    name, _ = _name(match)
    if not _is_literal(match) or _HARMLESS_NAME.search(name) or _VARIABLE.fullmatch(value):
        return False
    if match["bare"] is None:
        return " " not in value or not _LABEL.search(value)
    if _WORD.fullmatch(value):
        return len(value) >= 4 and (_has_digit(value) or _is_setting(match))
    return not _CODE.fullmatch(value) or (
        match["sign"] == "=" and name.isupper() and "(" not in value and "[" not in value
    )


def _is_token(match: re.Match[str]) -> bool:
    name, _ = _name(match)
    exported = name.isupper() and match["sign"] == "=" and len(match[match.lastindex or 0]) >= 8
    return (exported or _is_random(match[match.lastindex or 0])) and _is_password(match)


def _is_credential(match: re.Match[str]) -> bool:
    return _is_literal(match) and (_is_random(match["value"]) or match["value"].endswith("="))


def _is_header(match: re.Match[str]) -> bool:
    return _is_literal(match) and not _VARIABLE.fullmatch(match["value"]) and not match["value"].istitle()


_SIGN = (
    r"""(?:\\?["'`]\]?|\*\*)?(?:: ?&?[A-Za-z]{3,9}(?= = ))?"""
    r"(?P<sign>[ \t]{0,20}(?::=|=>|=(?![=~])|:(?![:=-])(?:\*\*)?)[ \t]{0,20})"
)
_QUOTED = (
    r"""[bru]?"(?P<double>(?:[^"\\\n]|\\.){1,4096}+)"|[bru]?'(?P<single>[^'\n]{1,4096}+)'"""
    r"""|\\"(?P<escaped>[^"\\\n]{1,4096}+)\\"|`(?P<ticked>[^`\s]{1,512}+)`"""
)
# Punctuation ends a bare value only where it ends a word, or opens the next parameter.
_BARE = r"""(?:[^\s"'`\\,;&)}]|[,;&)}](?![\s"'`\\,;&)}\]]|$|[\w ]{1,30}=))"""


def _assignment(kind: str, cues: str, holds_secret: Callable[[re.Match[str]], bool]) -> Place:
    """`name = value` in any notation, or `--name value`, where the name ends in one of `cues`."""
    name = rf"(?i:(?:{'|'.join(cues.split())})(?:[_-]?(?:key|base|value|prod|dev|\d\d?)){{0,2}})"
    # A long value stops at the next such name, or a chain of them would be read again from each.
    bare = rf"(?P<bare>{_BARE}{{1,64}}+(?:(?!{name}[=:]){_BARE}){{0,4096}}+)"
    pattern = rf"(?P<flag>(?<=-))?(?P<name>{name})(?:{_SIGN}|(?(flag) (?!-)|(?!)))(?:{_QUOTED}|{bare})"
    return Place(kind, tuple(cues.split()), re.compile(pattern), holds_secret)


def _place(kind: str, cues: str, pattern: str, holds_secret: Callable[[re.Match[str]], bool]) -> Place:
    return Place(kind, tuple(cues.split("|")), re.compile(pattern), holds_secret)


_KEY_PURPOSES = "api access account app auth encryption license master private signing subscription"
_KEY_NAMES = " ".join(
    f"{word}{joint}key"
    for word in _KEY_PURPOSES.split()
    for joint in ("", "_", "-")
)  # fmt: skip
_CREDENTIAL = r"(?P<value>[\w.~+/|-]{8,}+=*+)(?![(\[])"

PLACES = (
    _place(
        "password", "://",
        r"""://[^\s/:"'<>\[]{0,256}+:(?!\d{1,5}[/?#,;)\]|]|[/\\])"""
        r"""(?P<value>[^\s@"'<>`]{1,512}+(?:@[^\s/@"'<>`,]{0,64}+(?=@)){0,4})@(?!sha256:)""",
        _is_literal,
    ),
    _place(
        "authorization", "authorization",
        rf"""(?i)authorization[\\"'\]]{{0,3}} ?[:=,] ?[\\"'`]{{0,2}}(?:bearer|basic|token|bot) {_CREDENTIAL}""",
        _is_header,
    ),
    _place("authorization", "bearer ", rf"(?i)bearer {_CREDENTIAL}", _is_credential),
    _place(
        "password", "curl ",
        r"""curl (?:(?!curl )[^\n]|(?<=\\)\n){0,300}?(?<= )"""
        r"""(?:-u|--user) ["']?[^\s:]{1,100}:(?P<value>[^\s"']{1,200})""",
        _is_literal,
    ),
    _place(
        "password", "mysql",
        r"""mysql[a-z]{0,5} (?:(?!mysql[a-z]{0,5} )[^\n|;&]){0,200}?(?<= )-p["']?(?P<value>[^\s"']{3,200})""",
        _is_literal,
    ),
    _place("password", "<password>", r"(?i)<password>(?P<value>[^<\n]{1,200})</", _is_literal),
    _assignment("password", "password passwd passphrase _pass _pwd", _is_password),
    _assignment("password", "pwd", _is_token),
    _assignment("secret", "secret", _is_password),
    _assignment("token", "token _auth credential", _is_token),
    _assignment("api-key", _KEY_NAMES, _is_token),
)  # fmt: skip
