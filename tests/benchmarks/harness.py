"""What the benchmarks share: a daemon in a scratch home, and ways to measure it."""

import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.daemon import Daemon

KEPT_VARIABLES = ("PATH", "LANG", "HF_", "SSL_", "REQUESTS_CA", "CURL_CA", "TMPDIR")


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
        daemon = Daemon(timeout=3600)
        try:
            yield daemon, root / "home"
        finally:
            daemon.stop()


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def percentiles(times):
    """The median and the 95th percentile of seconds, in milliseconds."""
    return f"{statistics.median(times) * 1000:.1f} / {sorted(times)[int(len(times) * 0.95)] * 1000:.1f} ms"


def cpu_seconds(daemon):
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(daemon):
    """The most that was ever resident, less the mapped files that are resident now."""
    lines = Path(f"/proc/{daemon.process.pid}/status").read_text().splitlines()
    kilobytes = {line.split(":")[0]: int(line.split()[1]) for line in lines if line.endswith("kB")}
    return round((kilobytes["VmHWM"] - kilobytes["RssFile"]) / 1024)


def report(name, value):
    print(f"{name:<52}{value}", flush=True)
