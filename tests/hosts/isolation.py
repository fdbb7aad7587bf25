"""Keeps real agent hosts away from the network and from the user's own folders.

`python -m tests.hosts.isolation COMMAND...` runs a command in namespaces of its own: the only network
is loopback, and every process in them ends when the command does. `make test-hosts` runs pytest that
way, so the mock model, the daemon and the hosts share one private loopback.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path

HOSTS = Path(__file__).resolve().parents[2] / ".hosts"
"""Where `make test-hosts` installs them."""


def require_isolation():
    """Fail unless loopback is the only interface that could carry traffic."""
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert not routes and "lo" in dict(socket.if_nameindex()).values(), "run these with `make test-hosts`"


def host_environment(**variables):
    """The test's scratch HOME and TALLBOY_HOME, the given variables, and nothing of the user's."""
    return {
        "HOME": os.environ["HOME"],
        "TALLBOY_HOME": os.environ["TALLBOY_HOME"],
        "HF_HOME": os.environ["HF_HOME"],
        "PATH": f"{HOSTS}/node/bin:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "CI": "1",
        "DO_NOT_TRACK": "1",
        **variables,
    }


def run_host(*command, cwd=None, **variables):
    """Run a host's program to its end and return its output. It must succeed."""
    require_isolation()
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd or os.environ["HOME"],
        env=host_environment(**variables),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def main(command):
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    # The shell stays as process 1, to collect the daemons that tests start and stop.
    script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && "$@"; exit $?'
    os.execvp("unshare", [*unshare, "bash", "-c", script, "isolated", *command])


if __name__ == "__main__":
    main(sys.argv[1:])
