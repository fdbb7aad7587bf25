"""The first run: what was found, what to leave out, and what to set up."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from tallboy.methods.base import Method
from tallboy.methods.organising import SetWing, Wing
from tallboy.methods.privacy import Resume
from tallboy.methods.recording import DaemonStatus
from tallboy.wording import count
from tallboy_tui.core.base_app import Subject
from tallboy_tui.core.link import Changes, writes
from tallboy_tui.core.text import lines, muted, notice, styled
from tallboy_tui.dialogs import erasing
from tallboy_tui.dialogs.choose import all_wings
from tallboy_tui.views.base import View
from tallboy_tui.widgets.rows import Row, RowList

GENERIC_FORMATS = ("auto", "text", "jsonl")
NEXT_STEPS = {
    "S": ("Connect your agents, so that they are given this memory", "setup"),
    "I": ("Keep recording after a logout or reboot", "daemon install"),
    "enter": ("Open the dashboard", ""),
}


@dataclass
class Agent:
    name: str
    messages: int
    excluded: bool


class Welcome(View):
    TITLE = "Welcome"
    ABOUT = "The agents and projects found on this machine. Excluding one erases what was taken from it."
    BINDINGS = [
        Binding("enter,escape", "screen.view('Overview')", "continue", tooltip="Open the dashboard"),
        Binding(
            "space,x",
            "exclude",
            "exclude or include",
            tooltip="Exclude this agent or project, or record it again",
        ),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._agents: RowList[Agent] = RowList(
            _agent_row, lambda agent: agent.name, empty=lambda: notice("None yet", "Tallboy keeps looking.")
        )
        self.projects: RowList[Wing] = RowList(_project_row, lambda wing: wing.name, empty=self._no_projects)
        self._listed = False

    def compose(self) -> ComposeResult:
        yield Static(
            lines(
                ("Welcome to Tallboy", "bold $primary"),
                "It is already recording your agents' conversations, word for word, on this machine. "
                "Secrets are redacted, and you can erase anything.",
            ),
            id="greeting",
        )
        self._agents.border_title, self.projects.border_title = "Agents found", "Projects found"
        self._agents.border_subtitle = self.projects.border_subtitle = muted("space excludes and erases")
        yield Horizontal(self._agents, self.projects)
        steps = (
            styled((key.rjust(5), "bold $primary"), "  ", what, muted(f"  ({command})" if command else ""))
            for key, (what, command) in NEXT_STEPS.items()
        )
        yield Static(lines(*steps), id="steps")

    def first_focus(self) -> Widget:
        return self.projects

    def _no_projects(self) -> Content:
        return muted("Reading the logs…" if self.app.link.backfilling else "They appear as you work.")

    async def update(self, changes: Changes) -> None:
        if status := self.app.link.status:
            self._agents.show(_agents(status))
        if changes.stored or not self._listed:
            wings, self._listed = await all_wings(self.client), True
            # In the order they were found: the list must hold still while it is being ticked.
            order = {wing.name: place for place, wing in enumerate(self.projects.entries)}
            self.projects.show(sorted(wings, key=lambda wing: order.get(wing.name, len(order))))

    def subject(self) -> Subject | None:
        wing = self.projects.current
        return Subject("wing", wing.name, wing=wing.name) if wing else None

    def action_exclude(self) -> None:
        if self.screen.focused is self._agents:
            if (agent := self._agents.current) and agent.excluded:
                self._include(Resume(agent=agent.name))
            elif agent:
                erasing.ask(self.app, erasing.excluding_agent(agent.name))
        elif (wing := self.projects.current) and wing.excluded:
            self._include(SetWing(wing=wing.name, excluded=False))
        elif wing:
            erasing.ask(self.app, erasing.of_wing(wing.name, exclude=True))

    @writes
    async def _include(self, call: Method[Any]) -> None:
        await self.client.call(call)
        self.app.link.changed("changed")


def _agents(status: DaemonStatus) -> list[Agent]:
    messages: Counter[str] = Counter()
    for source in status.sources:
        if source.agent not in GENERIC_FORMATS:
            messages[source.agent] += source.messages
    names = sorted({*messages, *status.paused_agents})
    return [Agent(name, messages[name], name in status.paused_agents) for name in names]


def _agent_row(agent: Agent) -> Row:
    return _ticked(agent.name, count(agent.messages, "message"), excluded=agent.excluded)


def _project_row(wing: Wing) -> Row:
    return _ticked(wing.name, count(wing.sessions, "session"), excluded=wing.excluded)


def _ticked(name: str, amount: str, *, excluded: bool) -> Row:
    if excluded:
        return Row(styled((name, "strike $muted")), icon=muted("[ ]"), aside=muted("excluded"))
    return Row(styled(name), icon=styled(("[✓]", "$success")), aside=muted(amount))
