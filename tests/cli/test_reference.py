from pathlib import Path

import click
import pytest

from tallboy.methods import METHODS
from tallboy_cli import reference
from tallboy_cli.app import tallboy
from tests.support.cli import run


def test_the_reference_is_up_to_date():
    written = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    assert written == reference.page(), "run: python -m tallboy_cli.reference > docs/commands.md"


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_a_command_with_user_and_json(method):
    command = tallboy.get_command(click.Context(tallboy), method)
    assert command.name == method.replace("_", "-")
    assert {"--user", "--json"} <= {name for option in command.params for name in option.opts}


def test_a_mistyped_command_gets_a_suggestion():
    assert "Did you mean 'search'?" in run("serach", code=2).stderr
    assert "Did you mean 'daemon stop'?" in run("stop", code=2).stderr
    assert "Did you mean 'forget'?" in run("delete", "x", code=2).stderr
