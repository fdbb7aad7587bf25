"""Secrets that are known by where they stand: joined to a telling name, in a command, a header or an address.

The same places hold placeholders, references and code far more often, so each value is judged. To keep redaction
linear, every pattern reads a bounded stretch, forwards and back.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tallboy_daemon.text.secret_names import CUES, Expect, secret_name
from tallboy_daemon.text.secret_values import (
    is_expression,
    is_generated,
    is_identifier,
    is_literal,
    is_mixed,
    meets,
)

Found = Iterator[tuple[int, int, str]]
"""The start, end and kind of each secret."""


class Place(NamedTuple):
    """A pattern tried where one of its cues begins; `secrets` judges what it matched."""

    cues: tuple[str, ...]
    pattern: re.Pattern[str]
    secrets: Callable[[re.Match[str]], Found]


def _before(match: re.Match[str], length: int) -> str:
    return match.string[max(0, match.start() - length) : match.start()]


def _value(match: re.Match[str]) -> str:
    return match[match.lastindex or 0]


def _span(match: re.Match[str]) -> tuple[int, int]:
    return match.span(match.lastindex or 0)


# Punctuation ends a bare value only where it ends a word, or opens the next parameter or a tag.
_BARE = r"""(?:[^\s"'`\\,;&)}<]|[,;&)}](?![\s"'`\\,;&)}\]]|$|[\w -]{1,30}=)|<(?!/))"""
_NEXT_NAME = r"(?i:pass|pw|secret|securestring|token|key|auth|cred|psk|sess|sig|pin)[\w-]{0,40}+[=:>(]\S\S"
_VALUE = re.compile(
    r"""[bru@NL]?"(?P<double>(?:[^"\\\n]|\\.){1,4096}+)"|[bruN]?'(?P<single>[^'\n]{1,4096}+)'"""
    r"""|\\"(?P<escaped>[^"\\\n]{1,4096}+)\\"|`(?P<ticked>[^`\s]{1,512}+)`"""
    # A long value stops at the next name, or a chain of them would be read again from each.
    rf"|(?P<bare>{_BARE}{{1,64}}+(?:(?!{_NEXT_NAME}){_BARE}){{0,8192}}+)"
)

_QUOTE = r"""\\?["'`]"""
_GAP = r"(?:\s|\\[nt]){0,80}+"
_JOINTS = {
    # name: DB_PASSWORD, value: …   <key>Password</key><string>…   <item name="password">…
    "pair": rf"(?:{_QUOTE})?,?{_GAP}(?:{_QUOTE})?(?i:(?:parameter)?value)(?:{_QUOTE})? ?[:=] ?"
    rf"|</\w{{1,12}}>{_GAP}<(?:string|value)>|(?:{_QUOTE})?>(?=[^<>\n]{{1,4096}}+</)",
    "block": r": [>|][+-]?\r?\n[ \t]{1,40}",
    # auth=("user", …   Credential("user", …
    "second": rf"(?: ?[=:] ?)?[(\[]{_QUOTE}[^\"'\n]{{0,100}}+[\"'], ?(?={_QUOTE})",
    "sign": rf"(?:{_QUOTE}\]?|\*\*|\[\d{{0,4}}\])?(?::? ?&?[A-Za-z]{{3,9}}(?= = ))?"
    r"[ \t]{0,20}(?P<operator>[:?]?=(?![=~>])|=>|<-|:(?![:=-])(?:\*\*)?)[ \t]{0,20}",
    # setPassword("…   define("DB_PASSWORD", "…
    "argument": rf"(?:\(|{_QUOTE}, ?)(?={_QUOTE})",
    "space": rf"(?:{_QUOTE})?[ \t]{{1,20}}+(?:is:? |--?(?i:body|value|string) )?(?!-)",
}
_NAMED = (
    r"(?!(?i:author|passe[ds]|passing|keyw|keyb|tokens\W{1,4}\d))(?P<rest>[\w-]{1,48}+)(?:"
    + "|".join(f"(?P<{k}>{joint})" for k, joint in _JOINTS.items())
    + ")"
)
_NAME_START = re.compile(r"(?:[A-Za-z0-9_.-](?!\\)){0,48}+")
"""Matched backwards. The letter of an escape such as `\\n` is no part of the name."""
_STATEMENT_START = re.compile(r"(?:^|\n|\\n)[\s\d→+#-]*\Z")
_CODE_FOLLOWS = re.compile(r"[,;)}]| (?:[-+*/^?:] |[|&={}]|as |if |or )")
_LINE_ENDS = re.compile(r"[ \t]*(?:\r?\n|\\n|\Z)")
_NAMES_AN_ELEMENT = re.compile(r'(?:<(?:\w+:)?|\b(?:name|key)=")\Z')
_SETS = re.compile(r"(?:\b(?:ENV|setx?|setenv|define|login \S+) (?:-\w+ )?|\n[ \t]*|^)\Z")


def _named(match: re.Match[str]) -> Found:
    before = _before(match, 100)
    start = _NAME_START.match(before[::-1])
    before, name = before[: len(before) - (start.end() if start else 0)], start[0][::-1] if start else ""
    name += match["rest"]
    if name.lower() in ("key", "sig") or name.lower().endswith("signature"):
        name = _by_context(name, before)
    if name == "PASS" and match["operator"] != "=":  # A test's result.
        return
    if (match["pair"] or "") in (">", '">') and not _NAMES_AN_ELEMENT.search(before):
        return
    if not (named := secret_name(name)) or not (value := _VALUE.match(match.string, match.end())):
        return
    text, expect = _value(value), named.expect
    if expect is Expect.GENERATED and match["second"]:
        expect = Expect.MIXED
    exported = name.isupper() and match["sign"] == "=" and len(text) >= 8
    numeric = named.kind == "api-key" and text.isdigit() and len(text) >= 8
    trusted = (exported or numeric) and expect is Expect.GENERATED
    if not (trusted or meets(text, expect)) or not is_literal(text):
        return
    if match["sign"] or match["pair"] or match["block"]:
        given = value["bare"] is None or _is_data(match, value, name, before)
    elif match["space"]:
        given = _follows_its_name(value, name, before, expect)
    else:
        given = (
            name.rpartition(".")[2].startswith(("set", "with"))
            or is_generated(text)
            or (is_mixed(text) and _takes_one(name, text))
        )
    if given:
        yield *_span(value), named.kind


def _by_context(name: str, before: str) -> str:
    """A bare `key` or a signature is a credential in an address, or after a word that says so: `API key`."""
    if before.endswith(("?", "&", "&amp;")):
        return "api_key" if name.lower() == "key" else "url_token"
    spaced = re.search(r"(?i)\b(?:api|access|secret|private|licen[cs]e|encryption|master|signing) \Z", before)
    return spaced[0] + name if spaced else name


def _takes_one(name: str, text: str) -> bool:
    """`auth=("ci", …)` and `define("DB_PASSWORD", …)` are given a secret; `get_secret("db1")` is not."""
    return not re.match(r"(?:\w*\.)*(?:get|read|load|find|fetch|has|is)", name) and not is_identifier(text)


def _is_data(match: re.Match[str], value: re.Match[str], name: str, before: str) -> bool:
    """Whether an unquoted value is itself the secret, and not code that yields one."""
    text, sign = value["bare"], match["sign"]
    if sign is None or (sign == "=" and name.isupper()):
        return len(text) >= 4 and not (is_expression(text) and ("(" in text or "[" in text))
    if not text.removesuffix("!").replace("_", "").isalnum():
        return not is_expression(text) or (is_generated(text) and not re.search(r"[(\[<]|^\w{1,12}\.", text))
    if is_generated(text) or text.isdigit():
        return len(text) >= 4
    after = match.string[value.end() : value.end() + 4]
    if len(text) < 4 or is_identifier(text):
        return False
    if sign == "=":  # A shell, a query string or a connection string, unless it is a keyword argument.
        return after[:1] not in (",", ")", "}") and (after[:1] != ";" or not name.islower() or is_mixed(text))
    if _CODE_FOLLOWS.match(after):
        return False
    in_yaml = sign == ": " and text.islower() and _STATEMENT_START.search(before) and _LINE_ENDS.match(after)
    return any(map(str.isdigit, text)) or bool(in_yaml)


def _follows_its_name(value: re.Match[str], name: str, before: str, expect: Expect) -> bool:
    """A space joins a flag, an SQL keyword or a directive to its value. It also joins the words of a sentence."""
    text, bare = _value(value), value["bare"] is not None
    if bare and (is_identifier(text) or (is_expression(text) and not text.replace("_", "").isalnum())):
        return False
    last = _LINE_ENDS.match(value.string, value.end()) or value.string.startswith(" -", value.end())
    if name.startswith("-"):
        return not bare or is_mixed(text) or (len(text) >= 4 and bool(last))
    if is_generated(text):
        return "/" not in text or len(text) >= 20
    if expect is not Expect.ANY:
        return False
    if not bare:
        return value["ticked"] is None and (name.isupper() or is_mixed(text))
    sets = _SETS.search(before)
    return bool(last) and (is_mixed(text) or bool(sets and sets[0].strip()))


# Programs whose short flag takes a password. With any other, the value must look like one.
_PASSWORD_FLAGS = {
    "p": r"sshpass|mysql\w*|mariadb[\w-]*|mongo\w*|login|7za?|(?:un)?rar",
    "P": r"sqlcmd|bcp|isql|(?:un)?zip|mosquitto_\w+|ipmitool",
    "a": r"(?:redis|valkey)-\w+",
    "w": r"ldap\w+|add-\w+-password",
    "N": "ssh-keygen",
    "k": "openssl",
}
_PROGRAMS = {
    flag: re.compile(rf"(?<![\w-])(?:{names})(?:\.exe)? ") for flag, names in _PASSWORD_FLAGS.items()
}
_COMMAND_START = re.compile(r"(?<!\\)\n|\\n|[|;&] ")
_GIVES_A_USER = re.compile(r" (?:-[uUl]|--user(?:name)?)[ =]?\w")
_NOT_A_PASSWORD = re.compile(r"[\d.:]{1,5}$|[\d.]+:[\d:]+(?:/\w+)?$|-")
_ARGUMENT = r"""(?:"(?P<double>[^"\n]{3,200}+)"|'(?P<single>[^'\n]{3,200}+)'|(?P<bare>[^\s"'`\\]{3,200}+))"""


def _command(match: re.Match[str]) -> str:
    """The command so far."""
    return _COMMAND_START.split(_before(match, 200))[-1] + " "


def _flag(match: re.Match[str]) -> Found:
    text, flag = _value(match), match["flag"]
    if _NOT_A_PASSWORD.match(text) or not is_literal(text):
        return
    command = _command(match)
    program = _PROGRAMS[flag].search(command)
    if program and program[0].startswith(("mysql", "maria")):
        given = not match["gap"]  # After a space comes the database.
    elif program and not re.search(r" (?:ssh|scp|run) |(?<!\S)-p", command[program.end() - 1 :]):
        given = bool(match["gap"]) or program[0].startswith(("ssh", "7z", "rar", "unrar")) or is_mixed(text)
    elif flag in "pPwa" and not re.search(r"[/.:= ]", text):
        one_case = text.islower() or text.isupper()
        with_user = flag in "pP" and match["gap"] and _GIVES_A_USER.search(command) and "-" not in text
        given = (is_generated(text) and not one_case and "mkdir" not in command) or bool(
            with_user and is_mixed(text)
        )
    else:
        given = False
    if given:
        yield *_span(match), "password"


def _user_and_password(match: re.Match[str]) -> Found:
    text = match["value"]
    if is_literal(text) and (
        re.search(r"\b(?:curl|https?|smbclient|lftp) ", _command(match)) or is_generated(text)
    ):
        yield *match.span("value"), "password"


def _cookies(match: re.Match[str]) -> Found:
    for pair in re.finditer(r"([\w.-]{1,100}+)=([^;\s]+)", match["cookies"]):
        session = re.search(r"(?i)sess|sid|auth|token", pair[1])
        if is_literal(pair[2]) and meets(pair[2], Expect.MIXED if session else Expect.LONG):
            yield match.start("cookies") + pair.start(2), match.start("cookies") + pair.end(2), "cookie"


def _before_a_host(match: re.Match[str]) -> Found:
    """`user:password@host` without a scheme, as drivers take it."""
    login = re.search(r"""(?<![\w.:/[-])(?!mailto)[\w.-]++[:/]([^\s/:"'`]++)\Z""", _before(match, 120))
    if login and is_literal(login[1]) and (match["socket"] or is_generated(login[1])):
        yield match.start() - len(login[1]), match.start(), "password"


def _when(kind: str, holds: Callable[[str], object] = bool) -> Callable[[re.Match[str]], Found]:
    """The pattern's last group, if it is a literal that `holds`."""

    def secrets(match: re.Match[str]) -> Found:
        if is_literal(_value(match)) and holds(_value(match)):
            yield *_span(match), kind

    return secrets


def _place(cues: str, pattern: str, secrets: Callable[[re.Match[str]], Found]) -> Place:
    return Place(tuple(cues.split("|")), re.compile(pattern), secrets)


def _is_encoded(value: str) -> bool:
    return is_generated(value) or value.endswith("=")


_CREDENTIAL = r"(?P<value>[\w.~+/|%-]{8,}+(?::[\w+/-]{8,200}+)?=*+)(?![(\[])"
_HEADER = r"""[\\"'\]]{0,3} ?[:=,] ?[\\"'`]{0,2}"""

# Where two places hold the same text, the earlier names it.
PLACES = (
    _place(
        "://",
        r"""://[^\s/:"'<>\[]{0,256}+:(?!\d{1,5}[/?#,;)\]|]|[/\\])"""
        r"""(?P<value>[^\s@"'<>`]{1,512}+(?:@[^\s/@"'<>`,]{0,64}+(?=@)){0,4})@(?!sha256:)""",
        _when("password"),
    ),
    _place("://", r"://(?P<value>[\w~+%=-]{16,512}+)(?::[\w-]{0,20})?@", _when("token", is_generated)),
    _place("@", r"(?<=\S)@(?:(?P<socket>tcp\(|unix\()|(?!sha256)(?://)?[A-Za-z][\w.-]{0,80}+[:/])", _before_a_host),
    _place(
        "authorization",
        rf"(?i)authorization{_HEADER}(?:bearer|basic|token|bot) {_CREDENTIAL}",
        _when("authorization", lambda value: not value.istitle()),
    ),
    _place(
        "authorization",
        rf"(?i)authorization{_HEADER}(?:[\w-]{{2,20}}+ (?:\w{{1,12}}=\"?(?=\w))?)?{_CREDENTIAL}",
        _when("authorization", _is_encoded),
    ),
    _place("bearer ", rf"(?i)bearer {_CREDENTIAL}", _when("authorization", _is_encoded)),
    _place(
        "cookie| -b ",
        rf"""(?:(?i:cookie)(?:{_HEADER}| ["']?)| -b ["']?)"""
        r"""(?P<cookies>(?:(?!(?i:cookie)[:=, ]| -b )[^\n"'\\]){1,8192}+)""",
        _cookies,
    ),
    _place(
        " -u| -a |-user|-auth",
        r"""(?: -[uUa] ?|-(?:user|auth)[ =])["']?[\w.@\\-]{0,100}+[:%,](?![/\\])(?P<value>[^\s"'`]{1,200}+)""",
        _user_and_password,
    ),
    _place(
        "|".join({f" -{flag.lower()}": "" for flag in _PASSWORD_FLAGS}),
        rf" -(?P<flag>[{''.join(_PASSWORD_FLAGS)}])(?P<gap>[ =])?{_ARGUMENT}",
        _flag,
    ),
    _place(
        "echo |printf ",
        r"""(?:echo|printf) (?:-n )?["']?(?:\w{1,32}:)?(?P<value>[^\s"'|]{3,200}+)["']? ?\|"""
        r"[^\n|]{0,120}?(?:sudo -S|passwd|-stdin|with-token)",
        _when("password"),
    ),
    _place("sqlplus |sqlldr |expdp |impdp |:thin:|:oci:",
           r"""(?:\w{5,7} (?:-\w{1,8} )?|:\w{3,4}:)["']?\w{1,40}+/(?P<value>[^\s@/"']{3,200}+)(?:@|\s|\Z)""",
           _when("password")),
    # A line of .pgpass.
    _place(":5432:", r":5432:[\w*-]{1,64}+:[\w*.@-]{1,64}+:(?P<value>[^\s:]{3,200}+)", _when("password")),
    _place("htpasswd ", r"htpasswd -\w{0,5}b\w{0,5} (?:\S{1,200}+ ){1,2}" + _ARGUMENT, _when("password")),
    # A subcommand that takes a user and then a password, or a token alone.
    _place("net user |add_user |add-user |change_password |authenticate_user ",
           r"""(?i:net user|\w{3,12}[_-]\w{4,8}) ["']?\w[\w.@\\-]{0,99}+["']? (?![-/*])""" + _ARGUMENT,
           _when("password", is_mixed)),
    _place(" login ",
           r""" login (?:-[\w-]{1,20}+=\S{1,80}+ ){0,3}["']?(?P<value>(?:[a-z]{1,3}\.)?\w{12,200}+)(?![./:@=(-])""",
           _when("token", is_generated)),
    _place("identified ", r"(?i)identified (?:with \w{1,40} )?by " + _ARGUMENT.replace("`", "`;"),
           _when("password", is_mixed)),
    _place("identified ", r"(?i)identified (?:with \w{1,40} )?by '(?P<value>[^'\n]{1,200}+)'", _when("password")),
    _place("login(", r"""(?i)login\([^,()\n]{1,100}+, ?["'](?P<value>[^"'\n]{1,200}+)["']\)""",
           _when("password", is_mixed)),
    Place(CUES, re.compile(_NAMED), _named),
)  # fmt: skip
