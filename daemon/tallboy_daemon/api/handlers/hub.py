"""`hub`."""

from tallboy.methods.hub import Hub, HubStatus
from tallboy_daemon.api.call import Call, handles


@handles(Hub)
async def hub(call: Call, params: Hub) -> HubStatus:
    call.require_owner("ask about the hub")
    member = call.services.hub
    if params.wing:
        offered = await member.offered(await call.read_visibility(), params.wing)
        return HubStatus(configured=bool(member.follow_settings()), offered=offered)
    return await member.status()
