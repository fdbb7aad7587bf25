"""Copies the plugin's skill into an agent's folder of skills, and takes it out again."""

from pathlib import Path

from tallboy.errors import SettingsError
from tallboy_agents.replacing import replace_file

FILE = "tallboy/SKILL.md"
PLUGIN = Path(__file__).parents[1] / "claude_plugin"
SIGNATURE = b"<!-- `tallboy setup` keeps this file up to date. Delete this line to make it your own. -->"


def _ours() -> bytes:
    return (PLUGIN / "skills" / FILE).read_bytes() + b"\n" + SIGNATURE + b"\n"


def difference(path: Path, wanted: bool) -> str | None:
    """A skill of that name that is the user's own is left alone."""
    try:
        present = path.read_bytes()
    except FileNotFoundError:
        return "+ the skill" if wanted else None
    except OSError as error:
        raise SettingsError(f"cannot read {path}: {error.strerror}") from error
    if SIGNATURE not in present or (wanted and present == _ours()):
        return None
    return "+ the skill, as it is now" if wanted else "- the skill"


def put(path: Path, wanted: bool) -> None:
    try:
        if wanted:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, _ours(), like=None)
        else:
            path.unlink(missing_ok=True)
            if path.parent.is_dir() and not path.parent.is_symlink() and not any(path.parent.iterdir()):
                path.parent.rmdir()
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from error
