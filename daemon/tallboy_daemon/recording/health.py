"""How each source is doing, so that recording never fails in silence."""

import os
from collections import defaultdict

from tallboy.methods.recording import SourceState, SourceStatus
from tallboy_daemon.recording.recorder import Recorder
from tallboy_daemon.store.engine.database import Store
from tallboy_daemon.store.tables import logs
from tallboy_daemon.text.surrogates import storable

MAX_PROBLEMS = 20


async def report(recorder: Recorder, store: Store, *, absent: bool = False) -> list[SourceStatus]:
    totals, garbled = await store.read(lambda db: (logs.totals(db), logs.not_understood(db)))
    unclear: dict[str, dict[str, str]] = defaultdict(dict)
    for path, root_path, count in garbled:
        if os.path.exists(path):
            unclear[root_path][path] = (
                f"its last {count} records were not understood; has the format changed?"
            )
    pending, statuses = recorder.pending(), []
    for root in recorder.roots:
        agent = root.source.agent if root.source else root.format
        sums = [
            t for (of, path), t in totals.items() if path == root.path and (of == agent or not root.source)
        ]
        problems = unclear[root.path] | recorder.problems(root)
        exists = os.path.exists(root.path)
        if not (absent or sums or pending[root] or root.named or (exists and not root.shallow)):
            continue
        statuses.append(
            SourceStatus(
                agent=agent,
                root=storable(root.path),
                state=_state(
                    exists=exists, failing=bool(problems), busy=bool(pending[root]) or not recorder.scanned
                ),
                files=sum(t.files for t in sums),
                messages=sum(t.messages for t in sums),
                unparsed=sum(t.unparsed for t in sums),
                noise=sum(t.noise for t in sums),
                bytes=sum(t.bytes for t in sums),
                pending=pending[root],
                problems=[storable(f"{path}: {cause}") for path, cause in problems.items()][:MAX_PROBLEMS],
                named=root.named,
            )
        )
    return statuses


def _state(*, exists: bool, failing: bool, busy: bool) -> SourceState:
    if not exists:
        return "missing"
    if failing:
        return "failing"
    return "backfilling" if busy else "watching"
