"""Each peer as a row beside the sources."""

from msgspec.structs import asdict

from tallboy import peer_states
from tallboy.methods.peers import Peer
from tallboy.methods.recording import DaemonStatus
from tallboy.times import full_time
from tallboy_tui.core.text import dotted, facts, lines, muted
from tallboy_tui.views.health import Health

_STATES = {"ok": "watching", "warning": "backfilling", "failed": "failing"}


def of_peers(peers: list[Peer], status: DaemonStatus) -> list[Health]:
    share = next((call.progress for call in status.running if call.method == "exchange"), None)
    return [_of_peer(peer, share) for peer in peers]


def _of_peer(peer: Peer, share: float | None) -> Health:
    plain = asdict(peer)
    standing, cautions = peer_states.standing(plain), peer_states.cautions(plain)
    summary = dotted(
        muted(standing),
        muted(f"exchanging, {share:.0%}") if share and peer.called and not peer.error else None,
        (peer.error, "$error") if peer.error else (cautions[0], "$warning") if cautions else None,
    )
    pairs = (
        ("peer", standing),
        ("last", full_time(peer.last) if peer.last else "never"),
        ("calls", "from here" if peer.called else "from there"),
        ("error", peer.error),
    )
    details = lines(facts(pairs), *((caution, "$warning") for caution in cautions))
    return Health(
        f"peer {peer.name}", _STATES[peer_states.outcome(plain)], peer.name, summary, details, "peer"
    )
