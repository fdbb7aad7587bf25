"""Runs a `tallboy` command that changes the user's files, after showing what it will do."""

from dataclasses import dataclass

from textual.app import ComposeResult
from textual.containers import Horizontal

from tallboy_tui.core.link import reads, writes
from tallboy_tui.core.processes import Outcome, run_command
from tallboy_tui.core.text import Part, lines, muted
from tallboy_tui.dialogs.base import Choice, Dialog
from tallboy_tui.widgets.pane import Pane


@dataclass
class Job:
    heading: str
    about: str
    arguments: tuple[str, ...]
    preview: tuple[str, ...] = ()


SETUP = Job(
    "Connect your agents",
    "Registers Tallboy's hooks and MCP server, so that each agent is given what the others learned.",
    ("setup", "--yes"),
    preview=("setup", "--dry-run"),
)
INSTALL = Job(
    "Keep recording after a reboot",
    "Installs a user service (systemd or launchd) that starts the daemon without you. "
    "`tallboy daemon uninstall` removes it.",
    ("daemon", "install"),
)


class CommandDialog(Dialog[None]):
    def __init__(self, job: Job) -> None:
        super().__init__(job.heading, "pgdn scroll · tab next · esc close")
        self._job = job
        self._pane = Pane()
        self._cancel = Choice("Cancel", "cancel")
        self._run = Choice("Run tallboy " + " ".join(job.arguments), "run")

    def contents(self) -> ComposeResult:
        yield from (self._pane, Horizontal(self._cancel, self._run, classes="choices"))

    def on_mount(self) -> None:
        self.set_focus(self._cancel)
        self._say(muted("Looking…") if self._job.preview else "")
        if self._job.preview:
            self._run.display = False
            self._preview()

    def _say(self, *parts: Part) -> None:
        self._pane.show(lines(self._job.about, "", *parts).rstrip())

    @reads
    async def _preview(self) -> None:
        outcome = await run_command(*self._job.preview)
        self._say(_said(outcome))
        self._run.display = True

    def action_run(self) -> None:
        self._say(muted("Running…"))
        self.set_focus(self._cancel)
        self._run.display = False
        self._carry_out()

    @writes
    async def _carry_out(self) -> None:
        app, outcome = self.app, await run_command(*self._job.arguments)
        if not self.is_attached:
            app.notify(_said(outcome), severity="information" if outcome.succeeded else "error")
            return
        verdict = ("✓ Done", "bold $success") if outcome.succeeded else ("✕ It failed", "bold $error")
        self._pane.show(lines(verdict, "", _said(outcome)))
        self._cancel.update("Close")


def _said(outcome: Outcome) -> str:
    return (outcome.output + outcome.errors).strip()
