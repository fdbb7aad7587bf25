"""Imports one log through the recorder's own reader, without keeping a cursor."""

from functools import partial

from tallboy_daemon.recording import admission
from tallboy_daemon.recording.intake import Prepared
from tallboy_daemon.sources.base import Source, Unreadable
from tallboy_daemon.store.engine.sql import Db
from tallboy_daemon.store.tables import messages, sessions, wings
from tallboy_daemon.transfer.job import Job


async def read(job: Job, path: str, source: Source) -> None:
    # The owner's import sorts OpenClaw's sessions by user, as recording does.
    user = None if job.visibility.is_owner else job.visibility.user
    batches = job.reader.batches(source, path, None, finished=True, user=user, wing=job.wing)
    understood, unparsed = False, 0
    while step := await job.reader.next_batch(batches):
        batch, prepared = step
        job.meter.reach(batch.cursor.get("offset", 0))
        job.tally.unparsed += batch.unparsed
        unparsed += batch.unparsed
        understood |= any(conversation.arrivals for conversation in prepared)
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
    uids = [arrival.uid for conversation in prepared for arrival in conversation.arrivals]
    stored = messages.known(db, uids)
    return sum(uid not in stored for uid in uids)


def _outside_hidden(job: Job, prepared: list[Prepared], db: Db) -> list[Prepared]:
    def wing(each: Prepared) -> int | None:
        session = sessions.named(db, each.user, each.session)
        return sessions.wing_of(db, session) or wings.find(db, each.user, admission.place(db, each))

    visible = [each for each in prepared if wing(each) not in job.visibility.hidden]
    job.tally.walled |= len(visible) < len(prepared)
    return visible
