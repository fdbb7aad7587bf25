"""One URL of an embedding server: JSON in, bytes out, within a deadline."""

import ipaddress
import logging
import os
import time
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tallboy_daemon.embedding.base import EmbedderError

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 5
MAX_REPLY_BYTES = 32 << 20


class Endpoint:
    def __init__(self, url: str, key_variable: str | None) -> None:
        parts = urlsplit(url)
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        """The URL without any password or query, fit for messages."""
        self._url = url
        self._is_loopback = _is_loopback(parts.hostname or "")
        self._key_variable = key_variable
        self._client: httpx.Client | None = None

    def post(self, body: object, seconds: float) -> tuple[int, bytes]:
        """The reply's status and body."""
        import httpx

        deadline = time.monotonic() + seconds
        timeout = httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        try:
            request = self._connect().stream(
                "POST", self._url, json=body, headers=self._headers(), timeout=timeout
            )
            with request as response:
                return response.status_code, self._read(response, deadline)
        except (httpx.TimeoutException, TimeoutError) as error:
            raise EmbedderError(f"{self.name} did not answer in time; it may be overloaded") from error
        except httpx.ConnectError as error:
            raise EmbedderError(
                f"cannot reach {self.name} ({error}); start the server, or correct `embedding.url`"
            ) from error
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            # Not the error's own words, which can quote what was sent or received.
            raise EmbedderError(
                f"the exchange with {self.name} failed ({type(error).__name__}); check `embedding.url`"
            ) from error

    def _connect(self) -> "httpx.Client":
        import httpx

        if self._client is None:
            logging.getLogger("httpx").setLevel(logging.WARNING)  # else a line for every request
            try:
                # Naming a transport turns the environment's proxies off, and keeps its certificates.
                self._client = httpx.Client(transport=httpx.HTTPTransport() if self._is_loopback else None)
            except (OSError, ValueError, ImportError) as error:
                raise EmbedderError(
                    f"cannot reach {self.name}: a proxy or certificate variable is unusable "
                    f"({type(error).__name__})"
                ) from error
        return self._client

    def _headers(self) -> dict[str, str]:
        if not self._key_variable:
            return {}
        key = os.environ.get(self._key_variable, "").strip()
        if not key or not (key.isascii() and key.isprintable()):
            raise EmbedderError(
                f"{self._key_variable}, named by `embedding.api_key_variable`, holds no API key; "
                "set it and run `tallboy daemon restart`"
            )
        return {"Authorization": f"Bearer {key}"}

    def _read(self, response: "httpx.Response", deadline: float) -> bytes:
        """httpx times each read, so a reply that trickles in needs a deadline of its own."""
        body = bytearray()
        for piece in response.iter_bytes():
            body += piece
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(body) > MAX_REPLY_BYTES:
                raise EmbedderError(
                    f"{self.name} sent over {MAX_REPLY_BYTES >> 20} MB; check `embedding.url`"
                )
        return bytes(body)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
