import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tallboy import errors, reference, wire
from tallboy.methods import METHODS

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text(encoding="utf-8")
RUNNERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
EXAMPLES = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL)


def test_the_page_has_not_drifted():
    assert reference.page(PAGE) == PAGE, "run `make docs`"
    assert set(re.findall(r"^### `(\w+)`", PAGE, re.MULTILINE)) == set(METHODS)


def test_the_errors_and_limits_are_the_real_ones():
    for kind in (errors.TallboyError, *errors.TallboyError.__subclasses__()):
        assert f"| {kind.code} | `{kind.__name__}` |" in PAGE or kind.__module__ != errors.__name__
    assert f"at most {wire.MAX_REQUEST_BYTES >> 20} MiB" in PAGE


@pytest.mark.parametrize(("language", "code"), EXAMPLES, ids=[language for language, _ in EXAMPLES])
def test_the_example_runs(daemon, language, code):
    if "socat" in code and not shutil.which("socat"):
        pytest.skip("socat is not installed")
    done = subprocess.run([*RUNNERS[language], code], capture_output=True, text=True, timeout=60, check=True)
    assert "Staging listens on port 8443." in done.stdout.splitlines()[-1]
