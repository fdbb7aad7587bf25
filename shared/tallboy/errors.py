"""Errors, the same on both sides of the socket. A message names the cause and, if it can, the remedy."""

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
UNKNOWN_METHOD = -32601


class TallboyError(Exception):
    """`code` is the JSON-RPC error code."""

    code = -32603


class InvalidParams(TallboyError):
    code = -32602


class NotFound(TallboyError):
    """Unknown, or hidden from the caller: the two look the same on purpose."""

    code = -32001


class Forbidden(TallboyError):
    code = -32002


class StoreError(TallboyError):
    """The store cannot be opened, read or written."""

    code = -32003


class Unavailable(TallboyError):
    """The daemon, or the embedder that a call needs, does not answer."""

    code = -32004


class SettingsError(TallboyError):
    code = -32005


def from_reply(code: int, message: str) -> TallboyError:
    kind = next((kind for kind in TallboyError.__subclasses__() if kind.code == code), TallboyError)
    error = kind(message)
    error.code = code
    return error
