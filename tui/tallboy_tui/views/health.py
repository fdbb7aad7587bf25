"""The daemon's status as rows: the work under way, then each source."""

from dataclasses import dataclass

from textual.content import Content

from tallboy import clones
from tallboy.methods.organising import Wing
from tallboy.methods.recording import DaemonStatus, EmbedderStatus, SourceStatus
from tallboy.wording import count, short_path, size
from tallboy_tui.core.text import bar, dotted, facts, fit, lines, muted, spread, styled
from tallboy_tui.widgets.rows import Row

_STATES = {
    "failing": ("▲", "$error"),
    "backfilling": ("◐", "$warning"),
    "watching": ("●", "$success"),
    "missing": ("○", "$muted"),
}


@dataclass
class Health:
    key: str
    state: str
    name: str
    summary: Content
    details: Content
    place: str = ""
    merge: tuple[str, str] | None = None
    """A wing, and the one that it could be merged into."""


def health_row(health: Health) -> Row:
    def text(width: int) -> Content:
        line = fit(styled(health.name), 12) + " " + health.summary
        room = width - line.cell_length - 2
        return spread(line, fit(muted(health.place), room, pad=False), width) if room >= 16 else line

    return Row(text, icon=styled(_STATES[health.state]))


def _of_sources(status: DaemonStatus) -> list[Health]:
    """Any in trouble first."""
    return [
        _of_source(s, paused=s.agent in status.paused_agents)
        for s in sorted(status.sources, key=lambda s: (s.state != "failing", s.agent, s.root))
        if s.state != "missing" or s.named
    ]


def of_daemon(status: DaemonStatus, most_pending: int) -> list[Health]:
    problems = [
        Health(text, "failing", "daemon", styled((text, "$error")), styled(text)) for text in status.problems
    ]
    return [
        *problems,
        _of_embedder(status.embedder, status.pending_embeddings, most_pending),
        *_of_sources(status),
    ]


def of_clones(wings: list[Wing]) -> list[Health]:
    return [
        Health(
            f"clone {wing.name}",
            "backfilling",
            wing.name,
            muted(f"same project as {into.name}: enter merges"),
            styled(""),
            merge=(wing.name, into.name),
        )
        for wing, into in clones.split(wings)
    ]


def _progress(share: float, label: str) -> Content:
    return styled(bar(share, 8, "$warning", track=True), " ", muted(label))


def _of_source(source: SourceStatus, *, paused: bool) -> Health:
    unparsed = (f"{source.unparsed:,} unparsed", "$warning") if source.unparsed else None
    summary = dotted(muted(count(source.messages, "message")), unparsed)
    if paused:
        summary = muted("excluded")
    elif source.state == "missing":
        summary = muted("folder not found")
    elif source.state == "backfilling":
        summary = _progress(
            1 - source.pending / max(1, source.files, source.pending), f"{source.pending:,} to go"
        )
    elif source.state == "failing":
        summary = styled(("failing: " + next(iter(source.problems), ""), "$error"))
    pairs = (
        ("state", source.state),
        ("folder", short_path(source.root)),
        ("read", f"{count(source.files, 'log')}, {size(source.bytes)}"),
        ("recorded", count(source.messages, "message")),
        ("noise", count(source.noise, "record")),
        ("unparsed", count(source.unparsed, "record")),
    )
    details = lines(facts(pairs), *((problem, "$error") for problem in source.problems))
    return Health(
        f"{source.agent} {source.root}",
        "missing" if paused else source.state,
        source.agent,
        summary,
        details,
        short_path(source.root),
    )


def _of_embedder(embedder: EmbedderStatus, pending: int, most_pending: int) -> Health:
    state, summary = "watching", muted("up to date")
    if embedder.state == "off":
        state, summary = "missing", muted("off: keywords only")
    elif embedder.state == "unavailable":
        state, summary = "failing", styled((f"unavailable: {embedder.detail or ''}", "$error"))
    elif embedder.state != "ready":
        state, summary = "backfilling", _progress(embedder.progress or 0, embedder.state)
    elif pending:
        state, summary = (
            "backfilling",
            _progress(1 - pending / max(pending, most_pending), f"{pending:,} to go"),
        )
    pairs = (
        ("state", embedder.state),
        ("provider", embedder.provider),
        ("model", embedder.model),
        ("waiting", count(pending, "text")),
        ("problem", embedder.detail),
    )
    return Health("embedding", state, "embedding", summary, facts(pairs))
