"""Which files of a folder are worth storing."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator

from tallboy import textfiles
from tallboy.errors import InvalidParams

VENDORED = frozenset(
    ("node_modules", "bower_components", "vendor", "third_party", "site-packages", "__pycache__", "Pods")
)
BUILT = frozenset(("build", "dist", "target"))


class Selection:
    """The text files among some paths, and by reason what was left out.

    A file that is named itself must be usable, so that a mistake stores nothing.
    """

    def __init__(self, paths: tuple[str, ...]) -> None:
        self.skipped: dict[str, list[str]] = defaultdict(list)
        self.files = list(dict.fromkeys(file for path in paths for file in self._named(path)))

    def _named(self, path: str) -> Iterator[str]:
        if os.path.isdir(path):
            yield from self._walk(path)
        elif not os.path.exists(path):
            raise InvalidParams(f"{path} does not exist. To store words rather than a file, use --text.")
        elif reason := _unusable(path):
            raise InvalidParams(f"cannot store {path}: it is {reason}.")
        else:
            yield path

    def _walk(self, root: str) -> Iterator[str]:
        def unreadable(error: OSError) -> None:
            self.skipped["unreadable"].append(error.filename)

        for folder, folders, files in os.walk(root, onerror=unreadable):
            folders[:] = [name for name in sorted(folders) if self._keep(os.path.join(folder, name))]
            yield from filter(self._keep, (os.path.join(folder, name) for name in sorted(files)))

    def _keep(self, path: str) -> bool:
        if reason := _unwanted(path):
            self.skipped[reason].append(path)
        return not reason


def _unwanted(path: str) -> str | None:
    name = os.path.basename(path)
    if name.startswith("."):
        return "hidden"
    if os.path.islink(path):
        return "a symbolic link"
    if not os.path.isdir(path):
        return _unusable(path)
    if name in VENDORED or os.path.exists(os.path.join(path, "pyvenv.cfg")):
        return "vendored"
    return "build output" if name in BUILT else None


def _unusable(path: str) -> str | None:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            return "not a regular file"
        with open(path, "rb") as file:
            sample = file.read(textfiles.SAMPLE_BYTES)
    except OSError:
        return "unreadable"
    if textfiles.is_binary(sample):
        return "binary"
    if status.st_size > textfiles.MAX_FILE_BYTES:
        return f"larger than {textfiles.MAX_FILE_BYTES >> 20} MB"
    if status.st_size > len(sample):
        return None
    if not (encoding := textfiles.encoding_of(sample)):
        return "in an encoding that cannot be told"
    return None if sample.decode(encoding, "replace").strip() else "empty"
