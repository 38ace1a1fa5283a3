"""The loop and the objectives, on tiny encoders of each family."""

import math
from collections import Counter
from random import Random

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from filingloop.answering.rewording import wordings
from filingloop.models.catalog import model_folder
from filingloop.models.torch_encoder import Network, TorchEncoder
from filingloop.models.training import checkpoint, loop, tuning
from filingloop.models.training.examples import NO_ANSWER, ranking_example, reading_examples, unanswerable
from filingloop.models.training.objectives import Consistency, RankingLoss, SpanLoss, consistency_loss
from filingloop.schemas.document import Range
from filingloop.schemas.model import Language, ModelVersion, Task
from filingloop.schemas.training import RankLoss, Recipe, TrainingRequest, Tuning
from tests.contracts import QUESTION, contract


@pytest.fixture(scope="module")
def tokenizer(answerer):
    return answerer.tokenizer


def clause_examples(tokenizer, numbers):
    found = []
    for text, clause in map(contract, numbers):
        answer = Range(text.index(clause), text.index(clause) + len(clause)) if clause else None
        found += reading_examples(tokenizer, wordings(QUESTION), text, answer, Counter())
    return found


def recipe(tuning_kind=Tuning.FULL, **changes):
    return Recipe(**{"tuning": tuning_kind, "learning_rate": 5e-3, "epochs": 3} | changes)


@pytest.mark.parametrize("family", ["Bert", "Roberta", "XLMRoberta", "Albert"])
@pytest.mark.parametrize("kind", Tuning)
def test_each_family_learns_and_only_the_chosen_weights_move(encoder, tokenizer, tmp_path, family, kind):
    base, objective = encoder(family), SpanLoss(tokenizer, clause_examples(tokenizer, range(16)))
    network = tuning.tunable(base, Task.READ, recipe(kind))
    scores = loop.train(network, [objective], objective.score, recipe(kind), tmp_path / "checkpoint")
    assert scores[-1] > scores[0]
    tuning.save(network, base, tmp_path / "model")
    networks = (Network(directory, Task.READ, new_head=True) for directory in (base, tmp_path / "model"))
    before, after = (network.model.base_model.state_dict() for network in networks)
    moved = {"layer" in name for name in before if not torch.equal(before[name], after[name])}
    assert moved == {Tuning.HEAD: set(), Tuning.LORA: {True}, Tuning.FULL: {True, False}}[kind]


def test_a_killed_training_resumes_to_the_same_weights(encoder, tokenizer, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_MOST_SHARE", math.inf)
    base, examples, steps = encoder(), clause_examples(tokenizer, range(24)), []
    objectives = [SpanLoss(tokenizer, examples), Consistency(tokenizer, examples[:5])]

    def run(name, stop_at=None):
        def progress(step, _):
            steps.append(step)
            if step == stop_at:
                raise KeyboardInterrupt

        network = tuning.tunable(base, Task.READ, recipe(Tuning.LORA))
        loop.train(network, objectives, objectives[0].score, recipe(Tuning.LORA), tmp_path / name, progress)
        return network.state_dict()

    with pytest.raises(KeyboardInterrupt):
        run("killed", stop_at=4)
    resumed = run("killed")
    assert steps == list(range(1, 10))
    torch.testing.assert_close(resumed, run("whole"), rtol=0, atol=0)


def test_it_stops_early_and_goes_back_to_the_best(encoder, tokenizer, tmp_path):
    network, scores, seen = tuning.tunable(encoder(), Task.READ, recipe()), [0, 2, 1, 1, 9], []

    def validate(network):
        seen.append({name: weight.clone() for name, weight in network.state_dict().items()})
        return scores[len(seen) - 1]

    objective = SpanLoss(tokenizer, clause_examples(tokenizer, [1, 2, 3]))
    assert loop.train(network, [objective], validate, recipe(epochs=9), tmp_path / "checkpoint") == [0, 2, 1, 1]
    torch.testing.assert_close(network.state_dict(), seen[1], rtol=0, atol=0)


def test_accumulated_parts_give_the_whole_batchs_loss(encoder, tokenizer):
    network = tuning.tunable(encoder(), Task.READ, recipe())
    objective = SpanLoss(tokenizer, clause_examples(tokenizer, range(60)))
    parts = list(loop.micro_batches(objective.examples, network))
    assert len(parts) > 1
    in_parts = sum(objective.loss(network, part, None) for part in parts)
    torch.testing.assert_close(in_parts, objective.loss(network, objective.examples, None))


def test_lower_layers_learn_more_slowly(encoder):
    network = tuning.tunable(encoder(), Task.READ, recipe())
    rates = [group["peak"] for group in tuning.parameter_groups(network, recipe())]
    assert rates == sorted(rates)
    assert rates[0] == pytest.approx(rates[-1] * 0.9**3)


def test_the_tuning_follows_the_number_of_labels(models):
    request = TrainingRequest(task=Task.READ, name="a", base=ModelVersion("", ""), labels="")
    chosen = [
        tuning.choose_recipe(request, model_folder(models.reader), count, count).tuning for count in (10, 300, 9000)
    ]
    assert chosen == [Tuning.HEAD, Tuning.LORA, Tuning.FULL]


@settings(max_examples=25)
@given(sentences=st.integers(1, 150), first=st.integers(0, 149), length=st.integers(1, 30))
def test_an_answer_trains_in_one_window_and_is_never_patched(tokenizer, sentences, first, length):
    parts = [f"Item {number} costs money. " for number in range(sentences)]
    start, answer = len("".join(parts[: first % sentences])), "".join(parts[first % sentences :][:length]).strip()
    counts = Counter()
    examples = reading_examples(tokenizer, ["What costs?"], "".join(parts), Range(start, start + len(answer)), counts)
    spans = [each.passages[0][each.target[0] - 1 : each.target[1]] for each in examples if each.target != NO_ANSWER]
    assert spans == [tokenizer.encode(answer).ids] or (not spans and counts.total() > 1)


def test_digits_weigh_more_and_a_tenth_of_examples_have_no_answer(tokenizer):
    examples = [
        each
        for number in range(27)
        for each in reading_examples(
            tokenizer, [f"How many in {number}?"], f"{number + 10} crates came.", Range(0, 9), Counter()
        )
    ]
    assert examples[0].weights == (2, 1)
    assert [each.target for each in unanswerable(examples, 0.1, Random(0))] == [NO_ANSWER] * 3


def test_rewordings_keep_figures_and_negations():
    found = wordings("What was the revenue that did not recur in 2024?")
    assert len(found) > 2
    assert all(" not " in each and "2024" in each for each in found)
    assert any("revenue" not in each for each in found)


def test_ranking_losses_follow_their_formulas(models, tokenizer):
    network, passages = Network(model_folder(models.ranker), Task.RANK), ["net sales", "cost of sales", "goodwill"]
    example = ranking_example(tokenizer, ["revenue"], passages[0], passages[1:])
    with torch.no_grad():
        right, *wrong = (
            float(network(*network.padded([tokenizer.pair(example.questions[0], ids)]))) for ids in example.passages
        )
        losses = {kind: float(RankingLoss(tokenizer, [], 1, kind).loss(network, [example], None)) for kind in RankLoss}

    def soft(score):
        return math.log(1 + math.exp(score))

    assert losses["pointwise"] == pytest.approx(soft(-right) + sum(map(soft, wrong)) / 2, abs=1e-3)
    assert losses["pairwise"] == pytest.approx(sum(soft(each - right) for each in wrong) / 2, abs=1e-3)
    assert losses["both"] == pytest.approx(losses["pointwise"] + losses["pairwise"], abs=1e-3)


def test_consistency_sharpens_masks_and_passes_no_gradient_to_its_target():
    plain = torch.tensor([[[0.9, 0.1]], [[0.6, 0.4]]]).log().requires_grad_()
    loss = consistency_loss(plain, torch.tensor([[[0.7, 0.3]], [[0.1, 0.9]]]).log())
    sharp = 0.9**2.5 / (0.9**2.5 + 0.1**2.5)
    assert float(loss) == pytest.approx(-sharp * math.log(0.7) - (1 - sharp) * math.log(0.3))
    assert not loss.requires_grad


def test_only_confident_readings_become_pseudo_labels(models, answerer, encoder):
    tokenizer, passage = answerer.lineup(Language.ENGLISH).reader.tokenizer, "The mill was founded by Ingrid."
    objective = SpanLoss(tokenizer, reading_examples(tokenizer, ["Who founded the mill?"], passage, None, Counter()))
    (guess,) = objective.pseudo_labelled(Network(model_folder(models.reader), Task.READ))
    assert guess.passages[0][guess.target[0] - 1 : guess.target[1]] == tokenizer.encode(" Ingrid").ids
    unsure = SpanLoss(answerer.tokenizer, clause_examples(answerer.tokenizer, range(4)))
    assert unsure.pseudo_labelled(tuning.tunable(encoder(), Task.READ, recipe())) == []


def small_memory(network, most_tokens):
    """Makes it fail as a GPU does."""

    def check(_, inputs):
        if inputs[0].numel() > most_tokens:
            raise torch.OutOfMemoryError("CUDA out of memory")

    network.register_forward_pre_hook(check)


def test_running_out_of_memory_halves_the_batch_and_goes_on(encoder, tokenizer):
    base, objective = encoder(), SpanLoss(tokenizer, clause_examples(tokenizer, range(8)))
    sequences = [tokenizer.single(each.passages[0]) for each in objective.examples]
    longest, running = max(each.length for each in objective.examples), TorchEncoder(base, Task.EMBED)
    expected = running.run(sequences)
    small_memory(running._network, longest + 50)
    torch.testing.assert_close(running.run(sequences), expected, atol=1e-5, rtol=0)
    with pytest.raises(torch.OutOfMemoryError):
        running.run([tokenizer.single([100] * (longest + 50))])

    small_memory(network := tuning.tunable(base, Task.READ, recipe()), longest + 50)
    before = network.model.qa_outputs.weight.clone()
    loop.train(network, [objective], lambda _: 0, recipe(epochs=1), None)
    assert not torch.equal(before, network.model.qa_outputs.weight)
