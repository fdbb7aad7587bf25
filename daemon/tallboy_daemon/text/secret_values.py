"""What a secret's value looks like, as against a placeholder, a reference or a piece of code."""

import re

from tallboy_daemon.text.secret_names import Expect, words

_PLACEHOLDER = re.compile(
    r"""\$[{(]|\$[A-Za-z_]+$|\$(?-i:[A-Z_][A-Z0-9_]*)\b|\$\d$|\$env:|[#%]?\{.*\}|\{\{|%\(?\w+[%)]|%[svq]$|<.*>|<[a-z_-]+$
    |\[(?:redacted|forgotten|[a-z _-]+\]$)|\W*$|\\+[nrt]$|(?:env|op|vault|file|https?|arn):|[~.]{1,2}/|/[a-z]+/|[a-z]:\\
    |.{0,24}?(?:\.\.\.|…|\*\*\*|xxxx|redacted|placeholder|(?<![a-z])your(?![a-z])|[_-]here$)
    |(?:(?:my|the|some|a|new|old|test|fake|dummy|example|sample|api|access|client|secret)[_ -]?){0,3}
     (?:pass(?:word|wd|phrase)?|pwd|pw|secret|token|key|value|test|example|dummy)$
    |(?:true|false|null|nil|none|undefined|yes|no|on|off|str|string|text|bytes|int|number|bool|boolean|any|unknown
     |object|required|optional|empty|unset|hidden|inherit|include|omit|write|read|todo|stdin)$
    |(?:[iuf]|u?int|float|bytes|utf-?|sha-?|base|oauth)\d{1,3}$
    |(?-i:[a-z_]{3,}+(?:[:=]\w++)?(?:[|,][a-z_]{3,}+(?:[:=]\w++)?)++)$|[~^v]?\d{1,3}\.\d{1,3}\.\d{1,3}$
    |[\w./-]{1,200}\.(?:pem|key|crt|pub|p12|jks|json|txt|ya?ml|toml|env|[jt]sx?|py|go|rs|md)$""",
    re.IGNORECASE | re.VERBOSE,
)
_VARIABLE = re.compile(r"[A-Z]+(?:_[A-Z]+)+|[a-z]+(?:_[a-z]+)*_(?:password|secret|token|key)")
_EXPRESSION = re.compile(
    r"[&*!@:$~(\[{]*[A-Za-z_]\w*(?:(?:[?!&]?\.|::|->)[A-Za-z_]\w*)*(?:[(\[<].*|[?!*&]?|\+\+|--|[])>]+)"
    r"|[(\[{/].*|-?[\d.]{1,3}"
)
_SENTENCE = re.compile(r"(?i)\b(?:pass(?:word|phrase)|secret|token|key)s?\b|^[ ,+)]|[ (+]$")
_CAMEL_CASE = re.compile(r"[A-Za-z]+\d+(?:[A-Z][a-z]{2,})+")
_PRONOUNCEABLE = re.compile(r"(?=.*[aeiouy])(?!.*[^aeiouy]{4})[a-z]{3,}")
_PARTS = re.compile(r"[A-Za-z0-9]+")
_HEX = re.compile(r"(?i)[0-9a-f-]{16,}")
_JUDGED = 128
"""How much of a value decides whether it was generated."""


def is_literal(value: str) -> bool:
    """Whether it is a value at all: not a placeholder, a reference, a type, a file or a sentence about one."""
    if _PLACEHOLDER.match(value) or _VARIABLE.fullmatch(value):
        return False
    return " " not in value or not _SENTENCE.search(value)


def is_expression(value: str) -> bool:
    return _EXPRESSION.fullmatch(value) is not None


def is_identifier(value: str) -> bool:
    """Whether a word with a digit is a type or a variable, such as `Argon2Hash` or `password2`."""
    return bool(
        _CAMEL_CASE.fullmatch(value) or re.fullmatch(r"(?i)\w*(?:password|secret|token|key)_?\d", value)
    )


def is_mixed(value: str) -> bool:
    return len(value) >= 6 and " " not in value and _has_digit(value) and any(map(str.isalpha, value))


def is_generated(value: str) -> bool:
    """Names are made of words, with a number or two. A generated value breaks into scraps."""
    value = value[:_JUDGED]
    if len(value) < 8 or " " in value or not value.isascii():
        return False
    if _HEX.fullmatch(value):
        return True
    if not is_mixed(value) and (len(value) < 20 or value.islower() or value.isupper()):
        return False
    parts = _PARTS.findall(value)
    segments = words(value)
    if not _has_digit(value) and len(value) > 4 * len(segments):
        return False
    if _CAMEL_CASE.fullmatch(value) and len(value) >= 3 * len(segments):
        return False
    letters = sum(len(word) for word in segments if word.isalpha())
    spoken = sum(len(word) for word in segments if _PRONOUNCEABLE.fullmatch(word))
    capitals, numbers = sum(map(str.isupper, value)), sum(map(str.isdigit, segments))
    return len(segments) - len(parts) >= 3 and (
        spoken < (0.8 if numbers - len(parts) >= 2 else 0.6) * letters
        or sum(map(len, segments)) < 2.6 * len(segments)
        or (0.3 * letters < capitals < 0.8 * letters and re.search("[A-Z]{2}", value) is not None)
    )


def meets(value: str, expect: Expect) -> bool:
    match expect:
        case Expect.ANY:
            return True
        case Expect.MIXED:
            return is_mixed(value) or is_generated(value)
        case Expect.GENERATED:
            return is_generated(value) or (is_mixed(value) and len(value) >= 8 and _ends_in_a_number(value))
        case Expect.LONG:
            return len(value) >= 16 and is_generated(value)
        case Expect.DIGITS:
            return value.isdigit() and 4 <= len(value) <= 8


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def _ends_in_a_number(value: str) -> bool:
    """As a token that someone made up does: `letmein2024`."""
    return value[-3:].isdigit()
