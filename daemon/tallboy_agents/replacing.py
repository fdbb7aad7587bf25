"""Replaces one of the user's files in a single step, so that a crash leaves the old or the new."""

import os
import shutil
import tempfile
from pathlib import Path


def replace_file(path: Path, content: bytes, like: Path | None) -> None:
    """The new file has the permissions of `like`, or else is private."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".tallboy-")
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if like:
            shutil.copymode(like, draft)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
