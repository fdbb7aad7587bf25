"""One client's calls, and the events that it subscribed to."""

import asyncio
import contextlib
from typing import Any

from tallboy_daemon.api import rpc
from tallboy_daemon.api.call import Call
from tallboy_daemon.api.channel import Channel
from tallboy_daemon.api.dispatch import Dispatcher
from tallboy_daemon.runtime import failures
from tallboy_daemon.runtime.events import Notice
from tallboy_daemon.services import Services


class Connection:
    """Requests are answered in order, so a client that stops reading only holds up itself."""

    def __init__(self, services: Services, dispatcher: Dispatcher, channel: Channel) -> None:
        self._services, self._dispatcher, self._channel = services, dispatcher, channel
        self._subscription = contextlib.ExitStack()
        self._mid_line = asyncio.Lock()

    async def serve(self) -> None:
        try:
            async for line in self._channel.lines():
                if line and not line.isspace():
                    await self._answer(line)
        except OSError:
            failures.log.debug("a client went away")
        finally:
            self._subscription.close()
            self._channel.close()

    async def _answer(self, line: bytearray) -> None:
        """Events may go out while the call runs, but not once its reply has begun."""
        parts = rpc.answer(line, self._perform)
        if first := await anext(parts, None):
            async with self._mid_line:
                await self._channel.send(first)
                async for part in parts:
                    await self._channel.send(part)

    async def _perform(self, method: str, params: Any) -> Any:
        return await self._dispatcher.perform(method, params, self._subscribe, self._channel.is_heard)

    def _subscribe(self, call: Call) -> None:
        self._subscription.close()
        activity = getattr(call.params, "activity", False)
        notices = self._subscription.enter_context(self._services.events.subscription(call.user, activity))
        self._subscription.callback(asyncio.create_task(self._forward(call, notices)).cancel)

    async def _forward(self, call: Call, notices: asyncio.Queue[Notice]) -> None:
        try:
            while notice := await notices.get():
                hidden = (await call.read_visibility()).hidden if call.home and notice.wings else ()
                if not set(hidden) & set(notice.wings):
                    async with self._mid_line:
                        await self._channel.send(
                            rpc.encode({"jsonrpc": "2.0", "method": "event", "params": notice.event})
                        )
        except ConnectionError:
            failures.log.debug("a subscriber went away")
        except Exception as error:  # noqa: BLE001 - reported; hanging up tells the client to subscribe again
            failures.report("sending events", error)
            self._channel.abort()
