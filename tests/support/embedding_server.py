"""An embedding server on loopback that speaks Ollama's dialect and OpenAI's."""

import contextlib
import json
import re
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def vector_of(text, dimensions):
    """Counts of hashed words, so that texts with words in common are close. Not of unit length."""
    vector = [0.01] * dimensions
    for word in re.findall(r"\w+", re.sub(r"^search_\w+: ", "", text).lower()):
        vector[zlib.crc32(word.encode()) % dimensions] += 3
    return vector


class LoopbackServer(ThreadingHTTPServer):
    def __init__(self, handler, port=0):
        super().__init__(("127.0.0.1", port), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()
        """A handler that is to hang waits for this."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class QuietHandler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):  # clients that give up are what many tests are about
            super().handle()

    def log_message(self, *_):
        pass


class EmbeddingServer(LoopbackServer):
    """`override(texts)` may return a status and a body, whole or in pieces, to send in place of vectors."""

    def __init__(self, dimensions=48, port=0):
        super().__init__(_Handler, port)
        self.dimensions = dimensions
        self.override = lambda texts: None
        self.headers = {}

    @property
    def texts(self):
        return [text for request in self.requests for text in request["input"]]


class _Handler(QuietHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request | {"path": self.path, "key": self.headers["authorization"]})
        status, body = self.server.override(request["input"]) or self._vectors(request["input"])
        self.send_response(status)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        if isinstance(body, dict):
            body = json.dumps(body).encode()
        for piece in [body] if isinstance(body, bytes) else body:
            self.wfile.write(piece)

    def _vectors(self, texts):
        vectors = [vector_of(text, self.server.dimensions) for text in texts]
        if self.path == "/api/embed":
            return 200, {"embeddings": vectors}
        rows = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        return 200, {"data": rows[::-1]}
