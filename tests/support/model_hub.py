"""As much of the Hugging Face Hub as a download needs, on loopback, serving the real model."""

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
        return [name for method, name in self.requests if method == "GET"]


class _Handler(QuietHandler):
    def do_HEAD(self):
        name = self.path.partition(f"/resolve/{model_files.REVISION}/")[2]
        self.server.requests.append((self.command, name))
        if self.server.hangs:
            self.server.closing.wait()
        file = next((file for file in model_files.FILES if file.name == name), None)
        if name not in self.server.files:
            self.send_error(403)
            return b""
        self.send_response(200)
        self.send_header("x-repo-commit", model_files.REVISION)
        self.send_header("etag", f'"{file.sha256}"')
        self.send_header("content-length", str(file.size))
        self.end_headers()
        return self.server.files[name]

    def do_GET(self):
        self.wfile.write(self.do_HEAD())
