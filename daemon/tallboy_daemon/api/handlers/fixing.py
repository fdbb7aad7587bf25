"""`fix` and `how`."""

from tallboy.errors import InvalidParams
from tallboy.methods.fixing import Fix, How, KnownCommands, PastFixes
from tallboy_daemon.api.call import Call, handles
from tallboy_daemon.work import commands, fixes, telling


@handles(Fix)
async def fix(call: Call, params: Fix) -> PastFixes:
    if not params.error.strip():
        raise InvalidParams("`error`: it is empty; give what the command printed")
    found = [each.fix for each in await call.read(fixes.find, params, call.services.reader.chunker)]
    return PastFixes(found, telling.of_fixes(found) if params.framed else None)


@handles(How)
async def how(call: Call, params: How) -> KnownCommands:
    if not params.query.strip():
        raise InvalidParams('`query`: it is empty; give a purpose, such as "run the tests"')
    found = await call.read(commands.known, params)
    return KnownCommands(found, telling.of_commands(found) if params.framed else None)
