"""Runs each call's handler."""

import importlib
import pkgutil
from typing import Any

from tallboy_daemon.api import handlers
from tallboy_daemon.api.call import HANDLERS, Call
from tallboy_daemon.services import Services


class Dispatcher:
    def __init__(self, services: Services) -> None:
        self._services = services
        for module in pkgutil.iter_modules(handlers.__path__):
            importlib.import_module(f"{handlers.__name__}.{module.name}")

    async def perform(self, call: Call) -> Any:
        return await HANDLERS[call.params.method](call, call.params)
