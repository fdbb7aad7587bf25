"""Finds the Tallboy that the user runs on another machine. ssh's shell reads no profile, and so may not."""

import re
import shlex
import subprocess

from tallboy import ssh, wire
from tallboy.display import shorten
from tallboy.errors import Unavailable
from tallboy.settings import Peer
from tallboy.wording import short_path
from tallboy_agents import launcher

LOOKING_SECONDS = 30
STARTING_SECONDS = 150
SSH_FAILED = 255

_FOLDERS = (*launcher.SOCKET_VARIABLES, "XDG_CONFIG_HOME")
_WANTED = f'grep -E "^(PATH|HOME|{"|".join(_FOLDERS)})="'
# One line without single quotes, backslashes or `!`, so that any login shell hands it to sh unchanged.
_LOOK = "; ".join(
    (
        "echo",
        f'env | {_WANTED} | sed "s/^/tallboy-plain /"',
        f'login=$("${{SHELL:-sh}}" -l -i -c "echo; env" </dev/null 2>/dev/null | {_WANTED})',
        'printf %s "$login" | sed "s/^/tallboy-login /"',
        "echo",
        'PATH=$(printf %s "$login" | sed -n "s/^PATH=//p"):$PATH',
        "PATH=${PATH#:}:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin:$HOME/$1",
        'printf "tallboy-found program=%s" "$(command -v tallboy)"',
    )
)


def find(name: str, destination: str, program: str | None) -> Peer:
    """The setting that reaches it, once it has answered. That starts its daemon."""
    said = _look(destination)
    program = program or _values(said, "found").get("program") or "tallboy"
    plain = _values(said, "plain")
    usual = {
        "XDG_DATA_HOME": f"{plain.get('HOME')}/.local/share",
        "XDG_CONFIG_HOME": f"{plain.get('HOME')}/.config",
    }
    # Without these, a second daemon would start there, on an empty store.
    lacking = [
        f"{variable}={value}"
        for variable, value in _values(said, "login").items()
        if variable in _FOLDERS and value != (usual | plain).get(variable, "")
    ]
    line = f"{ssh.quoted_path(program)} peer serve"
    if lacking:
        line = f"env {shlex.join(lacking)} {line}"
    _require_answer(destination, line)
    return (
        Peer(name, command=tuple(ssh.command(destination, line)))
        if lacking
        else Peer(name, destination, program)
    )


def _look(destination: str) -> str:
    """It tells nothing if the key is restricted to `peer serve`, or if the profile never ends."""
    ours = short_path(launcher.program()).removesuffix("/tallboy")
    same_place = ours.removeprefix("~/") if ours.startswith("~/") else "bin"
    try:
        return _run(destination, shlex.join(["sh", "-c", _LOOK, "sh", same_place]), LOOKING_SECONDS).stdout
    except subprocess.TimeoutExpired:
        return ""


def _values(said: str, label: str) -> dict[str, str]:
    return dict(re.findall(rf"^tallboy-{label} (\w+)=(.*)$", said, re.MULTILINE))


def _require_answer(destination: str, line: str) -> None:
    try:
        done = _run(destination, line, STARTING_SECONDS)
    except subprocess.TimeoutExpired:
        raise _failure(destination, "it did not answer in time") from None
    # The exchange itself compares the versions.
    if wire.PEER_WORD.decode() not in done.stdout:
        cause = ssh.cause(done.stderr, destination)
        raise _failure(destination, cause or "what answers there is not `tallboy peer serve`")


def _run(destination: str, line: str, seconds: int) -> subprocess.CompletedProcess[str]:
    """In a session of its own, as the daemon runs it, so that not even a jump host can ask for a password."""
    try:
        done = subprocess.run(
            ssh.command(destination, line),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=seconds,
            start_new_session=True,
        )
    except OSError as error:
        raise _failure(destination, f"cannot run ssh: {error.strerror}") from error
    if done.returncode == SSH_FAILED:
        raise _failure(destination, ssh.cause(done.stderr, destination) or "the connection was closed")
    return done


def _failure(destination: str, cause: str) -> Unavailable:
    return Unavailable(f"cannot join {destination}: {shorten(cause, 500).rstrip('.')}.")
