"""Tallboy's contract: the socket's methods and records, the settings, and the clients."""

__version__ = "0.2.0"
__all__ = ["AsyncClient", "Client", "TallboyError", "__version__"]

# Hooks run before every prompt, so importing this package loads nothing, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tallboy.client import AsyncClient, Client
    from tallboy.errors import TallboyError
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module 'tallboy' has no attribute {name!r}")
        from tallboy import client

        return getattr(client, name)
