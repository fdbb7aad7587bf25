"""Imports one of our own exports."""

import asyncio
from functools import partial
from itertools import groupby
from pathlib import Path

from tallboy_daemon.recording import unlogged
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.exchange import (
    forgetting,
    receiving,
    records,
)
from tallboy_daemon.store.exchange.merge import Merge
from tallboy_daemon.store.exchange.merge_memories import CutMemory
from tallboy_daemon.store.exchange.receiving import Ready
from tallboy_daemon.transfer import export_lines
from tallboy_daemon.transfer.export_lines import Outline
from tallboy_daemon.transfer.job import Job

_STAGES: dict[type, int] = {CutMemory: 1, records.Tunnel: 2, records.Tombstone: 3}
"""Blanking erases what quotes an item or leads to it, so it comes before the records that replace those."""


async def read(job: Job, path: str) -> None:
    outline = await asyncio.to_thread(export_lines.check, Path(path))
    merge, rules = await job.store.write(partial(_begin, job, outline))
    # Erasures go first, or the same words said later would be taken for what was erased.
    erasures = export_lines.erasures(Path(path))
    while (tombstones := await asyncio.to_thread(next, erasures, None)) is not None:
        await take(job, merge, tombstones)
    await settle(job, merge)
    batches = export_lines.batches(Path(path), job.reader.chunker, job.settings)
    while step := await asyncio.to_thread(next, batches, None):
        await take(job, merge, step[0])
        job.meter.reach(step[1])
    forgetting.queue_rules(merge, rules)  # By now the records have said which items were born after them.
    await settle(job, merge)
    await unlogged.finish(job.store)
    await job.store.read(lambda db: forgetting.account(db, merge))


def _begin(job: Job, outline: Outline, db: Db) -> tuple[Merge, list[forgetting.NewRules]]:
    cut = job.reader.chunker.body
    merge = Merge(db, outline.header, outline.cutoffs, job.visibility, job.wing, job.tally, cut)
    return merge, forgetting.new_rules(db, merge)


async def take(job: Job, merge: Merge, batch: list[Ready]) -> None:
    for stage, group in groupby(batch, lambda each: _STAGES.get(type(each), 0)):
        if stage > merge.stage and any(pending.steps for pending in merge.pending.values()):
            await settle(job, merge)
        merge.stage = stage
        await job.store.write(partial(receiving.write, merge=merge, ready=list(group)))


async def settle(job: Job, merge: Merge) -> None:
    """Erase what the records so far have asked for."""
    while merge.pending:
        (user, kind), pending = merge.pending.popitem()
        receipt = await job.eraser.erase(partial(forgetting.plan, merge, user, kind, pending))
        job.tally.erased += receipt.messages + receipt.memories
