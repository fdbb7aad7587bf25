"""As much of the Hugging Face Hub as a download needs, on loopback, serving the real model under any name."""

import hashlib
import json

from tallboy_daemon.embedding import model_files
from tests.support.embedding_server import LoopbackServer, QuietHandler


class ModelHub(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        paths = model_files.obtain(None, lambda share: None)
        self.files = {file.name: path.read_bytes() for file, path in paths.items()}
        self.hangs = False

    @property
    def downloads(self):
        return [name for method, name in self.requests if method == "GET" and name]


class _Handler(QuietHandler):
    def do_HEAD(self):
        name = self.path.partition(f"/resolve/{model_files.REVISION}/")[2]
        self.server.requests.append((self.command, name))
        if self.server.hangs:
            self.server.closing.wait()
        content = self._listing() if self.path.startswith("/api/models/") else self.server.files.get(name)
        if content is None:
            self.send_error(403)
            return b""
        self.send_response(200)
        self.send_header("x-repo-commit", model_files.REVISION)
        self.send_header("etag", f'"{hashlib.sha256(content).hexdigest()}"')
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def _listing(self):
        files = [{"rfilename": name, "size": len(content)} for name, content in self.server.files.items()]
        return json.dumps({"id": "some/model", "sha": model_files.REVISION, "siblings": files}).encode()
