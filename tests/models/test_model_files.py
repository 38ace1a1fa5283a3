import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import transformers
from huggingface_hub import constants
from safetensors.numpy import load_file, save_file

from filingloop.jobs.models import at_hand, shared
from filingloop.models import catalog, conversion, hub
from filingloop.models.torch_encoder import Network
from filingloop.schemas.checksums import write_manifest
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import DEFAULT_RANKER, ModelVersion, Task
from filingloop.store.workspace import Workspace

COMMIT = "0" * 40


def flip_last_byte(path):
    data = bytearray(path.read_bytes())
    data[-1] ^= 1
    path.write_bytes(data)


@pytest.fixture
def ranker(tmp_path):
    directory = tmp_path / "hub/models--acme--ranker/snapshots" / COMMIT
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=16, num_labels=1, **sizes)
    transformers.BertForSequenceClassification(config).save_pretrained(directory)
    (directory / "vocab.txt").write_text("[PAD]\n")
    (directory / "tokenizer_config.json").write_text("{}")
    return directory


@pytest.fixture
def snapshot(ranker, tmp_path, monkeypatch):
    """The ranker as a download in the hub's cache, with the listing of its files."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    files = {
        path.name: {"size": path.stat().st_size, "lfs_sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        for path in ranker.iterdir()
    }
    hub.get_listing_path(ranker).parent.mkdir()
    hub.get_listing_path(ranker).write_text(json.dumps({"files": files}))
    assert hub.find_cached_snapshot("acme/ranker", COMMIT) == ranker
    return ranker


def rename_weights(directory, old, new):
    weights = load_file(directory / "model.safetensors")
    save_file({key.replace(old, new): value for key, value in weights.items()}, directory / "model.safetensors")


@pytest.mark.parametrize(("task", "new_head"), [(Task.RANK, False), (Task.READ, True), (Task.EMBED, False)])
def test_an_encoder_with_other_keys_is_refused(ranker, task, new_head):
    rename_weights(ranker, "attention.self.query", "attention.self.q")
    with pytest.raises(ModelUnavailable, match="2 parameters are missing"):
        Network(ranker, task, new_head=new_head)


@pytest.mark.parametrize("part", ["classifier", "pooler"])
def test_a_missing_head_can_be_trained_but_not_served(ranker, part):
    rename_weights(ranker, part, "other")
    assert Network(ranker, Task.RANK, new_head=True).model.config.num_labels == 1
    with pytest.raises(ModelUnavailable, match=part):
        Network(ranker, Task.RANK)


def test_weights_of_another_shape_are_refused(ranker):
    with pytest.raises(ModelUnavailable, match="another shape"):
        Network(ranker, Task.RANK, new_head=True, intermediate_size=16)


@pytest.mark.parametrize("name", ["tokenizer_config.json", "vocab.txt", "model.safetensors"])
def test_a_download_that_lacks_a_file_is_incomplete(snapshot, name):
    (snapshot / name).unlink()
    assert hub.find_cached_snapshot("acme/ranker", COMMIT) is None


@pytest.mark.parametrize("fault", ["vocabulary", "truncated", "shard"])
def test_a_download_without_a_listing_is_checked_by_its_files(snapshot, fault):
    hub.get_listing_path(snapshot).unlink()
    assert hub.find_cached_snapshot("acme/ranker", COMMIT) == snapshot
    if fault == "vocabulary":
        (snapshot / "vocab.txt").unlink()
    elif fault == "truncated":
        os.truncate(snapshot / "model.safetensors", 5_000)
    else:
        shards = {"a": "model-1.safetensors", "b": "model-2.safetensors"}
        (snapshot / "model.safetensors").rename(snapshot / shards["a"])
        (snapshot / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    assert hub.find_cached_snapshot("acme/ranker", COMMIT) is None


def test_a_damaged_download_is_refused(snapshot):
    flip_last_byte(snapshot / "model.safetensors")
    with pytest.raises(ModelUnavailable, match="does not match its hash"):
        Network(snapshot, Task.RANK)


def test_a_default_model_stays_at_its_revision_when_the_main_branch_moves(models, tmp_path, monkeypatch):
    repository, source = tmp_path / f"models--{DEFAULT_RANKER.replace('/', '--')}", catalog.model_folder(models.ranker)
    (repository / "snapshots").mkdir(parents=True)
    for commit in (COMMIT, source.name):
        (repository / "snapshots" / commit).symlink_to(source)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(COMMIT)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    assert catalog.find_model(DEFAULT_RANKER, Task.RANK) == models.ranker


def test_a_damaged_trained_version_is_refused(ranker):
    write_manifest(ranker)
    version = ModelVersion("ranker@1", "id", folder=str(ranker))
    assert catalog.model_folder(version) == ranker
    flip_last_byte(ranker / "model.safetensors")
    with pytest.raises(ModelUnavailable, match="safetensors is missing or damaged"):
        catalog.model_folder(version)


def test_a_damaged_copy_is_fetched_from_the_store_again(ranker, here, monkeypatch):
    monkeypatch.setenv("FILINGLOOP_STORE", str(here / "store"))
    workspace = Workspace(here / "workspace", create=True)
    version = shared(workspace, catalog.find_model(str(ranker), Task.RANK))
    flip_last_byte(at_hand(workspace, version).path / "model.safetensors")
    repaired = at_hand(workspace, version).path / "model.safetensors"
    assert repaired.read_bytes() == (ranker / "model.safetensors").read_bytes()


def test_a_damaged_conversion_is_made_again(models, tmp_path, monkeypatch):
    original = conversion.converted(models.ranker, Task.RANK)
    copy = shutil.copytree(original, tmp_path / "models" / original.name)
    monkeypatch.setenv("FILINGLOOP_CACHE", str(tmp_path))
    flip_last_byte(copy / conversion.TOKENIZER)
    assert conversion.converted(models.ranker, Task.RANK) == copy
    assert (copy / conversion.TOKENIZER).read_bytes() == (original / conversion.TOKENIZER).read_bytes()


def test_onnx_runtime_writes_no_device_id(models, tmp_path):
    directory = conversion.converted(models.ranker, Task.RANK)
    script = (
        "import sys, pathlib; from filingloop.models import onnx_encoder as e; e.OnnxEncoder(pathlib.Path(sys.argv[1]))"
    )
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    subprocess.run([sys.executable, "-c", script, directory], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(Path(tmp_path).iterdir())
