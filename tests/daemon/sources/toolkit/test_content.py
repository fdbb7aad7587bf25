import pytest

from tallboy_daemon.sources.base import FileChange
from tallboy_daemon.sources.toolkit.content import cut_spans, epoch_ms, text_of, without_data_urls
from tallboy_daemon.sources.toolkit.tools import file_changes, is_own_tool, render_call

PAYLOAD = "QUJD" * 4096


@pytest.mark.parametrize(
    "value", ["2026-01-01T00:00:00Z", "2026-01-01T01:00:00+01:00", 1767225600, "1767225600.0", 1767225600000]
)
def test_times(value):
    assert epoch_ms(value) == 1767225600000


@pytest.mark.parametrize("value", [None, "", "soon", "²", True, -5, 10**400, float("nan"), "9999-01-01", {}])
def test_absurd_times_are_none(value):
    assert epoch_ms(value) is None


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PAYLOAD}},
        {"type": "image", "mimeType": "image/png", "data": PAYLOAD},
        {"type": "input_image", "image_url": f"data:image/png;base64,{PAYLOAD}"},
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PAYLOAD}"}},
        {"inlineData": {"mimeType": "image/png", "data": PAYLOAD}},
    ],
)
def test_binary_blocks_become_placeholders(block):
    assert text_of([{"text": "see"}, block]) == "see\n[image: image/png, 12 KB]"


def test_data_urls_become_placeholders():
    assert without_data_urls(f"url(data:image/png;base64,{PAYLOAD})") == "url([image: image/png, 12 KB])"


def test_spans_are_cut_but_quotations_stay():
    assert cut_spans("<x>a</x>\n  kept\n\n<x>b</x>\n", "<x>", "</x>", whole_lines=True) == "  kept"
    for quoted in ("why is <x>a</x> here?", "an unclosed <x>\n"):
        assert cut_spans(quoted, "<x>", "</x>", whole_lines=True) == quoted


def test_a_call_shows_its_strings_verbatim():
    arguments = {"command": 'grep "a\\b"\nls', "edits": [{"old": "é"}], "lines": [1, 2], "all": True}
    assert render_call("Bash", arguments) == (
        'Bash\ncommand: grep "a\\b"\nls\nedits[0].old: é\nlines: [1,2]\nall: true'
    )


def test_file_changes():
    patch = "*** Begin Patch\n*** Add File: a\n+1\n+2\n*** Update File: b\n@@\n-x\n+y\n*** Delete File: c\n"
    assert file_changes("shell", {"command": ["apply_patch", patch]}) == (
        FileChange("a", "create", 2, 0),
        FileChange("b", "modify", 1, 1),
        FileChange("c", "delete", 0, 0),
    )
    edit = {"file_path": "a", "old_string": "1\n2\n3", "new_string": "1\nx\ny\n3"}
    assert file_changes("Edit", edit) == (FileChange("a", "modify", 2, 1),)
    assert file_changes("Write", {"file_path": "a", "content": "1\n2\n"}) == (FileChange("a", "create", 2),)
    assert file_changes("Read", {"file_path": "a"}) == ()


def test_own_tools():
    own = ["mcp__tallboy__search", "mcp__dali__search_memory", "mcp_dali_get_audit_log", "dali_store"]
    assert all(map(is_own_tool, own))
    assert not any(map(is_own_tool, ["search_memory", "mcp__dali__paint", "medali_search", "Bash"]))
