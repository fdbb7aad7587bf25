"""One URL of an embedding server: JSON in, bytes out, within a deadline."""

import ipaddress
import logging
import os
import time
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tallboy_daemon.embedding.base import Busy, EmbedderError

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 5
MAX_REPLY_BYTES = 32 << 20
LONGEST_WAIT_SECONDS = 3600
PASSING_SECONDS, PASSING_REFUSALS = 60, 3
"""A longer wait, or more refusals in a row, is no passing rush but a quota that the user should hear of."""


class Endpoint:
    def __init__(self, url: str, key_variable: str | None) -> None:
        parts = urlsplit(url)
        self.name = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        """The URL without any password or query, fit for messages."""
        self._url = url
        self._is_loopback = _is_loopback(parts.hostname or "")
        self._key_variable = key_variable
        self._client: httpx.Client | None = None
        self._quiet_until, self._refusals = 0.0, 0

    def post(self, body: object, seconds: float) -> tuple[int, bytes]:
        """The reply's status and body."""
        import httpx

        if time.monotonic() < self._quiet_until:
            raise self._busy()
        deadline = time.monotonic() + seconds
        timeout = httpx.Timeout(seconds, connect=min(seconds, CONNECT_SECONDS))
        try:
            request = self._connect().stream(
                "POST", self._url, json=body, headers=self._headers(), timeout=timeout
            )
            with request as response:
                self._heed(response)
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

    def _heed(self, response: "httpx.Response") -> None:
        """Refused requests count against a server's limit, so none is sent for as long as it asks."""
        wait = _seconds_asked(response.headers.get("retry-after", ""))
        if response.status_code == 429 or (response.status_code > 500 and wait):
            self._quiet_until = max(self._quiet_until, time.monotonic() + min(wait, LONGEST_WAIT_SECONDS))
            self._refusals += 1
            raise self._busy()
        self._refusals = 0

    def _busy(self) -> Busy:
        left = max(self._quiet_until - time.monotonic(), 0)
        message = f"{self.name} is busy or over its rate limit or quota, and will be tried again"
        return Busy(message, left, passing=left <= PASSING_SECONDS and self._refusals <= PASSING_REFUSALS)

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


def _seconds_asked(retry_after: str) -> float:
    """The header holds seconds or a date. Anything else asks for no wait."""
    if retry_after.replace(".", "", 1).isdecimal():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0
    return max((moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return address.is_loopback or address.is_unspecified
