"""The lines by which an error is known again, whatever its paths, numbers, times, ids and colours.

The store keeps hashes of these signatures, so changing them takes a migration that derives the steps again.
"""

import re

from msgspec import Struct

from tallboy import normal

MOST = 24
"""Lines of one output."""
MAX_READ = 20_000
"""Characters, at each end of an output."""
MAX_LINE = 400
PLAIN_LINES = 3
"""At each end of a failure that has no line like an error's, as in a language other than English."""
GENERAL_WORDS = 4
"""A line that says less once its names are gone could be about anything."""

_LEVEL = r"(?:error|fatal|panic|fail(?:ed|ure)?|exception|critical|err!)"
_MARKED = re.compile(
    rf"(?<![\w./-])(?:[\w.]*(?:Error|Exception)(?: \[\w+\])?:|(?i:{_LEVEL})(?:\[\w+\]| [A-Z]+\d+)?:(?!:)"
    r"|FAIL(?:ED)?\b|ERROR\b|ERR!)|^(?:E  |[×✗✘✖❌⨯●]|\(fail\)|not ok\b|(?:npm )?error (?=[A-Z]|code\b))"
)
_LOCATED = re.compile(r"\.\w+(?::\d+(?::\d+)?:|:\d+:\d+|\(\d+,\d+\):) +\S|^\d+:\d+ +(?:error|warning) ")
_WITH_COLUMN = re.compile(r"\.\w+(?::\d+:\d+|\(\d+,\d+\)):? +\S")
_SIGNS = ("rror", "FAIL", "ERR", "atal:", "panic:", "xception:", "(fail)", "sh:", ".go:", "✗", "✖", "×")
"""A quick look for these spares most outputs any pattern."""
_SUMMARY = re.compile(r"^FAIL\b|\b[1-9]\d* (?:fail(?:ed|ing|ures?)?|errors?)\b", re.MULTILINE)
_STOCK = re.compile(
    r"\b\d+ (?:passed|failed)\b|could not compile|\b(?:for more|see above|log of this run)\b|^(?:hint|help|note):",
    re.IGNORECASE,
)
_SUMS_UP = re.compile(
    r"(?<!: )\b(?:errors|warnings|failures|problems)\b|\bexit(?:ed)? (?:with|code|status)|\*\*\*"
    r"|\b(?:task|script|command|build|job|target|hook|process)\b.* failed\b",
    re.IGNORECASE,
)
_OF_SHELL = re.compile(r"(?:\S*/)?(?:-?\w{0,2}sh|\(eval\)):(?: ?(?:line )?\d+:)? ")
_TROUBLE = re.compile(
    r"\b(?:errors?|fail(?:ed|s|ure|ing)?|fatal|panic\w*|exception|cannot|can't|could ?n[o']t|unable|denied|refused"
    r"|rejected|invalid|illegal|unknown|unexpected|undefined|unrecogni[sz]ed|unsupported|unresolved|missing|expected"
    r"|no such|not (?:found|\w+ed|a|an)|(?:does|did|is)(?: not|n't)|already|timed out|conflict|must|fault|killed)\b"
    r"|^! ",
    re.IGNORECASE,
)
_NO_MESSAGE = re.compile(
    r"\"\"\"|// |[>+-]? *\d[\d ]*[│|]|[│|>$#+✓✔?]|\d+[\t→]|(?:ok|PASS(?:ED)?|RUN|\(pass\)|--- (?:PASS|SKIP)|===)(?!\w)"
    r"|(?:at|from) \S+(?: \(.*\)| \S+:\d+)?$|File \"|Traceback |(?:raise|throw|return|if|except|catch|assert)\b"
    r"|.*(?:[{;]|\bPASSED\b.*|\((?:none|empty)\))$|</?\w+>$"
    r"|(?:Command|Chunk ID|Wall time|Original token count|Total output lines|Output|Directory|Process Group PGID):"
)
"""Quoted source, frames of a stack, what passed, and the header that an agent puts on a result."""
_VARIABLE = re.compile(
    r"(?<![^\s'\"`(=\[<])[^\s'\"`(=\[<:/\\]*(?::(?=[/\\]))?[/\\][^\s'\"`)\]>:,]*"  # A path or an address
    r"|(?<![\w.-])[\w.-]+\.[A-Za-z]\w{0,4}(?=:\d|\(\d)"  # A file before its line
    r"|\b(?:[0-9a-fA-F]{4,}-){2,}\w+|(?<!\w)(?![A-Z]{1,4}\d{3,5}\b)(?:\d|(?=[a-fA-F]*\d)[0-9a-fA-F]{6}|[a-z]+\d{4})\w*"
)
_STATUS = re.compile(
    r"(?i:\b(?:status(?: code)?|http(?:/[\d.]+)?|errno|returned error|response))\W{1,3}(\d{1,3})\b(?!\.\d)"
)
_QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*[`']|‘[^’]*’)""")
_QUALIFIER = re.compile(r"(?<![\w.:\\])(?:\w+(?:\.|::))+(?=[A-Z]\w*:(?!:))")
_WORD = re.compile(r"\w+")
_EMPTY = frozenset(
    """a an and are at be by for in is it of on some the this to was were while with e err error errors fail failed
    failing fails failure failures fatal panic exception warning warnings exit exited status code command process script
    test tests suite suites file files found run running check checks build passed pass skipped total problem problems
    ms s non zero returned finished completed due previous aborting see above make npm
    jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun am pm utc""".split()  # noqa: SIM905
)
"""Words with which any tool says that something failed, or when. They do not say what."""


class Line(Struct, gc=False):
    text: str
    signature: str
    words: int
    """How many of its words say what went wrong."""
    is_marked: bool
    """It has the form of an error, not only the words of one."""
    is_summary: bool
    """It only says that something went wrong, or gives advice."""
    likes: tuple[str, ...]
    """Signatures that errors of its kind share: without quoted names, and its last clause alone."""
    clause: str
    """By which a person may ask for it."""
    others: tuple[str, ...] = ()
    """Further signatures that it stands for, if it is only part of a line."""

    @property
    def same(self) -> tuple[str, ...]:
        return self.signature, *self.others


def read(output: str, *, failed: bool = True) -> list[Line]:
    """In their order. An output that is not known to be a failure's has none, unless one is marked."""
    text = normal.without_codes(ends(output))
    if not failed and not _has_error(text):
        return []
    stripped = (_bare(line) for line in text.splitlines())
    messages = [line for line in dict.fromkeys(stripped) if line and not _NO_MESSAGE.match(line)]
    marked = {line for line in messages if _is_marked(line)}
    lines = _distinct([line for line in messages if line in marked or _TROUBLE.search(line)], marked)
    if not lines and failed:
        plain = _distinct(messages[: 4 * PLAIN_LINES] + messages[-4 * PLAIN_LINES :], marked)
        lines = plain[:PLAIN_LINES] + plain[PLAIN_LINES:][-PLAIN_LINES:]
    if len(lines) > MOST:
        outermost = sorted(
            range(len(lines)), key=lambda n: min(n, len(lines) - 1 - n) + MOST * (not lines[n].is_marked)
        )
        lines = [lines[n] for n in sorted(outermost[:MOST])]
    return lines


def telling(output: str) -> list[str]:
    """The lines of a failure that say what went wrong, verbatim, the most telling first."""
    return [line.text for line in by_promise(read(output))]


def signatures(output: str, *, failed: bool) -> list[str]:
    """All by which it may be found, the most telling first."""
    lines = read(output, failed=failed)
    leads = [line for line in lines if line.words > 1 and not line.is_summary][:1]
    lines = by_promise(lines)
    leads += lines[:1]
    others = (each for line in lines for each in (*line.likes, line.clause))
    leading = map(as_leading, leads)
    return list(dict.fromkeys([*(line.signature for line in lines), *others, *leading]))


def as_leading(line: Line) -> str:
    """Its signature as the line with which an error begins. A tool's stock phrases never are."""
    return f"first: {line.signature}"


def is_part(part: Line, whole: Line) -> bool:
    """Whether it is cut from the other between words. A name is never cut: `react` is not `react-dom`."""
    cut, uncut = (_QUALIFIER.sub("", _message(each.text)) for each in (part, whole))
    at = _spaced(uncut).find(_spaced(cut).rstrip() if breaks_off(part) else _spaced(cut))
    # A few words may stand anywhere by chance.
    is_placed = at == 0 or (at > 0 and part.words >= GENERAL_WORDS)
    return is_placed and set(_QUOTED.findall(cut)) <= set(_QUOTED.findall(uncut))


def breaks_off(line: Line) -> bool:
    """Then its last word may not be whole."""
    return line.text.endswith(("…", "..."))


def _spaced(message: str) -> str:
    words = ("-".join(_words(each)) for each in message.split())
    return f" {' '.join(filter(None, words))} "


def shows_failure(output: str) -> bool:
    """For a command whose exit status is unknown, or is that of a filter, as in `make | tail`."""
    text = normal.without_codes(ends(output))
    return _has_error(text) or counts_failures(text)


def opens_like_error(line: str) -> bool:
    """Unlike a sentence that quotes one."""
    return _is_marked(" ".join(line[:MAX_LINE].split()[:4]))


def counts_failures(output: str) -> bool:
    """Whether it ends in a summary such as `2 failed`."""
    return _SUMMARY.search(normal.without_codes(output[-MAX_LINE:])) is not None


def ends(output: str) -> str:
    """All that is read of it."""
    return output if len(output) <= 2 * MAX_READ + 1 else f"{output[:MAX_READ]}\n{output[-MAX_READ:]}"


def _has_error(text: str) -> bool:
    """A place without a column does not count, since a test that passes may log so."""
    signs = [sign for sign in _SIGNS if sign in text]
    lines = (_bare(line) for line in text.splitlines() if any(sign in line for sign in signs))
    return bool(signs) and any(
        (_MARKED.search(line) or _OF_SHELL.match(line) or _WITH_COLUMN.search(line))
        and not _NO_MESSAGE.match(line)
        for line in lines
    )


def _bare(line: str) -> str:
    """Gemini CLI and its relatives put a label before the first line."""
    return line.strip()[:MAX_LINE].removeprefix("Output: ").removeprefix("Stdout: ").removeprefix("Stderr: ")


def _is_marked(line: str) -> bool:
    return bool(_MARKED.search(line) or _LOCATED.search(line) or _OF_SHELL.match(line))


def by_promise(lines: list[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: (line.is_summary, line.words < 2, not line.is_marked))


def _distinct(texts: list[str], marked: set[str]) -> list[Line]:
    lines: dict[str, Line] = {}
    for text in texts[: 20 * MOST]:
        message = _message(text)
        if words := _words(message):
            signature = " ".join(words)
            general, clause = _words(_QUOTED.sub(" ", message)), _words(message.rpartition(": ")[2])
            likes = {" ".join(each) for each in (general, clause) if len(each) >= GENERAL_WORDS} - {signature}
            is_summary = bool(_STOCK.search(text) or (len(words) <= GENERAL_WORDS and _SUMS_UP.search(text)))
            asked = " ".join(clause) if len(clause) > 1 else signature
            line = Line(
                text, signature, len(set(words)), text in marked, is_summary, tuple(sorted(likes)), asked
            )
            lines.setdefault(signature, line)
    return list(lines.values())


def _message(line: str) -> str:
    """Without what varies, or what a logger, a shell or a person put before it."""
    if shell := _OF_SHELL.match(line):
        line = line[shell.end() :]
        line = re.sub(r"(command not found): (\S+)", r"\2: \1", line)
    elif (mark := _MARKED.search(line)) and ": " not in line[: mark.start()] and _words(line[mark.end() :]):
        line = line[mark.start() :]
    return _VARIABLE.sub(
        " ", _STATUS.sub(lambda found: found[0] if "exit" in line else f" status_{found[1]} ", line)
    )


def _words(message: str) -> list[str]:
    return [
        word
        for word in _WORD.findall(message.lower().replace("not found", "not_found"))
        if word not in _EMPTY and word.strip("_")
    ]
