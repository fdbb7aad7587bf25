"""Starts real daemons from a process that has imported them already. Their imports were a third of the suite's time."""

import multiprocessing
import os
import runpy
import subprocess
import time

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.support.preloaded"])


def _run(environment):
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    runpy.run_module("tallboy_daemon", run_name="__main__")


class Forked:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self):
        self._process = _CONTEXT.Process(target=_run, args=(dict(os.environ),))
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def send_signal(self, number):
        os.kill(self.pid, number)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("the daemon", timeout)
        return self.poll()
