"""Downloads go from a loopback hub into a scratch cache; the real cache is only read."""

import pytest
from huggingface_hub import constants

from tallboy_daemon.embedding.base import EmbedderError
from tallboy_daemon.embedding.model_choice import from_hub
from tallboy_daemon.embedding.model_files import TOKENIZER, WEIGHTS, obtain
from tests.support.model_hub import ModelHub


@pytest.fixture
def hub(home, monkeypatch):
    with ModelHub() as hub:
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield hub


def fetch(folder=None):
    return obtain(folder, lambda share: None)


def flipped(content):
    return content[:-1] + bytes([content[-1] ^ 1])


def test_the_model_is_fetched_once_with_progress_and_then_needs_no_network(hub):
    shares = []
    paths = obtain(None, shares.append)
    assert hub.downloads == [TOKENIZER.name, WEIGHTS.name]
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1) and len(set(shares)) > 20
    hub.requests.clear()
    assert obtain(None, pytest.fail) == paths
    assert hub.requests == []


@pytest.mark.parametrize(
    "damage",
    [lambda path: path.write_bytes(flipped(path.read_bytes())), lambda path: path.resolve().unlink()],
    ids=["one bit", "blob gone"],
)
def test_a_damaged_file_is_fetched_again(hub, damage):
    damage(fetch()[WEIGHTS])
    hub.requests.clear()
    assert fetch()[WEIGHTS].read_bytes() == hub.files[WEIGHTS.name]
    assert hub.downloads == [WEIGHTS.name]


def test_a_bad_download_is_not_kept(hub, home):
    sound = hub.files[WEIGHTS.name]
    hub.files[WEIGHTS.name] = flipped(sound)
    with pytest.raises(EmbedderError, match="SHA-256"):
        fetch()
    assert not [path for path in (home / "cache").rglob("*") if path.lstat().st_size == WEIGHTS.size]
    hub.files[WEIGHTS.name] = sound
    assert fetch()[WEIGHTS].read_bytes() == sound


def test_a_refusing_hub_is_an_error_with_a_remedy(hub):
    hub.files.clear()
    with pytest.raises(EmbedderError, match=r"cannot download .*403.*embedding\.folder"):
        fetch()


def test_a_named_folder_is_checked_but_never_changed_or_filled(hub, home):
    (home / "tokenizer.json").write_bytes(hub.files[TOKENIZER.name])
    with pytest.raises(EmbedderError, match=r"model_quantized\.onnx is missing"):
        fetch("~")
    weights = home / "model_quantized.onnx"
    weights.write_bytes(b"not the model")
    with pytest.raises(EmbedderError, match="SHA-256"):
        fetch("~")
    assert weights.read_bytes() == b"not the model"
    weights.write_bytes(hub.files[WEIGHTS.name])
    assert fetch("~")[WEIGHTS] == weights
    assert hub.requests == []


def test_another_model_is_held_to_the_hashes_of_its_first_download(hub, home, monkeypatch):
    def chosen():
        return {file.name: path for file, path in from_hub("some/model", lambda share: None).items()}

    monkeypatch.setenv("TALLBOY_HOME", str(home / "data"))
    hub.files |= {"config.json": b"{}", "onnx/model.onnx": b"larger", "README.md": b"unused"}
    paths = chosen()
    assert hub.downloads == list(paths) == [WEIGHTS.name, TOKENIZER.name, "config.json"]
    hub.requests.clear()
    assert chosen() == paths and hub.requests == []

    paths["config.json"].write_bytes(b"[]")
    assert chosen()["config.json"].read_bytes() == b"{}"

    paths["config.json"].write_bytes(b"[]")
    hub.files["config.json"] = b"{ }"
    with pytest.raises(EmbedderError, match=r"config\.json fails its SHA-256"):
        chosen()
    record = home / "data/models/some--model.json"
    record.write_text("{")
    with pytest.raises(EmbedderError, match="delete it"):
        chosen()
    record.unlink()
    assert chosen()["config.json"].read_bytes() == b"{ }"
