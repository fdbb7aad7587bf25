"""What the embedders that ask a server share: deadlines, checks, and getting past a text it refuses."""

import logging
import threading
import time
import zlib
from abc import abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future

import msgspec
import numpy as np

from tallboy.settings import Embedding
from tallboy_daemon.embedding.base import Embedder, EmbedderError, TextFailed, Vectors, beginning, prefixes
from tallboy_daemon.embedding.endpoint import Endpoint

log = logging.getLogger(__name__)

BATCH_SECONDS = 120
"""Long enough for a server to load its model first."""
STUCK_SECONDS = 15
"""A query unanswered for this long means more than a busy moment."""
SHORTEST_TEXT = 16
PROBE = "Is this embedding server working?"
REFUSALS = (400, 413, 422, 500)
"""Statuses that one text can cause. Some servers answer 500 to an overlong text."""


class Refused(EmbedderError):
    """The server is up but gave no usable vectors, perhaps because of one text."""

    def __init__(self, message: str, reply: bytes = b"") -> None:
        super().__init__(message)
        self.reply = reply


class RemoteEmbedder(Embedder):
    def __init__(self, settings: Embedding, model: str, url: str) -> None:
        self.model = model
        self._settings = settings
        self._endpoint = Endpoint(url, settings.api_key_variable)
        self._document_prefix, self._query_prefix = prefixes(model, settings)
        self._dimensions = 0
        self._overdue: tuple[Future[Vectors], float] | None = None

    @abstractmethod
    def _body(self, texts: list[str]) -> dict[str, object]:
        """The request for these texts."""

    @abstractmethod
    def _rows(self, reply: bytes) -> list[list[float]]:
        """The reply's vectors, in the order of the texts."""

    @abstractmethod
    def _remedy_for_404(self) -> str: ...

    def load(self, downloading: Callable[[float], None]) -> None:
        self._dimensions, self._overdue = 0, None
        self._dimensions = self._probe().shape[1]

    def embed(self, texts: Sequence[str]) -> Vectors:
        batches = (texts[start : start + self.batch_size] for start in range(0, len(texts), self.batch_size))
        vectors = [self._embed_batch([beginning(text) for text in batch]) for batch in batches]
        return np.concatenate(vectors) if vectors else np.empty((0, self._dimensions), np.float32)

    def embed_query(self, query: str) -> Vectors:
        self._refuse_while_overdue()
        answer: Future[Vectors] = Future()
        threading.Thread(target=self._answer, args=(beginning(query), answer), daemon=True).start()
        try:
            return answer.result(self._settings.query_seconds)
        except TimeoutError:
            # The request goes on: Ollama abandons loading a model when its client hangs up,
            # which would leave every later query cold too.
            self._overdue = answer, time.monotonic()
            raise TextFailed(
                f"{self._endpoint.name} took over {self._settings.query_seconds:g} s for a query; "
                "if that is usual, raise `embedding.query_seconds`"
            ) from None

    def _refuse_while_overdue(self) -> None:
        """A stuck server delays one search, not each of them."""
        if (overdue := self._overdue) and not overdue[0].done():
            failure = EmbedderError if time.monotonic() - overdue[1] > STUCK_SECONDS else TextFailed
            raise failure(f"{self._endpoint.name} has yet to answer an earlier query; it may be overloaded")

    def _answer(self, query: str, answer: Future[Vectors]) -> None:
        try:
            answer.set_result(self._alone(self._query_prefix, query)[0])
        except EmbedderError as error:
            answer.set_exception(error)

    def _embed_batch(self, texts: list[str]) -> Vectors:
        try:
            return self._request([self._document_prefix + text for text in texts])
        except Refused:
            self._probe()
        return np.concatenate([self._alone_or_stand_in(text) for text in texts])

    def _alone_or_stand_in(self, text: str) -> Vectors:
        try:
            return self._alone(self._document_prefix, text)
        except TextFailed as error:
            log.warning("%s; it will be found by keyword only", error)
        # A random direction is close to nothing, so the text neither matches nor folds by accident.
        random = np.random.default_rng(zlib.crc32(text.encode()))
        return _normalised(random.standard_normal((1, self._dimensions), np.float32))

    def _alone(self, prefix: str, text: str) -> Vectors:
        """The vector of as much of a text as the server takes."""
        while True:
            try:
                return self._request([prefix + text])
            except Refused as error:
                if len(text) <= SHORTEST_TEXT:
                    self._probe()
                    raise TextFailed(f"{error}, for one text") from error
                text = text[: len(text) // 2]

    def _probe(self) -> Vectors:
        """Tells a failing server from a bad text. Only this reply is quoted: others may echo their input."""
        try:
            return self._request([self._document_prefix + PROBE])
        except Refused as error:
            said = f": {error.reply[:300].decode(errors='replace')!r}" if error.reply else ""
            raise EmbedderError(f"{error}{said}; check that {self.model} is an embedding model") from error

    def _request(self, texts: list[str]) -> Vectors:
        status, reply = self._endpoint.post(self._body(texts), BATCH_SECONDS)
        if status != 200:
            raise self._failure(status, reply)
        name = self._endpoint.name
        try:
            with np.errstate(over="ignore"):
                vectors = np.array(self._rows(reply), np.float32, ndmin=2)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise Refused(f"{name} answered with something other than vectors") from error
        if len(vectors) != len(texts) or not np.isfinite(vectors).all() or not vectors.any(axis=1).all():
            raise Refused(f"{name} did not give a usable vector for every text")
        if self._dimensions not in (0, vectors.shape[1]):
            raise EmbedderError(f"{name} now gives {vectors.shape[1]} dimensions, not {self._dimensions}")
        return _normalised(vectors)

    def _failure(self, status: int, reply: bytes) -> EmbedderError:
        message = f"{self._endpoint.name} answered {status}"
        if status in REFUSALS:
            return Refused(message, reply)
        if status in (401, 403):
            return EmbedderError(f"{message}; check the key that `embedding.api_key_variable` names")
        if status == 404:
            return EmbedderError(f"{message} for the model {self.model}; {self._remedy_for_404()}")
        if status > 500:
            return EmbedderError(f"{message}; it is busy or failing, and will be tried again")
        return EmbedderError(f"{message}; check `embedding.url` and `embedding.model`")


def _normalised(vectors: Vectors) -> Vectors:
    wide = vectors.astype(np.float64)
    unit: Vectors = (wide / np.linalg.norm(wide, axis=1, keepdims=True)).astype(np.float32)
    return unit
