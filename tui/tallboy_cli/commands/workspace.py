"""The command that seeds memories from an agent's Markdown files."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from tallboy.errors import InvalidParams
from tallboy.wording import count, short_path
from tallboy_cli.api import Api, api_command, working_directory
from tallboy_cli.console import options
from tallboy_cli.console.terminal import note, paint, say, say_json

if TYPE_CHECKING:
    from tallboy_agents.workspace.finding import Found
    from tallboy_agents.workspace.indexing import Outcome


@api_command("index-workspace")
@click.argument("paths", nargs=-1, type=options.Path())
@options.wing("The wing. The default is the workspace's, which for OpenClaw's is openclaw.")
@options.flag("--stub", "Then back each file up and replace it with a short pointer.")
@options.flag("--restore", "Undo --stub, keeping any notes added since.")
def index_workspace(api: Api, paths: tuple[str, ...], wing: str | None, stub: bool, restore: bool) -> None:
    """Store the sections of MEMORY.md, CLAUDE.md, AGENTS.md and the like as memories.

    PATHS are workspaces or single files; the default is the working directory. Run it again after editing
    them: changed sections are updated, and removed ones archived. Only --stub and --restore change a file.
    """
    from tallboy_agents.workspace.finding import find
    from tallboy_agents.workspace.indexing import Outcome

    if stub and restore:
        raise click.UsageError("Give --stub or --restore, not both.")
    outcomes = []
    for found in find(paths or [working_directory()]):
        if found.leads_outside:
            note(f"Skipped a link that leads out of the workspace. To index {found.path}, name it.")
            continue
        try:
            outcome = _restore(found) if restore else _index(api, found, wing, stub)
        except (InvalidParams, OSError) as error:
            outcome = Outcome(str(found.path), error=_explain(error, found))
            note(outcome.error or "", "red")
        else:
            if not api.as_json:
                say(paint(f"{short_path(outcome.path)}: {_describe(outcome, restore)}"))
        outcomes.append(outcome)
    if api.as_json:
        say_json({"files": [asdict(outcome) for outcome in outcomes]})
    if failed := sum(bool(outcome.error) for outcome in outcomes):
        raise InvalidParams(f"{count(failed, 'file')} failed, as said above.")


def _index(api: Api, found: "Found", wing: str | None, stub: bool) -> "Outcome":
    from tallboy_agents.workspace.indexing import index
    from tallboy_agents.workspace.stubs import NotesFile

    file = NotesFile(found.path)
    outcome = index(api.call, found, file, wing)
    outcome.stubbed = file.is_stubbed
    if stub and found.may_stub and file.text.strip():
        file.stub()
        outcome.stubbed = True
    elif file.has_diverged:
        note(
            f"{short_path(outcome.path)} was overwritten after --stub, so its earlier memories are all kept."
        )
    return outcome


def _restore(found: "Found") -> "Outcome":
    from tallboy_agents.workspace.indexing import Outcome
    from tallboy_agents.workspace.stubs import NotesFile

    file = NotesFile(found.path)
    if file.has_backup:
        file.restore()
    return Outcome(str(found.path), restored=file.has_backup)


def _explain(error: Exception, found: "Found") -> str:
    return f"cannot change {found.path}: {error.strerror}" if isinstance(error, OSError) else str(error)


def _describe(outcome: "Outcome", restoring: bool) -> str:
    if restoring:
        return "restored" if outcome.restored else "not stubbed, so left as it is"
    states = ("created", "updated", "unchanged", "archived")
    counts = [f"{number:,} {state}" for state in states if (number := getattr(outcome, state))]
    if not counts:
        return "empty"
    where = f"wing {outcome.wing}" if outcome.wing else "every wing"
    return f"{', '.join(counts)}; {where}" + ("; stubbed" if outcome.stubbed else "")
