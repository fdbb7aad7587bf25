"""How a command talks to the daemon, and the options that every such command takes."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import click

from tallboy import wire
from tallboy.errors import InvalidParams, NotFound
from tallboy_cli.console import terminal

Json = dict[str, Any]
CLIENT = "cli"
HERE = "."


def working_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError as error:
        raise InvalidParams("the working directory no longer exists. Name the wing with --wing.") from error


def placed(wing: str | None) -> Json:
    """The parameters that choose the wing of a write: the one named, or else the working directory's."""
    return {"cwd": working_directory()} if wing is None else {"wing": wing}


class Api:
    """Calls methods with plain JSON: the typed client would double the cost of a search."""

    def __init__(self, user: str | None = None, as_json: bool = False) -> None:
        self.user, self.as_json = user, as_json
        self.started_daemon = False
        self._connection: wire.Connection | None = None

    def connect(self) -> wire.Connection:
        self._connection = self._connection or wire.if_current()
        if not self._connection:
            from tallboy_agents import daemon_start

            daemon_start.start(terminal.Waiting())
            self._connection, self.started_daemon = wire.Connection(), True
        return self._connection

    def parameters(self, params: Json) -> Json:
        """Those that are None are left to the daemon's defaults.

        The working directory goes along only where it names the wing, because it hides private wings.
        """
        common = {"user": self.user, "client": CLIENT}
        if params.get("wing") == HERE:
            common["cwd"] = working_directory()
        return {name: value for name, value in (common | params).items() if value is not None}

    def call(self, method: str, /, **params: Any) -> Json:
        result: Json = self.connect().call(method, self.parameters(params))
        return result

    def pages(self, method: str, /, **params: Any) -> Iterator[Json]:
        yield (page := self.call(method, **params))
        while page["cursor"]:
            yield (page := self.call(method, **params | {"cursor": page["cursor"]}))

    def wing_name(self, wing: str) -> str:
        """The name that `.` stands for. Any other name is itself."""
        if wing != HERE:
            return wing
        for found in self.call("wings", wing=wing)["items"]:
            return str(found["name"])
        raise NotFound(f"nothing is stored for {working_directory()}. `tallboy wings` lists the wings.")

    def report(self, result: Json, sentence: str) -> None:
        """Like `show`, for a result that one line describes."""
        self.show(result, lambda _: terminal.say(terminal.paint(sentence)))

    def show(self, result: Json, render: Callable[[Json], object]) -> None:
        """Prints the result as it is for `--json`, and otherwise for people."""
        (terminal.say_json if self.as_json else render)(result)

    def close(self) -> None:
        if self._connection:
            self._connection.close()


user_option = click.option(
    "--user",
    metavar="NAME",
    help="Act as this user. The default is the owner.",
    callback=lambda ctx, _, user: ctx.find_root().params.get("user") if user is None else user,
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def api_command(name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """Like `click.command`, adding `--user` and `--json`. The function's first argument is an `Api`."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def run(user: str | None, as_json: bool, **params: Any) -> None:
            api = Api(user, as_json)
            try:
                function(api, **params)
            finally:
                api.close()

        return json_option(user_option(click.command(name)(run)))

    return decorate


def files_pending(status: Json) -> int:
    return sum(source["pending"] for source in status["sources"])


def is_backfilling(status: Json) -> bool:
    return files_pending(status) > 0 or any(source["state"] == "backfilling" for source in status["sources"])
