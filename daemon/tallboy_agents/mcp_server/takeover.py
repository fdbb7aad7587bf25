"""Takes over the memories of the Dali server that this one replaces."""

import os
import sys

from tallboy.errors import TallboyError
from tallboy.methods.transfer import Import
from tallboy_agents.mcp_server.link import Link

DEFAULT_DATABASE = "~/.claude/dali/dali.db"


def databases(link: Link) -> list[str]:
    # The database in the default place is the owner's, so another user gets it only by naming it.
    path = os.environ.get("DALI_DB_PATH") or (None if link.user else DEFAULT_DATABASE)
    if not path:
        return []
    # Dali does not expand `~`: given one, it makes a folder of that name inside the project.
    places = {os.path.abspath(os.path.expanduser(path)), os.path.abspath(path)}
    return sorted(filter(os.path.isfile, places))


async def take_over(link: Link) -> None:
    """The import only reads, and brings each memory once, so it is safe at every start."""
    for path in databases(link):
        try:
            await link.start_daemon()
            await link.call(Import(path=path, format="dali"))
        except TallboyError as error:
            print(f"tallboy mcp: Dali's memories in {path} were not taken over: {error}", file=sys.stderr)
