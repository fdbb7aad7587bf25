"""Whose an OpenClaw session is. Recording and recall both ask here, so they cannot disagree."""

import re
from collections.abc import Sequence

from tallboy.settings import Settings

# Anchored, since the rest of a key can hold a name that a stranger chose.
# `dashboard` is the operator's web page, and `explicit` a session that was named on the command line.
_OWNERS = re.compile(r"(agent:[^:]+:)?(main|(cron|hook|dashboard):.+)|agent:[^:]+:explicit:.+")
_SPAWNED = re.compile(r"(agent:[^:]+:)?(subagent|acp):.+")


def user_for(keys: Sequence[str], settings: Settings) -> str:
    """The user of a session, given its key and then the key of each session that spawned it.

    A subagent whose parent is unknown is a user of its own: it may be a stranger's.
    """
    if not any(keys):
        return settings.user
    key, *parents = filter(None, keys)
    if mapped := settings.openclaw.users.get(key):
        return mapped
    owners = _OWNERS.fullmatch(key)
    if parents and (owners or _SPAWNED.fullmatch(key)):
        return user_for(parents, settings)
    if owners:
        return settings.user
    taken = key == settings.user or key in settings.openclaw.users.values()
    return f"openclaw:{key}" if taken else key
