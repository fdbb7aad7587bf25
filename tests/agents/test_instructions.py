"""Which files Claude Code loads by itself. tests/hosts/test_claude.py holds the same tables against the real one."""

import pytest

from tallboy_agents.instructions import imports, loaded_files
from tallboy_agents.workspace.stubs import NotesFile
from tests.support.instruction_files import LAYOUTS, lay_out


@pytest.mark.parametrize("layout", LAYOUTS)
def test_claude_code_loads(home, layout):
    cwd, loaded = lay_out(home, layout)
    assert set(loaded_files("claude-code", str(cwd))) == loaded


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("See @a.md and @~/b.txt#part\r\n@my\\ notes.md", ["a.md", "~/b.txt", "my notes.md"]),
        ("kim@a.md `@b.md` `` @c.md `` <!--\n@d.md\n--> @e.md", ["e.md"]),
        ("````md\n```\n@a.md\n```\n````\n@b.md\n~~~\r\n@c.md\r\n~~~\r\n@d.md\n```\n@e.md", ["b.md", "d.md"]),
    ],
)
def test_imports_are_read_from_running_text_only(text, names):
    assert imports(text) == names


def test_rules_that_link_in_a_circle_end(home):
    rules = home / ".claude/rules"
    rules.mkdir(parents=True)
    (rules / "one.md").write_text("Be brief.")
    for name in ("left", "right"):
        (rules / name).symlink_to(rules)
    assert loaded_files("claude-code", str(home)) == [str(rules / "one.md")]


def test_a_stub_keeps_every_import_and_makes_none_of_an_example(home):
    text = "Ask @kim, or read @style.txt first.\n\n```\n@example.md\n```\n"
    for name in ("CLAUDE.md", "style.txt", "example.md"):
        (home / name).write_text(text if name == "CLAUDE.md" else "Be brief.")
    NotesFile(home / "CLAUDE.md").stub()
    assert imports((home / "CLAUDE.md").read_text()) == ["style.txt"]
    assert NotesFile(home / "CLAUDE.md").text == text
