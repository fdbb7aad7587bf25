"""Runs a host that is a server for as long as a test needs it."""

import contextlib
import os
import socket
import subprocess

from tests.hosts.isolation import host_environment, require_isolation
from tests.support.daemon import eventually


@contextlib.contextmanager
def serving(*command, port, **variables):
    """Any port is free, since the tests have a loopback of their own."""

    def is_listening():
        assert server.poll() is None, "the server exited"
        with socket.socket() as connection:
            return connection.connect_ex(("127.0.0.1", port)) == 0

    require_isolation()
    environment = host_environment(**variables)
    with subprocess.Popen(
        command, cwd=os.environ["HOME"], env=environment, stdin=subprocess.DEVNULL
    ) as server:
        try:
            eventually(is_listening, seconds=300)
            yield
        finally:
            server.terminate()
