"""Imports one of our own exports."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from tallboy_daemon.store.portable import forgetting, merge_items, merge_rest, records
from tallboy_daemon.store.portable.merge import Merge, add_wing
from tallboy_daemon.store.portable.merge_items import CutMemory, CutMessage
from tallboy_daemon.store.sql import Db
from tallboy_daemon.transfer import export_lines
from tallboy_daemon.transfer.export_lines import Ready
from tallboy_daemon.transfer.job import Job

_WRITERS: dict[type, Callable[[Db, Merge, Any], None]] = {
    records.Wing: add_wing,
    CutMessage: merge_items.add_message,
    CutMemory: merge_items.add_memory,
    records.Succession: merge_rest.add_succession,
    records.Tunnel: merge_rest.add_tunnel,
    records.Session: merge_rest.add_session,
    records.Identity: merge_rest.add_identity,
    records.Tombstone: merge_rest.add_tombstone,
    records.Cutoff: merge_rest.add_cutoff,
}


async def read(job: Job, path: str) -> None:
    outline = await asyncio.to_thread(export_lines.check, Path(path))
    merge = await job.store.write(
        lambda db: Merge(db, outline.header, outline.cutoffs, job.seen, job.wing, job.tally)
    )
    batches = export_lines.batches(Path(path), job.reader.cutter, job.settings)
    while step := await asyncio.to_thread(next, batches, None):
        ready, offset = step
        for derived, group in groupby(ready, lambda each: isinstance(each, CutMemory | records.Tunnel)):
            # Blanking a message erases what quotes it or leads to it, which must spare the export's own.
            if derived and any(owed.blanked_messages for owed in merge.owed.values()):
                await _forget(job, merge)
            await job.store.write(partial(_write, merge, list(group)))
        job.meter.reach(offset)
    await _forget(job, merge)


def _write(merge: Merge, batch: list[Ready], db: Db) -> None:
    for each in batch:
        _WRITERS[type(each)](db, merge, each)


async def _forget(job: Job, merge: Merge) -> None:
    while merge.owed:
        user, owed = merge.owed.popitem()
        seen = msgspec.structs.replace(job.seen, user=user)
        receipt = await job.eraser.erase(partial(forgetting.plan, seen=seen, owed=owed, kept=merge.kept))
        job.tally.erased += receipt.messages + receipt.memories
