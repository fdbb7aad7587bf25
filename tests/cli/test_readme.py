"""The README's example is what the commands print."""

import re
import shlex
import time

import pytest

from tests.shared.test_manual import ROOT
from tests.support.cli import run
from tests.support.work_logs import ClaudeWork

ERROR = "sqlalchemy.exc.TimeoutError: QueuePool limit of size 5 overflow 10 reached"
TESTS = "uv run pytest -q"


@pytest.fixture
def utc(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


def test_the_example_is_true(daemon, home, monkeypatch, utc):
    (shop := home / "shop").mkdir()
    monkeypatch.chdir(shop)
    (shop / "db.py").write_text("def cart(id):\n    with Session() as db:\n        return db.get(Cart, id)\n")
    work = ClaudeWork("checkout", str(shop), "fix-checkout").say("Checkout hangs under load. Find out why.")
    work.run(TESTS, f"{ERROR}\n1 failed, 40 passed", 1).run("cat db.py", "db = Session()")
    work.say("cart() never closes its session, so the pool runs dry.", "assistant")
    work.edit(f"{shop}/db.py", "db = Session()", "with Session() as db:").run(TESTS, "41 passed")
    work.run("git commit -am 'Close sessions'", "[fix-checkout 4be1c07] Close sessions").run(
        TESTS, "41 passed"
    )
    work.write(home)
    daemon("sync")

    example = re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[0]
    commands = re.findall(r"^\$ tallboy (.*)", example, re.MULTILINE)
    assert [command.split()[0] for command in commands] == ["fix", "how", "blame"]
    printed = "\n".join(f"$ tallboy {each}\n{run(*shlex.split(each)).stdout}" for each in commands)
    assert printed == example, printed
