"""How a command talks to the daemon, and the options that every such command takes."""

import functools
from collections.abc import Callable
from typing import Any

import click

from tallboy import wire
from tallboy_cli import terminal

Json = dict[str, Any]
CLIENT = "cli"


class Api:
    """Calls methods with plain JSON: the typed client would double the cost of a search."""

    def __init__(self, user: str | None = None, as_json: bool = False) -> None:
        self.user, self.as_json = user, as_json
        self._connection: wire.Connection | None = None

    @property
    def connection(self) -> wire.Connection:
        if not self._connection:
            from tallboy import lifecycle

            self._connection = lifecycle.connect()
        return self._connection

    def call(self, method: str, /, **params: Any) -> Json:
        """Parameters that are None are left to the daemon's defaults."""
        params = {"user": self.user, "client": CLIENT, **params}
        given = {name: value for name, value in params.items() if value is not None}
        result: Json = self.connection.call(method, given)
        return result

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
json_option = click.option("--json", "as_json", is_flag=True, help="Print the method's result as JSON.")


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
