"""How a step is listed, and what is told of it: a command's output, a failure's fix, a file's sessions."""

from textual.content import Content

from tallboy import AsyncClient
from tallboy.display import beginning, ending, shorten
from tallboy.methods.fixing import PastFix
from tallboy.records import Step
from tallboy.times import full_time
from tallboy.wording import count, short_path
from tallboy_tui.core.text import Part, dotted, fine_print, lines, muted, short_time, styled
from tallboy_tui.widgets.rows import Row

LINE, COMMAND = 300, 1000
LABEL, NARROWEST = 7, 20
CHANGED_LINES = 6
OUTPUT_LINES = 60
MAX_ERROR = 100_000


def _ending(step: Step) -> tuple[str, str, str]:
    """Its sign, words and style."""
    if step.failed:
        return "✕", f"exit {step.exit_code}" if step.exit_code else "failed", "$error"
    if step.stopped:
        return "‖", "stopped", "$warning"
    return ("·", "end unknown", "$muted") if step.failed is None else ("✓", "passed", "$success")


def command_row(step: Step) -> Row:
    sign, words, style = _ending(step)
    return Row(
        lambda width: styled(shorten(step.command or step.tool, width)),
        icon=styled((sign, style)),
        label=muted(step.wing),
        detail=fine_print(step.wing, step.agent, words),
        aside=muted(short_time(step.time)),
    )


def file_row(step: Step) -> Row:
    return Row(
        lambda width: styled(ending(short_path(step.paths[0]), width)),
        icon=muted("±"),
        label=muted(step.wing),
        detail=fine_print(step.wing, step.agent),
        aside=muted(short_time(step.time)),
    )


def title(step: Step) -> Content:
    _, words, style = _ending(step)
    return dotted((words, style) if step.command else None, step.wing, step.agent, full_time(step.time))


async def _output(client: AsyncClient, step: Step) -> str:
    if step.result is None:
        return ""
    page = await client.transcript(session=step.session, at=step.result, limit=1)
    return page.items[0].text.strip("\n") if page.items else ""


def _with_output(step: Step, output: str) -> Content:
    """The end of the output, where a command says how it went."""
    rows = output.expandtabs(4).splitlines()
    earlier = [muted(f"… {count(len(rows) - OUTPUT_LINES, 'earlier line')}")] * (len(rows) > OUTPUT_LINES)
    shown = [row if len(row) <= LINE else shorten(row, LINE) for row in rows[-OUTPUT_LINES:]]
    return lines((f"$ {beginning(step.command or step.tool, COMMAND)}", "bold"), *earlier, *shown)


async def of_command(client: AsyncClient, step: Step) -> Content:
    return _with_output(step, await _output(client, step))


async def of_failure(client: AsyncClient, step: Step, width: int) -> Content:
    """What mended it in its own session or, failing that, the same error elsewhere; then its output."""
    output = await _output(client, step)
    told: list[Part] = [muted("No fix is recorded for this.")]
    if error := output[-MAX_ERROR:].strip():
        own = (
            await client.fix(error=error, session=step.session, since=step.time.isoformat(), limit=50)
        ).fixes
        fix = min(own, key=lambda each: each.time, default=None)
        if not (fix and fix.passed):
            fix = next((each for each in (await client.fix(error=error, limit=1)).fixes if each.passed), fix)
        if fix:
            told = _told(fix, step, width)
    return lines(*told, "", _with_output(step, output))


def _told(fix: PastFix, step: Step, width: int) -> list[Part]:
    def row(label: str, text: str, style: str = "") -> Content:
        return _labelled(label, styled((shorten(text, LINE), style)), width)

    error = row("error", fix.error)
    if not fix.passed:
        return [("Not seen to pass again", "bold $error"), error]
    here = fix.session == step.session and fix.time >= step.time
    heading = "Mended" if here else f"The same error was mended in {fix.failed.wing}, {full_time(fix.time)}"
    told: list[Part] = [(heading, "bold $success"), error]
    changes = {change.step: change.lines for change in fix.changes}
    for each in fix.between:
        did = each.command or ", ".join(map(short_path, each.paths))
        told.append(row("ran" if each.command else "edited", did, "$primary"))
        for line in changes.get(each.id, [])[:CHANGED_LINES]:
            told.append(row("", line, "$success" if line.startswith("+") else "$error"))
    if fix.omitted:
        told.append(row("", f"and {count(fix.omitted, 'other step')}", "$muted"))
    told.append(row("passed", fix.passed.command or "", "$success"))
    told += [row("with", argument) for argument in fix.passed_with]
    return [*told, _labelled("said", styled(fix.said), width)] if fix.said else told


def _labelled(label: str, text: Content, width: int) -> Content:
    """Wrapped here, so that the text stays clear of the labels."""
    rows = text.wrap(max(width - LABEL, NARROWEST))
    return lines(*(muted(("" if number else label).ljust(LABEL)) + row for number, row in enumerate(rows)))


async def of_file(client: AsyncClient, step: Step) -> Content:
    told: list[Part] = [(short_path(step.paths[0]), "bold")]
    for origin in (await client.blame(path=step.paths[0], wing=step.wing)).sessions:
        commits = " ".join(hash[:7] for hash in origin.commits[-3:])
        told.append(fine_print(full_time(origin.time), origin.agent, origin.branch, commits))
        told += [shorten(origin.request or "(no prompt is recorded)", LINE), ""]
    return lines(*told)
