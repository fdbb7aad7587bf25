import pytest

from tallboy_daemon.text import edits, error_lines, gists


def first(output):
    return error_lines.signatures(output, failed=True)[0]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("src/a.c:10:3: error: glaze undeclared", "/tmp/b/lib/z.c:998:12: error: glaze undeclared"),
        ("pot.rb:4: bad kiln state", r"C:\work\jug.rb:71: bad kiln state"),
        ("\x1b[31merror\x1b[0m: the kiln is cold", "error: the kiln is cold\r\n"),
        ("2026-01-02T10:00:01Z ERROR pool drained", "[Mar 4 09:12:44] worker-2 ERROR pool drained"),
        ("fatal: bad object 4f2a9c1", "fatal: bad object deadbe7f00"),
        (
            "Error: job 0b9a1c2e-77aa-4c1d-9e0f-aabbccddeeff was lost",
            "Error: job ffee11aa-0000-4c1d-bbbb-0123456789ab was lost",
        ),
        ("zsh:1: command not found: kiln", "/bin/bash: line 3: kiln: command not found"),
        ("why do I get TypeError: pot is not a function", "TypeError: pot is not a function"),
        ("Fehler: Der Ofen ist kalt (Zeile 4)", "Fehler: Der Ofen ist kalt (Zeile 90)"),
    ],
)
def test_an_error_is_the_same_whatever_varies(one, other):
    assert first(one) == first(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("ModuleNotFoundError: No module named 'clay'", "ModuleNotFoundError: No module named 'slip'"),
        ("error: upload got status 403", "error: upload got status 503"),
        ("a.ts(1,2): error TS2304: no", "a.ts(1,2): error TS2551: no"),
        ("sh: kiln: command not found", "sh: wheel: command not found"),
    ],
)
def test_names_and_codes_tell_errors_apart(one, other):
    assert first(one) != first(other)


def test_the_telling_line_is_neither_a_frame_nor_source_nor_the_summary():
    output = """Chunk ID: 1a2b
Output:
make: *** [fire] Error 1
Traceback (most recent call last):
  File "kiln.py", line 3, in fire
    raise OSError("cannot fire")
  12 | error = None
OSError: the door is open"""
    assert error_lines.telling(output) == ["OSError: the door is open", "make: *** [fire] Error 1"]


def test_an_error_after_much_noise_is_kept():
    noise = "\n".join(f"error: expected noise {a}{b}" for a in "ghijklmnop" for b in "qrstuvwxyz")
    assert "error: the shelf cracked" in error_lines.telling(f"{noise}\nerror: the shelf cracked")


def test_only_the_form_of_an_error_shows_a_failure_without_a_status():
    assert error_lines.shows_failure("pot.go:3:9: undefined: lid")
    assert error_lines.shows_failure("..F\n1 failed, 2 passed in 0.1s")
    assert not error_lines.shows_failure("error handling is done\n0 failed\n  pot_test.go:3: fired\nok")
    assert error_lines.signatures("nothing is missing", failed=False) == []


@pytest.mark.parametrize(
    ("command", "gist"),
    [
        ("cd /src/kiln && pytest -q 2>&1 | tail -5", "pytest -q"),
        ("cd web && npm test > out.log; cat out.log", "cd web && npm test"),
        ("git commit -m \"$(cat <<'EOF'\nFire; then cool\nEOF\n)\"", 'git commit -m "…"'),
        ("cat dump.sql | psql kiln", "psql kiln"),
        ("grep -c 'a > b; c' x && make \\\n  fire", "make fire"),
        ("for f in *.c; do wc -l $f; done", None),
        ("git diff | head; ls; kiln --help", None),
    ],
)
def test_a_gist_is_the_work_of_a_command(command, gist):
    assert gists.gist(command) == gist


def test_an_edit_gives_the_lines_that_changed():
    edit = "Edit\nfile_path: a.py\nold_string: keep\n  cone = 4\nnew_string: keep\n  cone = 6\nreplace_all: false"
    patch = "apply_patch\n*** Update File: a.py\n@@\n keep\n-  cone = 4\n+  cone = 6\n*** End Patch"
    assert edits.changed_lines(edit) == edits.changed_lines(patch) == ["- cone = 4", "+ cone = 6"]
    assert edits.changed_lines("Write\nfile_path: a.py\ncontent: new") == ["+ new"]
