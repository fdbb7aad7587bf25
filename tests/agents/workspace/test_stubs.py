import pytest

from tallboy.errors import InvalidParams
from tallboy_agents.instructions import loaded_files
from tallboy_agents.workspace.stubs import NotesFile

NOTES = "## Café\nIt opens at nine.\n"


@pytest.fixture
def path(home):
    (home / "CLAUDE.md").write_text(NOTES)
    return home / "CLAUDE.md"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_stubbing_twice_and_restoring_gives_back_the_same_bytes_and_mode(path, encoding):
    original = NOTES.replace("\n", "\r\n").rstrip().encode(encoding)
    path.write_bytes(original)
    path.chmod(0o640)
    NotesFile(path).stub()
    NotesFile(path).stub()
    assert "nine" not in path.read_text()
    assert NotesFile(path).text == NOTES.rstrip()
    NotesFile(path).restore()
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (original, 0o640)
    assert list(path.parent.iterdir()) == [path]


def test_notes_added_to_a_stub_survive_another_stub_and_a_restore(path):
    for note in ("first", "second"):
        NotesFile(path).stub()
        path.write_text(f"{path.read_text()}{note}\n")
    assert "first" not in path.read_text()
    NotesFile(path).restore()
    assert path.read_text() == f"{NOTES}\nfirst\n\nsecond\n"


@pytest.mark.parametrize("change", [NotesFile.stub, NotesFile.restore])
def test_an_overwritten_stub_is_left_for_the_user_to_merge(path, change):
    NotesFile(path).stub()
    path.write_text("All new.\n")
    file = NotesFile(path)
    with pytest.raises(InvalidParams, match="overwritten"):
        change(file)
    assert (path.read_text(), file.backup.read_text()) == ("All new.\n", NOTES)


def test_a_deleted_stub_is_restored(path):
    NotesFile(path).stub()
    path.unlink()
    NotesFile(path).restore()
    assert path.read_text() == NOTES


def test_a_file_written_to_since_it_was_indexed_is_not_stubbed(path):
    file = NotesFile(path)
    path.write_text(NOTES + "More.\n")
    with pytest.raises(InvalidParams, match="changed"):
        file.stub()
    assert path.read_text() == NOTES + "More.\n"


def test_a_host_loads_its_own_files_and_their_imports_until_they_are_stubbed(path, home):
    agents, personal = home / "AGENTS.md", home / ".codex" / "AGENTS.md"
    personal.parent.mkdir()
    personal.write_text("Be brief.")
    agents.write_text("@CLAUDE.md\nRun make.")
    path.write_text(f"@AGENTS.md\n{NOTES}")
    below = str(home / "src" / "deep")
    assert loaded_files("claude-code", str(home)) == [str(path), str(agents)]
    assert loaded_files("claude-code", below) == [str(path)]
    assert loaded_files("codex", below) == [str(agents), str(personal)]
    assert loaded_files("gemini-cli", below) == []
    NotesFile(path).stub()
    assert loaded_files("claude-code", str(home)) == [str(agents)]
    assert NotesFile(path).text == f"@AGENTS.md\n{NOTES}"


def test_a_hosts_folder_may_be_named_with_a_tilde(home, monkeypatch):
    notes = home / "work" / "CLAUDE.md"
    notes.parent.mkdir()
    notes.write_text("Be brief.")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "~/work")
    assert str(notes.resolve()) in loaded_files("claude-code", str(home))
