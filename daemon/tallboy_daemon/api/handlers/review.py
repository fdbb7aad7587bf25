"""`blame`, `handoff` and `digest`."""

from tallboy.methods.review import Blame, Blamed, Digest, DigestText, Handoff, HandoffText
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.work import blame, digest, handoff


@handles(Blame)
async def find_origins(call: Call, params: Blame) -> Blamed:
    return await call.read(blame.find, params)


@handles(Handoff)
async def hand_off(call: Call, params: Handoff) -> HandoffText:
    return await call.read(handoff.build, params)


@handles(Digest)
async def sum_up(call: Call, params: Digest) -> DigestText:
    return await call.read(digest.build, params)
