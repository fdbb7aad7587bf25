"""`tallboy doctor`: looks at every part, changes nothing, and names a remedy for each fault."""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing
from importlib.util import find_spec
from typing import Literal

import apsw
import msgspec

from tallboy import Client, __version__, clones, lifecycle, lock_note, paths, peer_states, settings, wire
from tallboy.errors import TallboyError
from tallboy.methods.recording import DaemonStatus, EmbedderStatus, SourceStatus
from tallboy_agents import hosts, service
from tallboy_agents.hosts.host import Host

CLIENT = "doctor"
STATUS_SECONDS = 10
RESTART = "Run `tallboy daemon restart`."
SOUND_SQLITE = (3, 51, 3)
"""Earlier ones have a rare race that corrupts a store, and may find the keyword index malformed."""


class Check(msgspec.Struct):
    name: str
    outcome: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str | None = None


def checks() -> Iterator[Check]:
    yield _settings()
    yield from _sqlite()
    yield from _daemon()
    yield _service()
    found = hosts.installed()
    yield from map(_wiring, found)
    if not found:
        yield Check(
            "agents",
            "warning",
            "none that setup knows is installed",
            "Install one, then run `tallboy setup`.",
        )


def _settings() -> Check:
    path = paths.config_file()
    try:
        settings.load(path)
    except TallboyError as error:
        return Check(
            "settings", "failed", str(error), "Correct the file; config.example.toml explains each key."
        )
    return Check("settings", "ok", path if os.path.exists(path) else "the defaults")


def _sqlite() -> Iterator[Check]:
    """A build of apsw may use the system's SQLite, whatever its own version."""
    version, sound = apsw.sqlite_lib_version(), ".".join(map(str, SOUND_SQLITE))
    if tuple(map(int, version.split("."))) < SOUND_SQLITE:
        detail = f"SQLite {version} has faults that can damage the store, mended in {sound}"
        yield Check("sqlite", "failed", detail, f"Install the latest wheel of apsw from PyPI. {RESTART}")


def _daemon() -> Iterator[Check]:
    if (percent := lifecycle.upgrade()) is not None:
        yield Check("daemon", "warning", lock_note.upgrading(percent), "`tallboy status` waits for its end.")
        return
    try:
        # Untyped, since another version's status may have another shape.
        with closing(wire.Connection(timeout=STATUS_SECONDS)) as connection:
            reply = connection.call("status", {"client": CLIENT})
        version = reply.get("version") if isinstance(reply, dict) else None
        if version != __version__:
            remedy = RESTART if lock_note.is_older(str(version), __version__) else "Upgrade this Tallboy."
            yield Check("version", "failed", f"the daemon is {version}, this command {__version__}", remedy)
            return
        status = msgspec.convert(reply, DaemonStatus)
    except (TallboyError, msgspec.ValidationError) as error:
        yield _no_daemon(error)
        return
    if status.problems:
        yield Check("daemon", "failed", "; ".join(status.problems), f"See {paths.log_file()}. {RESTART}")
    else:
        yield Check("daemon", "ok", f"running (pid {status.pid})")
    yield Check("version", "ok", __version__)
    yield _store()
    yield _model(status.embedder, status.pending_embeddings)
    yield from _recording(status)
    for name, look in (("wings", _wings), ("peers", _peers), ("hub", _hub)):
        try:
            with Client(client=CLIENT) as client:
                yield from look(client)
        except TallboyError as error:
            yield Check(name, "failed", str(error), RESTART)


def _no_daemon(error: Exception) -> Check:
    if pid := lifecycle.running_pid():
        return Check(
            "daemon",
            "failed",
            f"pid {pid} holds the store, but {error}",
            f"See {paths.log_file()}. {RESTART}",
        )
    detail = "not running, so nothing is being recorded, and store, model and sources were not checked"
    return Check("daemon", "failed", detail, "Run `tallboy daemon start`, then this again.")


def _store() -> Check:
    remedy = "Run `tallboy reindex`. If that does not mend it, put a backup in its place."
    try:
        with Client(client=CLIENT) as client:
            verified = client.verify()
    except TallboyError as error:
        return Check("store", "failed", str(error), remedy)
    if not verified.ok:
        return Check("store", "failed", "; ".join(verified.problems), remedy)
    return Check("store", "ok", f"{paths.store_file()} is sound, with {verified.messages:,} messages")


def _model(embedder: EmbedderStatus, pending: int) -> Check:
    if embedder.state == "off":
        return Check("model", "ok", "switched off, so search is by keyword only")
    name = f"{embedder.provider} {embedder.model}"
    needed = ["sqlite_vec", "onnxruntime"] if embedder.provider == "onnx" else ["sqlite_vec"]
    if embedder.state == "unavailable" and not all(map(find_spec, needed)):
        remedy = 'If keywords are enough, set `provider = "none"` under [embedding].'
        return Check("model", "warning", f"search is by keyword only: {embedder.detail}", remedy)
    if embedder.state == "unavailable":
        remedy = {
            "onnx": "Allow one download from huggingface.co, or set `embedding.folder` to a copy.",
            "ollama": f"Start Ollama, and run `ollama pull {embedder.model}`.",
        }.get(embedder.provider, "Start the server, and check `embedding.url` and `embedding.model`.")
        detail = f"{name} is unavailable, so search is by keyword only: {embedder.detail}"
        return Check("model", "failed", detail, f"{remedy} The daemon then catches up by itself.")
    if embedder.state != "ready":
        return Check(
            "model", "warning", f"{name} is {embedder.state}", "Wait: `tallboy sync --embeddings` does."
        )
    return Check("model", "ok", name + (f", with {pending:,} texts still to embed" if pending else ""))


def _recording(status: DaemonStatus) -> Iterator[Check]:
    if status.paused:
        yield Check("recording", "failed", "paused", "Run `tallboy resume`.")
    for agent in status.paused_agents:  # Only a warning, as this is also how one keeps an agent out for good.
        remedy = f"To record it again, run `tallboy resume --agent {shlex.quote(agent)}`."
        yield Check("recording", "warning", f"paused for {agent}", remedy)
    if all(source.state == "missing" for source in status.sources):
        remedy = f"Talk to an agent, or check [recording] in {paths.config_file()}."
        yield Check("recording", "warning", "no logs are being watched", remedy)
    yield from map(_source, status.sources)


def _wings(client: Client) -> Iterator[Check]:
    for wing, into in clones.split(client.wings(limit=wire.MAX_LIMIT).items):
        merge = shlex.join(["tallboy", "merge-wings", wing.name, into.name])
        detail = f"{wing.name} and {into.name} are both {into.remote}"
        yield Check("wings", "warning", detail, f"To make them one, run `{merge}`.")


def _hub(client: Client) -> Iterator[Check]:
    hub = client.hub()
    # Each says the cause, and then the remedy if it knows one.
    faults = list(filter(None, [hub.error or hub.last_error, *(wing.problem for wing in hub.wings)]))
    for fault in faults:
        cause, _, remedy = fault.partition(". ")
        yield Check(
            "hub", "failed", cause, remedy or "Check `url` under [hub], then run `tallboy exchange hub`."
        )
    if hub.other_model:
        detail = f"its vectors are of another model ({hub.other_model}), so `search --team` goes by keyword"
        yield Check("hub", "warning", detail, "Choose the team's model under [embedding].")
    elif hub.configured and not faults:
        yield Check("hub", "ok", f"{hub.member} at {hub.server}")


def _peers(client: Client) -> Iterator[Check]:
    for peer in client.peers(limit=wire.MAX_LIMIT).items:
        plain, name = msgspec.structs.asdict(peer), shlex.quote(peer.name)
        parts = [peer_states.standing(plain), peer.error, *peer_states.cautions(plain)]
        outcome = peer_states.outcome(plain)
        retry = f"Run `tallboy exchange {name}`" if peer.called else "Run `tallboy exchange` there"
        remedy = (
            None if outcome == "ok" else f"{retry}. If it is gone for good, `tallboy peer remove {name}`."
        )
        yield Check(f"peer {peer.name}", outcome, "; ".join(filter(None, parts)), remedy)


def _source(source: SourceStatus) -> Check:
    name, problems = f"{source.agent} logs", "; ".join(source.problems)
    if source.state == "missing":
        remedy = (
            f"If it has moved or is misspelt, name it under [[recording.sources]] in {paths.config_file()}."
        )
        return Check(name, "warning", f"{source.root} does not exist", remedy)
    remedy = "Make the file readable. If its format is new, upgrade Tallboy: the logs are then read again."
    if source.state == "failing":
        return Check(name, "failed", problems or f"{source.root} cannot be read", remedy)
    detail = f"{source.state} {source.root}: {source.messages:,} messages"
    if source.unparsed:
        detail += f", {source.unparsed:,} records not understood"
    return Check(name, "warning", f"{detail}; {problems}", remedy) if problems else Check(name, "ok", detail)


def _service() -> Check:
    installed, remedy = service.of_this_system(), "Run `tallboy daemon install`."
    if not installed.file.is_file():
        return Check("service", "warning", "not installed, so recording stops at a reboot", remedy)
    written = installed.file.read_text(errors="replace").splitlines()
    if set(written) != set(installed.definition().splitlines()):  # The variables' order does not matter.
        detail = f"{installed.file} names another program, or other folders or network settings"
        return Check("service", "warning", detail, remedy)
    if lifecycle.running_pid() not in (None, installed.pid()):
        detail = "the daemon runs outside the service, so nothing restarts it if it fails"
        return Check("service", "warning", detail, RESTART)
    return Check("service", "ok", str(installed.file))


def _wiring(host: Host) -> Check:
    setup = f"`tallboy setup {host.name}`"
    state, detail = host.state()
    if state in ("wired", "plugin"):
        return Check(host.name, "ok", detail)
    if state == "blocked":
        return Check(host.name, "failed", "wired, but not yet allowed to run", detail)
    if state == "unreadable":
        return Check(host.name, "failed", detail, f"Correct the file, then run {setup}.")
    # An editor's folder is no proof that anybody talks to its agent.
    optional = state == "unwired" and not host.program
    return Check(host.name, "warning" if optional else "failed", detail, f"Run {setup}.")
