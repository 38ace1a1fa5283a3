"""Pre-training, distilling and training in two processes, as a user does them."""

import json
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random

import pytest
import torch
import transformers
from safetensors.torch import load_file

from filingloop import api
from filingloop.jobs.models import CHECKPOINTS
from filingloop.jobs.pretraining.training import EncoderTraining
from filingloop.jobs.schedule import start_due_training
from filingloop.models import gate
from filingloop.models.catalog import find_model, model_folder
from filingloop.models.pretraining.check import Check
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import Network
from filingloop.models.training import team
from filingloop.models.training.distillation import IMITATION, distil
from filingloop.models.training.examples import Examples, reading_examples
from filingloop.models.training.fit import fit
from filingloop.schemas.document import Range
from filingloop.schemas.errors import BadInput, FilingloopError
from filingloop.schemas.model import ModelVersion, Task
from filingloop.schemas.selection import Schedule
from filingloop.schemas.training import Recipe, TrainingRequest, Tuning
from filingloop.store.workspace import Workspace
from tests import news
from tests.contracts import QUESTION, contract, write_contracts
from tests.helpers import filingloop
from tests.servers import free_port

pytestmark = pytest.mark.usefixtures("here")


def stories(count):
    rows = [row["text"] for row in news.topics(3 * count, seed=5)]
    return [{"text": " ".join(rows[at : at + 3])} for at in range(0, len(rows), 3)]


def test_an_encoder_is_pretrained_checked_and_taken_as_a_base(encoder):
    texts, labels = news.write("texts.csv", stories(400)), news.write("labels.csv", news.topics(60))
    Path("other.txt").write_text("\n\n".join(contract(number)[0] for number in range(40)))
    options = "--base", encoder(), "--recipe", "EPAT, fbert", "--general", "other.txt", "--check", labels
    result = filingloop("pretrain", texts, *options, "--tokens", 40_000, "--json")
    assert result.returncode == 0, result.stderr
    record = json.loads(result.stdout)["record"]
    (start, *short), (kept, long) = record["validation"].values()
    assert (len(short), kept) == (3, max(start, *short))
    assert record["gate"]["candidate"]["macro_f1"] == round(max(*short, long), 4)
    assert record["gate"]["passed"] == (max(*short, long) >= start)
    assert record["counts"]["repeated sentences, dropped"] > 0 < record["counts"]["windows of general text"]
    assert "tokens, entities, spans, capitals, order, pairs" in filingloop("models", "show", "encoder").stdout

    (folder,) = (each.parent for each in Path("filingloop-data/models").glob("*/config.json"))
    assert not (folder / CHECKPOINTS).exists()
    _, loading = transformers.AutoModel.from_pretrained(folder, output_loading_info=True)
    assert not loading["missing_keys"] and not loading["unexpected_keys"]
    api.promote("encoder")
    with pytest.raises(BadInput, match="only an encoder"):
        api.predict(texts, "encoder")
    assert api.train("classify", "topics", labels=labels, base="encoder").record.request.base.name == "encoder@1"
    rows = news.topics(9, seed=8)
    assert api.predict(news.write("new.csv", rows), "topics").sheet["label"].to_list() == [row["label"] for row in rows]
    with pytest.raises(BadInput, match="cannot be the base"):
        api.train("classify", "other", labels=labels, base="topics")


def test_an_encoder_that_got_worse_is_refused(encoder):
    request = TrainingRequest(task=Task.EMBED, name="a", base=find_model(str(encoder()), Task.EMBED), labels="")
    training = EncoderTraining(Workspace(Path("work"), create=True), "job", request, None, 1)
    scores = {"short windows": [0.8, 0.7, 0.79], "long windows": [0.8, 0.75]}
    assert not training._judge(Check([], []), scores, None)[1].passed
    assert training._judge(Check([], []), scores | {"long windows": [0.8, 0.81]}, None)[1].passed


def test_bad_requests_are_refused_with_their_cause(encoder):
    with pytest.raises(BadInput, match="not one of mlm, epat, fbert, tokens"):
        api.pretrain("texts.csv", recipe="gpt")
    with pytest.raises(BadInput, match="a check takes 50"):
        api.pretrain(news.write("texts.csv", stories(9)), check=news.write("labels.csv", news.topics(9)))
    with pytest.raises(FilingloopError, match="too little to learn from"):
        api.pretrain("texts.csv", base=str(encoder()))
    with pytest.raises(BadInput, match="no trained model 'reader'"):
        api.distill("reader")


@pytest.mark.usefixtures("models")
def test_new_filings_bring_one_pretraining():
    write_contracts("in", range(5))
    api.submit("in", "questions.txt")
    workspace, tomorrow = Workspace(Path("filingloop-data")), datetime.now(UTC) + timedelta(days=1)
    assert start_due_training(workspace, Schedule(), tomorrow) == []
    assert start_due_training(workspace, Schedule(pretrain_filings=6), tomorrow) == []
    assert len(start_due_training(workspace, Schedule(pretrain_filings=5), tomorrow)) == 1
    assert start_due_training(workspace, Schedule(pretrain_filings=5), tomorrow + timedelta(days=1)) == []
    assert [job.kind for job in api.jobs()] == ["train embed encoder"]


def test_two_processes_end_with_the_weights_of_one(encoder, monkeypatch):
    config = (base := encoder()) / "config.json"
    plain = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    config.write_text(json.dumps(json.loads(config.read_text()) | plain))
    tokenizer, found = Tokenizer.of_folder(base), []
    for text, clause in filter(all, map(contract, range(28))):
        answer = Range(text.index(clause), text.index(clause) + len(clause))
        found += reading_examples(tokenizer, [QUESTION], text, answer, Counter())
    request = TrainingRequest(task=Task.READ, name="a", base=ModelVersion("", ""), labels="")
    # The last batch has one example, so one process has nothing to do in it.
    recipe, examples = Recipe(tuning=Tuning.FULL, learning_rate=3e-3, epochs=3), Examples(found[:17], found[17:], [])

    def trained(name):
        (folder := Path(name).resolve()).mkdir()
        steps, work = [], (fit, request, recipe, base, examples, (folder, folder / "model"))
        fitted = team.together(folder, 1, lambda *step: steps.append(step), *work)
        assert steps == [("supervised", step, 9) for step in range(1, 10)]
        return fitted.validation["supervised"], load_file(folder / "model/model.safetensors")

    scores, weights = trained("one")
    monkeypatch.setenv("FILINGLOOP_TORCHRUN", "--standalone --local-addr 127.0.0.1 --nproc-per-node 2")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    shared_scores, shared_weights = trained("two")
    assert scores[-1] > scores[0] and shared_scores == pytest.approx(scores, abs=1e-4)
    torch.testing.assert_close(shared_weights["qa_outputs.weight"], weights["qa_outputs.weight"], atol=1e-4, rtol=0)

    # As two machines: the second joins with the command that the manual gives.
    options = f"--nnodes 2 --master-addr 127.0.0.1 --master-port {free_port()}"
    monkeypatch.setenv("FILINGLOOP_TORCHRUN", f"{options} --node-rank 0")
    torchrun = [sys.executable, "-m", "torch.distributed.run", *options.split(), "--node-rank", "1"]
    with subprocess.Popen([*torchrun, "-m", team.__name__, Path("nodes").resolve()]) as other:
        assert trained("nodes")[0] == pytest.approx(scores, abs=1e-4)
    assert other.returncode == 0


@pytest.mark.parametrize("task", [Task.READ, Task.RANK])
def test_a_student_comes_nearer_to_its_teacher(models, task, encoder):
    if task is Task.READ:
        transformers.AutoModelForQuestionAnswering.from_pretrained(teacher := encoder()).save_pretrained(teacher)
    else:
        teacher = model_folder(models.ranker)
    tokenizer, random = Tokenizer.of_folder(teacher), Random(0)
    texts = [tokenizer.encode(row["text"]).ids for row in news.topics(100)]
    sequences = [tokenizer.pair(random.choice(texts)[3:7], each) for each in texts]
    recipe = Recipe(tuning=Tuning.FULL, learning_rate=3e-4, epochs=1, tunes_words=False)
    fitted = distil(teacher, task, 1, recipe, sequences, (Path("checkpoint"), Path("student")), lambda *_: None)
    before, after = fitted.validation[IMITATION]
    assert before < after < 0
    assert Network(Path("student"), task).model.config.num_hidden_layers == 1


def test_a_student_may_lose_its_allowance_but_give_no_wrong_number():
    right, missed = gate.Grade(1, True, True, True), gate.Grade(0, False)
    wrong_number = gate.Grade(0, False, True, True, gave_number=True)

    def passes(*others, labels=100):
        pairs = [gate.Pair(right, each) for each in (*others, *[right] * (labels - len(others)))]
        return gate.decide(pairs, allowance=0.02).passed

    assert passes() and passes(missed, missed)
    assert not passes(missed, missed, missed) and not passes(wrong_number) and not passes(labels=19)
