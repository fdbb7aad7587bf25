"""The user's own ssh: the command that never asks a question, and what its failures mean."""

import re
import shlex

_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=15",
    "ClearAllForwardings=yes",
    "RemoteCommand=none",
)
_DESTINATION = re.compile(r"(?!-)(?!.*[@/]-)[\w.@:/%+\[\]-]+")
"""Before OpenSSH 9.6, a name with a shell's characters in it could run through a ProxyCommand."""

NO_KEY = "it accepts no key that ssh can use without asking"
_CAUSES = (
    (
        r"HOST IDENTIFICATION HAS CHANGED",
        "its host key has changed. Find out why; if it was reinstalled, `ssh-keygen -R HOST` drops the old key",
    ),
    (
        r"Host key verification failed",
        "ssh does not know its host key. Log in once with `ssh {destination}`, and check the fingerprint",
    ),
    (
        r"Permission denied \(|Too many authentication failures",
        NO_KEY
        + ", and Tallboy never types a password or passphrase. `ssh-copy-id {destination}` installs a key",
    ),
    (
        r"No such command 'peer'",
        "its Tallboy is too old to exchange. Upgrade it there, and run `tallboy daemon restart`",
    ),
    (
        r"tallboy: (command )?not found|tallboy: No such file|(command not found|Unknown command): .*tallboy",
        "no `tallboy` was found there. Install it, or give its path to `tallboy peer add` with --program",
    ),
)


def check_destination(destination: str) -> None:
    if not _DESTINATION.fullmatch(destination):
        raise ValueError("`ssh` is one destination, such as me@desk; options go in ~/.ssh/config")


def command(destination: str, line: str) -> list[str]:
    """The user's shell there runs `line`."""
    return ["ssh", "-T", *(f"-o{each}" for each in _OPTIONS), "--", destination, line]


def quoted_path(path: str) -> str:
    home, _, rest = path.partition("/")
    return f"~/{shlex.quote(rest)}" if home == "~" else shlex.quote(path)


def cause(said: str, destination: str | None) -> str:
    """Why no peer answered, from what was `said` on standard error. Empty if nothing was."""
    for pattern, meaning in _CAUSES if destination else ():
        if re.search(pattern, said):
            return meaning.format(destination=destination)
    return said.strip().rpartition("\n")[2].removeprefix("Error: ")
