"""Fixes and commands as framed text for a model."""

from tallboy import framing
from tallboy.display import beginning, shorten
from tallboy.framing import Quote, Section
from tallboy.methods.fixing import KnownCommand, PastFix
from tallboy.wording import count

MET_BEFORE = "this error was met before"
FIX_CHARACTERS = 2200
BRIEF_CHARACTERS = 900
"""For a fix that nobody asked for."""
COMMAND_WIDTH, LINE_WIDTH = 200, 140


def of_fixes(fixes: list[PastFix]) -> str:
    most = framing.MAX_CHARACTERS // (FIX_CHARACTERS + 150)
    quotes = [quote(fix, FIX_CHARACTERS) for fix in fixes[:most]]
    return framing.frame([Section(MET_BEFORE, quotes)]) if quotes else ""


def of_commands(commands: list[KnownCommand]) -> str:
    quotes = [
        Quote(
            (
                count(each.runs, "run"),
                f"{each.failures} failed",
                f"last {each.last.astimezone().date()}",
                *framing.by(each.author),
            ),
            each.command,
        )
        for each in commands[:20]
    ]
    return framing.frame([Section("commands that were run before", quotes)]) if quotes else ""


def quote(fix: PastFix, room: int) -> Quote:
    """What was run comes first, and the agent's account and the changed lines share what is left."""
    facts = (
        fix.failed.id,
        fix.time.astimezone().date().isoformat(),
        *framing.by(fix.failed.author),
        f"{fix.failed.agent or ''} session {shorten(fix.session, 60)}".lstrip(),
        "mended" if fix.passed else "not seen to pass again",
    )
    head = [f"failed: {shorten(fix.failed.command or '', 80)}", f"with: {shorten(fix.error, 120)}"]
    foot = [_passed(fix)] if fix.passed else []
    room -= _size([*head, *foot])
    said = (fix.said or "").strip()
    done = _done(fix, room - min(len(said), room // 2))
    said = beginning(said.replace("\n\n", "\n"), room - _size(done))
    return Quote(facts, "\n".join([*head, *([f"said: {said}"] if said else []), *done, *foot]))


def _passed(fix: PastFix) -> str:
    command = fix.passed.command if fix.passed else None
    shown = "the same command" if command == fix.failed.command else shorten(command or "", COMMAND_WIDTH)
    return ", with ".join([f"passed: {shown}", *fix.passed_with[:2]])


def _done(fix: PastFix, room: int) -> list[str]:
    """A line for each step that there is room for, and under each edit as many changed lines, the added first."""
    changes = {change.step: change.lines for change in fix.changes}
    entries: dict[str, list[str]] = {}
    for step in fix.between:
        names = ", ".join("/".join(path.replace("\\", "/").split("/")[-2:]) for path in step.paths)
        title = shorten(f"ran: {step.command}" if step.command else f"edited: {names}", COMMAND_WIDTH)
        if title not in entries and _size([*entries, title]) > room * (0.5 if any(entries.values()) else 1):
            continue
        entries.setdefault(title, []).extend(shorten(line, LINE_WIDTH) for line in changes.get(step.id, ()))
    room -= _size(list(entries))
    kept = set()
    wanted = (line for lines in entries.values() for line in lines if any(map(str.isalnum, line)))
    for line in sorted(dict.fromkeys(wanted), key=lambda line: line[0] != "+"):
        if (room := room - len(line) - 1) < 0:
            break
        kept.add(line)
    return [
        each
        for title, lines in entries.items()
        for each in (title, *dict.fromkeys(x for x in lines if x in kept))
    ]


def _size(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)
