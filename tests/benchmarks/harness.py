"""What the benchmarks share: a daemon in a scratch home, and ways to measure it."""

import contextlib
import os
import statistics
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from tests.support.daemon import Daemon
from tests.support.processes import children

KEPT_VARIABLES = ("PATH", "LANG", "HF_", "SSL_", "REQUESTS_CA", "CURL_CA", "TMPDIR")
WATCH_SECONDS = 0.25

_WORKERS_PEAK = Counter()


@contextlib.contextmanager
def scratch(folder=None):
    """An unstarted daemon and its home. With `folder`, they are kept there for another run."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))
    with tempfile.TemporaryDirectory(prefix="tb") as temporary:
        root = Path(folder or temporary)
        (root / "home").mkdir(parents=True, exist_ok=True)
        for name in [name for name in os.environ if not name.startswith(KEPT_VARIABLES)]:
            del os.environ[name]
        os.environ.update(HOME=str(root / "home"), TALLBOY_HOME=str(root / "data"))
        daemon, ended = Daemon(timeout=3600), threading.Event()
        threading.Thread(target=_watch_workers, args=(daemon, ended)).start()
        try:
            yield daemon, root / "home"
        finally:
            ended.set()
            daemon.stop()


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def percentiles(times):
    """The median and the 95th percentile of seconds, in milliseconds."""
    return f"{statistics.median(times) * 1000:.1f} / {sorted(times)[int(len(times) * 0.95)] * 1000:.1f} ms"


def cpu_seconds(daemon):
    """With that of the workers that have ended."""
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def _peak_kilobytes(pid):
    """The most that was ever resident, less the mapped files that are resident now."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    kilobytes = {line.split(":")[0]: int(line.split()[1]) for line in lines if line.endswith("kB")}
    return kilobytes["VmHWM"] - kilobytes["RssFile"]


def peak_megabytes(daemon):
    """With its workers', as if all had peaked at once."""
    return round((_peak_kilobytes(daemon.process.pid) + _WORKERS_PEAK[daemon.process.pid]) / 1024)


def _watch_workers(daemon, ended):
    while not ended.wait(WATCH_SECONDS):
        with contextlib.suppress(
            AttributeError, KeyError, FileNotFoundError, ProcessLookupError
        ):  # One ended.
            pid = daemon.process.pid
            _WORKERS_PEAK[pid] = max(_WORKERS_PEAK[pid], sum(map(_peak_kilobytes, children(pid))))


def report(name, value):
    print(f"{name:<52}{value}", flush=True)
