from random import Random

import numpy as np
import pytest
import torch

from filingloop.models import fusing, graph, packed
from filingloop.models.conversion import GRAPH
from filingloop.models.encoder import Encoder, Sought, Tokens
from filingloop.models.onnx_encoder import OnnxEncoder
from filingloop.models.torch_encoder import Network, TorchEncoder
from filingloop.models.training import tuning, unpadded
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import Task
from filingloop.schemas.training import Recipe, Tuning
from tests.encoders import DEVICE, VOCABULARY, packed_encoder, random_model

FAMILIES = ["Bert", "Roberta", "XLMRoberta"]


def ragged(count, longest=60):
    random = Random(count)
    lengths = [random.randint(3, longest) for _ in range(count)]
    return [Tokens(random.choices(range(2, VOCABULARY), k=n), [int(at > n / 3) for at in range(n)]) for n in lengths]


def gap(found, wanted):
    assert [each.shape for each in found] == [each.shape for each in wanted]
    found, wanted = (np.concatenate([each.ravel() for each in results]) for results in (found, wanted))
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(packed, "BATCH_TOKENS", 150)
    monkeypatch.setattr(packed, "_FIRST_BATCH_TOKENS", 1)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("task", [Task.READ, Task.RANK, Task.TAG, Task.EMBED])
def test_both_fast_passes_give_what_transformers_does(tmp_path, family, task, small_batches):
    folder, sequences = random_model(tmp_path / "model", family, task), [*ragged(30), *ragged(1, 500)]
    wanted = TorchEncoder(folder, task).run(sequences)
    assert gap(packed_encoder(folder, task, tmp_path).run(iter(sequences)), wanted) < 0.005
    graph.write_graph(fusing.fuse(Network(folder, task, dtype="float32").model, task), task, tmp_path / GRAPH)
    assert gap(OnnxEncoder(tmp_path).run(iter(sequences)), wanted) < 0.06


def test_another_architecture_is_traced(tmp_path):
    folder, sequences = random_model(tmp_path / "model", "Albert", Task.READ), ragged(5)
    network = Network(folder, Task.READ, dtype="float32", attn_implementation="eager")
    assert not fusing.can_fuse(network.model.config)
    graph.trace_graph(network, tmp_path / GRAPH)
    assert gap(OnnxEncoder(tmp_path).run(sequences), TorchEncoder(folder, Task.READ).run(sequences)) < 0.1


def test_spans_decoded_on_the_device_are_those_of_the_host(tmp_path, small_batches):
    encoder, random = (
        packed_encoder(random_model(tmp_path / "model", "Bert", Task.READ), Task.READ, tmp_path),
        Random(0),
    )
    windows = [
        Sought(each, range(*sorted(random.sample(range(len(each.ids) + 1), 2))), random.choice([1, 3, 100]))
        for each in ragged(200)
    ]
    found = [span for _, *span in encoder.spans(iter(windows))]
    assert found == [span for _, *span in Encoder.spans(encoder, windows)]
    assert all(
        each.passage.start <= first <= last < min(each.passage.stop, first + each.longest)
        for each, (first, last) in zip(windows, found, strict=True)
    )
    assert list(encoder.spans([])) == encoder.run([]) == []


def test_an_overflow_is_an_error_and_no_score(tmp_path):
    encoder = packed_encoder(random_model(tmp_path / "model", "Bert", Task.RANK), Task.RANK, tmp_path, torch.float16)
    encoder._weights.layers[0].widened.weight.fill_(60_000)
    with pytest.raises(ModelUnavailable, match="overflows"):
        encoder.run(ragged(3))


def test_a_packed_batch_that_does_not_fit_is_halved(tmp_path, monkeypatch):
    encoder = packed_encoder(random_model(tmp_path / "model", "Bert", Task.RANK), Task.RANK, tmp_path)
    wanted, attend = encoder.run(ragged(20)), packed.attend

    def in_little_memory(projections, *others):
        if len(projections) > 100:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return attend(projections, *others)

    monkeypatch.setattr(packed, "attend", in_little_memory)
    assert gap(encoder.run(ragged(20)), wanted) < 0.005


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("kind", [Tuning.FULL, Tuning.LORA])
def test_training_without_padding_gives_the_same_gradients(tmp_path, family, kind, monkeypatch):
    folder, recipe = random_model(tmp_path, family, Task.READ), Recipe(tuning=kind, learning_rate=1, epochs=1)

    def gradients(change):
        monkeypatch.setattr(tuning, "unpad", lambda _: None)
        change(network := Network(folder, Task.READ, dtype="float32"))
        torch.manual_seed(0)
        ids, types, mask = tuning.set_to_learn(network, recipe).padded(ragged(8))
        (network(ids, types, mask).float().square() * mask[..., None]).sum().backward()
        return {name: each.grad.cpu().numpy() for name, each in network.named_parameters() if each.requires_grad}

    found, wanted = gradients(unpadded.unpad), gradients(lambda _: None)
    assert list(found) == list(wanted)
    assert gap(found.values(), wanted.values()) < (1e-4 if DEVICE == "cpu" else 0.05)
