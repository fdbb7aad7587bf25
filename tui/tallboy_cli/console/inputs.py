"""What the user gives besides options: the command's words, standard input, and a yes or no."""

import json
import sys
from typing import Any

import click

from tallboy import textfiles
from tallboy.errors import InvalidParams
from tallboy_cli.console import terminal


def standard_input(remedy: str = "Give the text as an argument, or pipe it in.") -> str:
    data = sys.stdin.buffer.read(textfiles.MAX_FILE_BYTES + 1) if sys.stdin else b""
    if len(data) > textfiles.MAX_FILE_BYTES:
        raise InvalidParams(f"standard input is larger than the limit of {textfiles.MAX_FILE_BYTES >> 20} MB")
    text = textfiles.decode(data, "standard input")
    if not text.strip():
        raise InvalidParams(f"standard input is empty. {remedy}")
    return text


def text_of(words: tuple[str, ...]) -> str:
    """The words as one text. `-`, or none at all in a pipe, means standard input."""
    if words == ("-",) or not (words or terminal.is_interactive()):
        return standard_input().removesuffix("\n")
    if not "".join(words).strip():
        raise click.UsageError("The text is missing. Give it as an argument, or pipe it in.")
    return " ".join(words)


def unseen(what: str) -> str:
    """A text that must stay off the screen and out of the shell's history."""
    if not terminal.is_interactive():
        piped = standard_input("Pipe the text in, or run this on a terminal.")
        return piped.removesuffix("\n").removesuffix("\r")
    return str(click.prompt(f"{what} (not shown)", hide_input=True, err=True))


def agreed(question: str, undone: str) -> bool:
    """Asks, with no as the default. Without a terminal it fails, saying that nothing was `undone`."""
    if not terminal.is_interactive():
        raise click.ClickException(
            f"nothing was {undone}: there is no terminal to ask on. Add --yes to go ahead."
        )
    try:
        return click.confirm(question, default=False, err=True)
    except click.Abort:
        print(file=sys.stderr)
        return False


class JsonObject(click.ParamType[dict[str, Any]]):
    name = "json"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> dict[str, Any]:
        try:
            return json_object(value)
        except ValueError as error:
            self.fail(f'{error}. Write an object, such as {{"key": "value"}}.', param, ctx)


def json_object(text: str) -> dict[str, Any]:
    """Raises ValueError with what is wrong."""
    try:
        value = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({getattr(error, 'msg', 'nested too deeply')})") from error
    if not isinstance(value, dict):
        raise ValueError("it is not a JSON object")
    return value
