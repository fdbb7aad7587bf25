"""Fetches a small embedding model in a form that Ollama imports: `python -m tests.hosts.ollama_model FOLDER`."""

import json
import sys
from pathlib import Path

from huggingface_hub import snapshot_download


def fetch(folder):
    wanted = ["config.json", "modules.json", "*token*.json", "vocab.txt", "model.safetensors"]
    snapshot_download("sentence-transformers/all-MiniLM-L6-v2", local_dir=folder, allow_patterns=wanted)
    # Ollama flattens subfolders, and would take the pooling module's config.json for the model's
    # every other time. So that file is not fetched, and its setting moves to the top.
    modules = json.loads((folder / "modules.json").read_text())
    modules = [module | {"path": "."} if module["type"].endswith("Pooling") else module for module in modules]
    (folder / "modules.json").write_text(json.dumps(modules))
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"pooling_mode_mean_tokens": True}))
    (folder / "Modelfile").write_text("FROM .\n")


if __name__ == "__main__":
    fetch(Path(sys.argv[1]))
