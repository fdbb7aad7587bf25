"""What forked daemons find imported."""

import importlib
import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # As the daemon does before it imports numpy.
for name in ("pytest", "tallboy_daemon.main", "tallboy_daemon.api.server", "tests.support.forking"):
    importlib.import_module(name)
importlib.import_module("chardet").detect(b"Reading the settings loads its models.")
