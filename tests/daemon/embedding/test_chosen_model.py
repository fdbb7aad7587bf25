"""The default model's files stand in for another model, with other settings beside them."""

import json

import numpy as np
import pytest

from tallboy.settings import Embedding
from tallboy_daemon.embedding import model_files, recipe
from tallboy_daemon.embedding.base import EmbedderError
from tallboy_daemon.embedding.providers import create
from tallboy_daemon.embedding.recipe import Recipe

TEXT = "The kiln cools overnight."
POOLING, PROMPTS = "1_Pooling/config.json", "config_sentence_transformers.json"


def loaded(**settings):
    embedder = create(Embedding(**settings))
    embedder.load(lambda share: None)
    return embedder


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return {name: folder / name for name in files}


@pytest.fixture(scope="module")
def default():
    return loaded()


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "my model").mkdir()
    for path in model_files.obtain(None, lambda share: None).values():
        (folder / path.name).symlink_to(path)
    return folder


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, Recipe(512)),
        ({"sentence_bert_config.json": '\ufeff{"max_seq_length": 128}'}, Recipe(128)),
        ({"sentence_bert_config.json": {"do_lower_case": True}}, Recipe(512, lower_case=True)),
        ({"tokenizer_config.json": {"model_max_length": 10**30, "do_lower_case": True}}, Recipe(512)),
        ({"config.json": {"max_position_embeddings": 64}}, Recipe(64)),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}}, Recipe(512, "cls")),
        ({POOLING: {"pooling_mode_mean_sqrt_len_tokens": True}}, Recipe(512, "mean")),
        ({POOLING: {"pooling_mode": "lasttoken"}}, Recipe(512, "lasttoken")),
        ({PROMPTS: {"prompts": {"query": "q: ", "passage": "p: "}}}, Recipe(512, prefixes=("p: ", "q: "))),
        ({PROMPTS: {"prompts": {"x": "x "}, "default_prompt_name": "x"}}, Recipe(512, prefixes=("x ", "x "))),
    ],
)
def test_the_models_own_files_say_how_to_run_it(tmp_path, files, expected):
    assert recipe.read(write(tmp_path, files)) == expected


def test_length_and_prefixes_are_applied(default, folder):
    prompts = {"prompts": {"query": "find ", "document": "note "}}
    write(folder, {PROMPTS: prompts, "sentence_bert_config.json": {"max_seq_length": 5}})
    chosen = loaded(model=str(folder))
    assert np.array_equal(chosen.embed(["one two three"])[0], default.embed_query("note one two"))
    assert np.array_equal(chosen.embed_query("one two three"), default.embed_query("find one two"))


def test_pooling_comes_from_the_files_unless_it_is_set(default, folder):
    write(folder, {POOLING: {"pooling_mode_cls_token": True}})
    first, mean = loaded(model=str(folder)), loaded(model="mine", folder=str(folder), pooling="mean")
    assert np.array_equal(mean.embed_query(TEXT), default.embed_query(TEXT))
    assert 0.2 < first.embed_query(TEXT) @ mean.embed_query(TEXT) < 0.9
    assert first.space != mean.space


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"tokenizer.json": None}, "has no tokenizer.json"),
        ({"model_quantized.onnx": None}, "has no ONNX weights"),
        ({"model_quantized.onnx": None, "model.onnx": "a pointer to the weights"}, "cannot load"),
        ({"model_quantized.onnx": None, "a.onnx": "", "b.onnx": ""}, "several ONNX files"),
        ({"config.json": "{"}, r"cannot read .*config\.json"),
        ({"modules.json": [{"type": "sentence_transformers.models.Dense"}]}, r"lacks \(Dense\)"),
        ({POOLING: {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}}, "cls and max pooling"),
    ],
)
def test_an_unusable_model_is_refused_with_the_cause(folder, files, cause):
    for name in files:
        (folder / name).unlink(missing_ok=True)
    write(folder, {name: content for name, content in files.items() if content is not None})
    with pytest.raises(EmbedderError, match=cause):
        loaded(model=str(folder))


@pytest.mark.parametrize("model", ["nomic-embed-text", "../models/mine", "a/b/c"])
def test_what_is_neither_a_hub_name_nor_a_folder_is_refused(model):
    with pytest.raises(ValueError, match="owner/name"):
        Embedding(model=model)


def test_the_default_model_under_another_name_keeps_its_vectors(default):
    assert create(Embedding(model="sentence-transformers/all-MiniLM-L6-v2")).space == default.space


def test_a_changed_model_embeds_everything_again(unstarted, folder):
    config = f'[embedding]\nmodel = "{folder}"'
    daemon = unstarted.start(config)
    daemon.say("s", TEXT)
    daemon("sync", embeddings=True)
    daemon.stop()
    write(folder, {POOLING: {"pooling_mode_cls_token": True}})
    daemon.start(config)
    daemon("sync", embeddings=True)
    assert daemon("search", query=TEXT)["hits"][0]["similarity"] > 0.99
    # This pooling finds all texts somewhat alike, as some models do, which must not make them relevant.
    daemon("remember", text=TEXT)
    daemon("sync", embeddings=True)
    assert TEXT in daemon("context", query="When does the kiln cool?", layers=["L2"])["text"]
    assert daemon("context", query="Which compiler flags enable vectorisation?", layers=["L2"])["text"] == ""
