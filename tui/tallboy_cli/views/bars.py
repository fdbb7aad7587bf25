"""Progress bars for what a status says is under way."""

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn, TimeElapsedColumn

from tallboy.wording import count
from tallboy_cli.api import Json, files_pending


class Bars(Progress):
    """One line for the call itself, and one for each of the model, the logs and the vectors while busy."""

    def __init__(self, label: str, method: str) -> None:
        super().__init__(
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[detail]}", markup=False),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._method = method
        self._call = self.add_task(label, total=None, detail="")
        self._rows: dict[str, TaskID] = {}
        self._left: dict[str, float] = {}
        self._done: dict[str, float] = {}

    def show(self, status: Json) -> None:
        embedder, files, vectors = status["embedder"], files_pending(status), status["pending_embeddings"]
        fetched = (embedder["progress"] or 0) if embedder["state"] == "downloading" else 1
        messages = sum(source["messages"] for source in status["sources"])
        for share in (call["progress"] for call in status["running"] if call["method"] == self._method):
            self.update(self._call, completed=share, total=1, detail=f"{share:.0%}")
        self._row("Fetching the model", 1 - fetched, f"{fetched:.0%}")
        self._row("Reading logs", files, f"{count(files, 'file')} to go, {count(messages, 'message')}")
        self._row("Embedding", vectors if embedder["state"] == "ready" else 0, f"{vectors:,} to go")
        self.refresh()

    def _row(self, name: str, left: float, detail: str) -> None:
        """The status only says what is left, so what is done is the sum of the times that fell."""
        if left and name not in self._rows:
            self._rows[name] = self.add_task(name, detail=detail)
        if name in self._rows:
            done = self._done[name] = self._done.get(name, 0) + max(0, self._left.get(name, 0) - left)
            self._left[name] = left
            self.update(self._rows[name], completed=done, total=done + left, detail=detail, visible=left > 0)
