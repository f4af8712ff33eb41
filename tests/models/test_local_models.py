"""How a model that runs in the process is pooled, and what happens when its files are damaged."""

import json
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import select

from agent_memory.errors import BadSetting, Unavailable
from agent_memory.models.entries import DEFAULT_EMBEDDER, EmbeddingModel
from agent_memory.search.embedder import Embedder
from agent_memory.store.schema import vectors
from agent_memory.store.sqlite import SQLite
from tests.support.stand_ins import Hub

FLAGS = {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}
POOLING = "1_Pooling/config.json"


@pytest.fixture
def folder(tmp_path):
    for name, source in Hub().files.items():
        (tmp_path / "model" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, tmp_path / "model" / name)
    return tmp_path / "model"


def embedder(folder, **more):
    return Embedder(EmbeddingModel.model_validate({"backend": "onnx", "model": str(folder), **more}))


def declare(folder, config, encoding="utf-8"):
    (folder / POOLING).parent.mkdir(exist_ok=True)
    (folder / POOLING).write_text(json.dumps(config, indent=2), encoding=encoding, newline="\r\n")
    return folder / POOLING


def cut_off(path):
    path.chmod(0o600)
    path.write_bytes(path.read_bytes()[:1000])


@pytest.mark.parametrize(("config", "encoding"), [(FLAGS, "utf-8"), ({"pooling_mode": "cls"}, "utf-8-sig")])
def test_a_model_that_says_how_it_pools_is_believed_unless_the_settings_say(folder, config, encoding):
    mean = embedder(folder)
    declare(folder, config, encoding)
    declared, chosen, overruled = embedder(folder), embedder(folder, pooling="CLS"), embedder(folder, pooling="mean")

    assert declared.name == chosen.name != mean.name == overruled.name
    assert np.array_equal(declared.embed(["A car."]), chosen.embed(["A car."]))
    assert np.array_equal(overruled.embed(["A car."]), mean.embed(["A car."]))
    assert not np.allclose(declared.embed(["A car."]), mean.embed(["A car."]), atol=0.01)


def test_mean_pooled_vectors_keep_the_name_that_they_are_stored_under(folder):
    declare(folder, {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True})
    assert embedder(folder).name == f"onnx:{folder}/onnx/model_quantized.onnx"
    assert Embedder(DEFAULT_EMBEDDER).name == f"onnx:{DEFAULT_EMBEDDER.model}/onnx/model_quantized.onnx"


def test_a_pooling_that_cannot_be_done_is_refused(folder):
    declare(folder, {"pooling_mode_weightedmean_tokens": True})
    with pytest.raises(BadSetting, match=POOLING):
        embedder(folder)


@pytest.mark.parametrize(("config", "suffix"), [(FLAGS, "pooling=cls"), (None, ".onnx")])
@pytest.mark.slow
def test_the_hub_is_asked_once_how_a_model_pools(command, tmp_path, config, suffix):
    command.configure({"models": {"embedding": {"default": {"backend": "onnx", "model": DEFAULT_EMBEDDER.model}}}})
    with Hub() as hub:
        hub.files |= {POOLING: declare(tmp_path, config)} if config else {}
        command.run("reembed", **hub.environment(tmp_path / "cache"))
        hub.is_open = False
        done = command.attempt("remember", "Car", "A car.", **hub.environment(tmp_path / "cache"))

    assert (done.returncode, "could not be fetched" in done.stderr) == (0, False), done.stderr
    with closing(SQLite(command.home / "memory.db")) as engine, engine.begin(write=False) as connection:
        assert connection.scalar(select(vectors.c.model)).endswith(suffix)


@pytest.mark.parametrize("file", ["tokenizer.json", DEFAULT_EMBEDDER.file])
def test_a_damaged_file_in_a_folder_is_named(folder, file):
    cut_off(folder / file)
    with pytest.raises(Unavailable, match=f"{file} is damaged"):
        embedder(folder).embed(["A car."])


@pytest.mark.slow
def test_damaged_files_in_the_cache_are_named_and_fetched_again(command, tmp_path):
    with Hub() as hub:
        environment = hub.environment(tmp_path / "cache")
        command.run("reembed", **environment)
        cached = {name: next((tmp_path / "cache").glob(f"*/snapshots/*/{name}")) for name in hub.files}
        for path in cached.values():
            cut_off(path)

        hub.is_open = False
        assert "tokenizer.json is damaged" in command.error("reembed", **environment)
        hub.is_open = True
        command.run("reembed", **environment)

    assert all(path.read_bytes() == Path(hub.files[name]).read_bytes() for name, path in cached.items())
