"""Where an export waits on its way to standard output, and the removal of those that a killed command left."""

import os
import re
import shutil
import tempfile

from tallboy import lifecycle, paths

_PREFIX = "staged-export-"
_NAME = re.compile(rf"{_PREFIX}([0-9]{{1,9}})-\w+")


def new_folder() -> tempfile.TemporaryDirectory[str]:
    """Its name holds this process's id."""
    os.makedirs(paths.data_folder(), mode=0o700, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix=f"{_PREFIX}{os.getpid()}-", dir=paths.data_folder())


def remove_abandoned() -> None:
    for name in os.listdir(paths.data_folder()):
        if (staged := _NAME.fullmatch(name)) and not lifecycle.is_alive(int(staged[1])):
            shutil.rmtree(os.path.join(paths.data_folder(), name))
