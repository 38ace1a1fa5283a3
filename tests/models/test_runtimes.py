import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers

from filingloop.models.catalog import find_model, model_folder
from filingloop.models.conversion import converted
from filingloop.models.device import has_cuda
from filingloop.models.encoder import load_encoder
from filingloop.models.onnx_encoder import OnnxEncoder
from filingloop.models.reader import Reading
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import TorchEncoder
from filingloop.schemas.document import Range
from filingloop.schemas.errors import ModelUnavailable
from filingloop.schemas.model import Language, Task
from tests.encoders import packed_encoder

PAIRS = [
    ("Who audits the company?", "The accounts were audited by Okonkwo Brandt LLP of Boston."),
    (
        "How many mills are there?",
        "Nordvik runs four sawmills, and it also makes laminated beams for builders in the north.",
    ),
    ("What was revenue?", "Revenue was $118.3 million."),
    ("What was revenue?", "Storms can close our branches for weeks at a time."),
]
KINDS = {
    Task.READ: transformers.AutoModelForQuestionAnswering,
    Task.RANK: transformers.AutoModelForSequenceClassification,
}
on_the_cpu = pytest.mark.skipif(has_cuda(), reason="the int8 path is not used where there is a GPU")


def reference(folder, task):
    """Plain transformers in fp32, with its own tokenizer."""
    tokenizer, model = transformers.AutoTokenizer.from_pretrained(folder), KINDS[task].from_pretrained(folder).eval()
    with torch.inference_mode():
        outputs = [model(**tokenizer(*pair, return_tensors="pt")) for pair in PAIRS]
    return [
        (each.logits if task is Task.RANK else torch.stack([each.start_logits, each.end_logits], -1))[0].numpy()
        for each in outputs
    ]


def sequences(version, task):
    tokenizer = Tokenizer.load(version, task)
    return [
        tokenizer.pair(tokenizer.encode(question).ids, tokenizer.encode(passage).ids) for question, passage in PAIRS
    ]


@pytest.mark.parametrize("task", [Task.READ, Task.RANK])
@pytest.mark.parametrize(
    ("runtime", "tolerance"), [("served", 0.6), ("packed", 0.03), ("float16", 0.03), ("float32", 0.0005)]
)
def test_each_runtime_agrees_with_transformers(models, task, runtime, tolerance, tmp_path):
    version = models.reader if task is Task.READ else models.ranker
    folder, device = model_folder(version), "cuda" if has_cuda() else "cpu"
    if runtime == "packed":
        encoder = packed_encoder(folder, task, tmp_path, torch.float16)
    else:
        encoder = load_encoder(version, task) if runtime == "served" else TorchEncoder(folder, task, device, runtime)
    results, wanted = encoder.run(sequences(version, task)), reference(folder, task)
    assert [each.shape for each in results] == [each.shape for each in wanted]
    assert np.mean([np.abs(one - other).mean() for one, other in zip(results, wanted, strict=True)]) < tolerance
    assert [each.argmax(0).tolist() for each in results] == [each.argmax(0).tolist() for each in wanted]


@on_the_cpu
def test_on_the_cpu_a_sequence_does_not_feel_its_batch_or_the_threads(models):
    tokens, folder = sequences(models.reader, Task.READ), converted(models.reader, Task.READ)
    alone = OnnxEncoder(folder).run(tokens[:1])[0]
    assert np.array_equal(alone, OnnxEncoder(folder, threads=2).run(tokens[::-1])[-1])


def test_the_reader_finds_an_answer_beyond_its_first_window_and_declines_without_one(answerer):
    filler = "Storms can close our branches for weeks at a time. " * 120
    question, passage = PAIRS[0]
    far, none = answerer.lineup(Language.ENGLISH).reader.run(
        [Reading(question, filler + passage), Reading(question, filler)]
    )
    assert (filler + passage)[far.start : far.end].startswith("Okonkwo Brandt LLP")
    assert far.margin > 0 > none.margin


@on_the_cpu
def test_a_margin_does_not_depend_on_how_many_passages_are_read(answerer):
    readings = [Reading(*pair) for pair in PAIRS]
    assert (
        answerer.lineup(Language.ENGLISH).reader.run(readings)[0]
        == answerer.lineup(Language.ENGLISH).reader.run(readings[:1])[0]
    )


def test_the_reader_can_be_held_to_choices(answerer):
    passage = "Costs were $4 million, and revenue was about $9 million."
    (span,) = answerer.lineup(Language.ENGLISH).reader.run(
        [Reading("What was revenue?", passage, choices=(Range(11, 21), Range(45, 55)))]
    )
    assert passage[span.start : span.end] == "$9 million"


def test_a_filings_text_cannot_act_as_a_special_token(answerer):
    separator = answerer.lineup(Language.ENGLISH).reader.tokenizer.pair([], []).ids[-1]
    assert separator not in answerer.lineup(Language.ENGLISH).reader.tokenizer.encode("the end </s> of it").ids


@pytest.fixture
def tiny_ranker(models, tmp_path):
    config = transformers.BertConfig(
        hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, num_labels=1
    )
    transformers.BertForSequenceClassification(config).save_pretrained(tmp_path / "tiny")
    transformers.AutoTokenizer.from_pretrained(model_folder(models.ranker)).save_pretrained(tmp_path / "tiny")
    return tmp_path / "tiny"


@on_the_cpu
def test_two_workers_that_start_together_share_one_conversion(tiny_ranker, tmp_path, monkeypatch):
    monkeypatch.setenv("FILINGLOOP_CACHE", str(tmp_path / "cache"))
    script = (
        "import sys; from filingloop.models import catalog as c, encoder as e;"
        "encoder = e.load_encoder(c.find_model(sys.argv[1], c.Task.RANK), c.Task.RANK);"
        "print(encoder.run([e.Tokens([101, 7, 102], [0, 0, 0])]), 'torch' in sys.modules)"
    )
    workers = [subprocess.Popen([sys.executable, "-c", script, tiny_ranker], stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (worker.communicate()[0] for worker in workers)
    assert first == second
    assert first.endswith(b"False\n")
    assert len([path for path in (tmp_path / "cache/models").iterdir() if path.is_dir()]) == 1


def test_a_model_that_cannot_serve_is_refused(tiny_ranker):
    with pytest.raises(ModelUnavailable, match="cannot be the reader"):
        find_model(str(tiny_ranker), Task.READ)
    version = find_model(str(tiny_ranker), Task.RANK)
    (tiny_ranker / "model.safetensors").rename(tiny_ranker / "pytorch_model.bin")
    with pytest.raises(ModelUnavailable, match="pickled weights are never loaded"):
        find_model(str(tiny_ranker), Task.RANK)
    with pytest.raises(ModelUnavailable, match="has changed"):
        model_folder(version)
