"""A repository's git remote, as `host/owner/name`. Clones share it, whatever address each was made from."""

import configparser
import os
import re

_ADDRESS = re.compile(r"(?P<host>\w[\w.-]+)(?::\d+/|:/?|/)(?P<path>[^?#\s]+)")
_MOST_CHARACTERS = 1 << 18


def normalised(address: object) -> str | None:
    """Without scheme, credentials, port or query. None for a local path, which means nothing elsewhere."""
    if not isinstance(address, str):
        return None
    scheme, is_url, rest = address.strip().strip('"').rpartition("://")
    rest = rest.rpartition("@")[2]
    found = _ADDRESS.match(rest)
    if not found or scheme == "file" or not (is_url or rest.startswith(f"{found['host']}:")):
        return None
    path = found["path"].strip("/").removesuffix(".git")
    return f"{found['host'].lower()}/{path}" if path and path.isprintable() else None


def of_repository(git_folder: str) -> str | None:
    """Its `origin`, or its only remote."""
    path = os.path.join(git_folder, "config")
    if not os.path.isfile(path):
        return None
    config = configparser.RawConfigParser(strict=False, allow_no_value=True, inline_comment_prefixes="#;")
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            # To git, indentation means nothing.
            config.read_file(line.strip() for line in file.read(_MOST_CHARACTERS).splitlines())
    except (OSError, configparser.Error):
        return None  # The project is still known by its folder.
    names = [name for name in config.sections() if name.startswith("remote ")]
    chosen = names[0] if len(names) == 1 else 'remote "origin"'
    return normalised(config.get(chosen, "url", fallback=None))
