"""Where Tallboy keeps things. Plain strings, because hooks cannot afford to import pathlib."""

import os
import sys

STUB_BACKUP_SUFFIX = ".pre-tallboy.bak"
"""Added to a file's name for the copy that `index-workspace --stub` keeps beside it."""


def _from_environment(name: str) -> str | None:
    value = os.environ.get(name)
    return os.path.abspath(os.path.expanduser(value)) if value else None


def data_folder() -> str:
    if home := _from_environment("TALLBOY_HOME"):
        return home
    # What platformdirs says in the usual cases, since importing it would double the cost of a hook.
    usual = os.environ.get("XDG_DATA_HOME") or os.path.join(os.environ.get("HOME", ""), ".local/share")
    if sys.platform == "linux" and os.path.isabs(usual) and usual == os.path.normpath(usual).strip():
        return os.path.join(usual, "tallboy")
    import platformdirs

    return platformdirs.user_data_dir("tallboy")


def config_file() -> str:
    if home := _from_environment("TALLBOY_HOME"):
        return os.path.join(home, "config.toml")
    import platformdirs

    return os.path.join(platformdirs.user_config_dir("tallboy"), "config.toml")


def socket_file() -> str:
    # Beside the store rather than in XDG_RUNTIME_DIR, which logins and services see differently.
    return _from_environment("TALLBOY_SOCKET") or os.path.join(data_folder(), "tallboy.sock")


def store_file() -> str:
    return os.path.join(data_folder(), "tallboy.db")


def lock_file() -> str:
    """Locked by the running daemon, and holding its process id."""
    return os.path.join(data_folder(), "tallboy.lock")


def log_file() -> str:
    return os.path.join(data_folder(), "tallboy.log")
