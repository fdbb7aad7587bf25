"""Imports a file or a folder, each file in its own format."""

import asyncio
import os
from functools import partial

from tallboy.errors import InvalidParams
from tallboy_daemon.recording import admission
from tallboy_daemon.recording.preparing import Prepared
from tallboy_daemon.sources.base import Source, Unreadable, cause
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import messages, sessions, wings
from tallboy_daemon.transfer import dali, finding, merging
from tallboy_daemon.transfer.finding import Found
from tallboy_daemon.transfer.job import Job


async def _read_log(job: Job, path: str, source: Source) -> None:
    """Through the recorder's own reader, without keeping a cursor."""
    # The owner's import sorts OpenClaw's sessions by user, as recording does.
    user = None if job.visibility.is_owner else job.visibility.user
    batches = job.reader.batches(source, path, None, finished=True, user=user, wing=job.wing)
    understood, unparsed = False, 0
    while step := await job.reader.next_batch(batches):
        batch, prepared = step
        job.meter.reach(batch.cursor.get("offset", 0))
        job.tally.unparsed += batch.unparsed
        unparsed += batch.unparsed
        understood |= any(conversation.messages for conversation in prepared)
        if job.visibility.hidden:
            prepared = await job.store.read(partial(_outside_hidden, job, prepared))
        for outcome in await job.reader.commit(prepared):
            job.tally.messages += outcome.recorded
            if outcome.recorded or outcome.new_session:
                job.tally.sessions.add((outcome.user, outcome.session))
        job.tally.refused += await job.store.read(partial(_count_refused, prepared))
    if unparsed and not understood:
        raise Unreadable(f"nothing in it was understood as {source.agent}")


def _count_refused(prepared: list[Prepared], db: Db) -> int:
    uids = [each.uid for conversation in prepared for each in conversation.messages]
    stored = messages.known(db, uids)
    return sum(uid not in stored for uid in uids)


def _outside_hidden(job: Job, prepared: list[Prepared], db: Db) -> list[Prepared]:
    def wing(each: Prepared) -> int | None:
        session = sessions.named(db, each.user, each.session)
        return sessions.wing_of(db, session) or wings.find(db, each.user, admission.place(db, each))

    visible = [each for each in prepared if wing(each) not in job.visibility.hidden]
    job.tally.walled |= len(visible) < len(prepared)
    return visible


async def run(job: Job, path: str, format: str) -> None:
    """A file that fails is a problem of the job, unless it was named and gave nothing: that is an error."""
    if is_folder := os.path.isdir(path):
        files = await asyncio.to_thread(finding.folder, job, path, format)
    else:
        files = [await asyncio.to_thread(finding.file, path, format)]
    job.meter.total = sum(each.size for each in files)
    for each in files:
        try:
            with job.meter.part(each.size):
                await _read(job, each)
        except (OSError, Unreadable) as error:
            problem = f"{each.path}: {cause(error)}"
            if not (is_folder or job.tally.messages or job.tally.memories):
                raise InvalidParams(f"cannot import {problem}") from error
            job.problems.append(problem)


async def _read(job: Job, found: Found) -> None:
    if found.format == "dali":
        await dali.read(job, found.path)
    elif found.format == "tallboy":
        await merging.read(job, found.path)
    else:
        await _read_log(job, found.path, found.format)
