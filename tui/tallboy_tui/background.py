"""Runs calls to the daemon beside the interface, so that no key ever waits for one."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from textual.dom import DOMNode

from tallboy import TallboyError
from tallboy.errors import Unavailable

P = ParamSpec("P")
Node = TypeVar("Node", bound=DOMNode)


def reads(method: Callable[Concatenate[Node, P], Awaitable[None]]) -> Callable[Concatenate[Node, P], None]:
    """A newer call cancels the one before. A missing daemon is the banner's to report."""

    @wraps(method)
    def start(node: Node, /, *args: P.args, **kwargs: P.kwargs) -> None:
        work: Any = partial(_reporting, node, partial(method, node, *args, **kwargs), quiet=Unavailable)
        node.run_worker(work, group=method.__name__, exclusive=True)

    return start


def writes(method: Callable[Concatenate[Node, P], Awaitable[None]]) -> Callable[Concatenate[Node, P], None]:
    """Runs to its end whatever the user does next, and every failure is reported."""

    @wraps(method)
    def start(node: Node, /, *args: P.args, **kwargs: P.kwargs) -> None:
        work: Any = partial(_reporting, node.app, partial(method, node, *args, **kwargs))
        node.app.run_worker(work)

    return start


async def _reporting(node: DOMNode, call: Callable[[], Awaitable[None]], quiet: Any = ()) -> None:
    try:
        await call()
    except TallboyError as error:
        if not isinstance(error, quiet):
            node.app.notify(str(error), severity="error")
