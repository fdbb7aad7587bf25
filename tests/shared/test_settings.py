import tomllib
from pathlib import Path

import msgspec
import pytest

from tallboy import settings
from tallboy.errors import SettingsError

EXAMPLE = Path(__file__).parents[2] / "config.example.toml"


def keys(value, prefix=""):
    if isinstance(value, list | tuple):
        return {key for inner in value for key in keys(inner, prefix)}
    if not isinstance(value, dict):
        return set()
    return {key for name, inner in value.items() for key in (prefix + name, *keys(inner, f"{prefix}{name}."))}


def test_the_example_holds_the_defaults():
    assert settings.load(str(EXAMPLE)) == settings.Settings()


def test_the_example_shows_every_setting():
    shown = tomllib.loads(EXAMPLE.read_text().replace("\n#: ", "\n"))
    assert keys(msgspec.to_builtins(msgspec.convert(shown, settings.Settings))) == keys(shown)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[recording]\nauto_recrod = true", "auto_recrod.*auto_record"),
        ('[embedding]\nprovider = "magic"', "embedding.provider.*magic.*ollama"),
        ('[embedding]\nroles = ["user", "robot"]', "embedding.roles.*robot"),
        ('[recording]\nauto_record = "yes"', "recording.auto_record.*bool"),
        ('[[recording.sources]]\nformat = "text"', "recording.sources.*path"),
        ("[chunking]\nsize = 150", "overlap"),
        ("[redaction.patterns]\nbadge = '('", "badge"),
        ('[compaction]\nollama_url = "localhost:11434"', "ollama_url"),
        ('# mine\nuser =\xa0"kim"', "line 2.*NO-BREAK SPACE"),
        ("user = “kim”", "line 1.*LEFT DOUBLE QUOTATION MARK"),
        ("user = ", "line 1|end of document"),
    ],
)
def test_a_wrong_key_or_value_is_named(home, text, named):
    (home / "config.toml").write_text(text)
    with pytest.raises(SettingsError, match=f"config.toml.*({named})"):
        settings.load(str(home / "config.toml"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_may_be_saved_as_on_windows(home, encoding):
    (home / "config.toml").write_bytes('# café\r\nuser = "zoé"'.encode(encoding))
    assert settings.load(str(home / "config.toml")).user == "zoé"
