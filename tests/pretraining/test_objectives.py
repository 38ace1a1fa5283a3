"""Each objective against its definition, on the sentences of the example filings and a tiny encoder."""

import math
from collections import Counter
from itertools import pairwise
from random import Random
from statistics import fmean

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from filingloop.documents.parse import parse_filing
from filingloop.jobs.pretraining import corpus, windows
from filingloop.models.pretraining import course, draws
from filingloop.models.pretraining.network import Pupil
from filingloop.models.pretraining.objectives import Practice
from filingloop.models.tokenizer import Tokenizer
from filingloop.models.torch_encoder import Network
from filingloop.models.training import loop, tuning
from filingloop.schemas.model import Task
from filingloop.schemas.training import Exercise, Recipe, Tuning
from tests.helpers import EXAMPLES, SHARED


@pytest.fixture(scope="module")
def base(encoder):
    return encoder()


def cut(tokenizer, sentences, tokens=48):
    lengths = [len(tokenizer.encode(each).ids) for each in sentences]
    found = windows.packed(sentences, lengths, tokens)
    return [each._replace(entities=windows.glossary_entities(each.text)) for each in found]


@pytest.fixture(scope="module")
def practice(base):
    """On a real filing, where there is one."""
    real = sorted(SHARED.glob("data/edgar/aapl-10-k-*.txt.gz"))
    documents = [parse_filing(path.read_bytes()) for path in real or sorted((EXAMPLES / "filings").iterdir())]
    texts = corpus.cleaned((map(each.slice, each.paragraphs) for each in documents), Counter())
    tokenizer = Tokenizer.of_folder(base)
    examples = [window for sentences in texts for window in cut(tokenizer, sentences)]
    return Practice(course.vocabulary_of(base, examples), examples, [])


def test_15_percent_of_tokens_are_chosen_afresh_and_80_percent_of_those_masked():
    random, ids = Random(0), list(range(100, 150))
    chosen = [draws.masked_tokens(len(ids), random) for _ in range(2000)]
    assert fmean(map(len, chosen)) == pytest.approx(0.15 * 50, rel=0.01)
    assert len(set(map(tuple, chosen))) == 2000
    fates = Counter()
    for places in chosen:
        shown = draws.corrupted(ids, places, 0, [1], random)
        assert all(shown[at] == ids[at] for at in range(50) if at not in places)
        fates.update(min(shown[at], 2) for at in places)
    assert [fates[each] / fates.total() for each in range(3)] == pytest.approx([0.8, 0.1, 0.1], abs=0.01)


def test_entities_are_masked_whole_one_a_sentence_and_within_the_share():
    sentences = [[range(start, start + 3), range(start + 10, start + 14)] for start in (0, 30, 60)]
    for seed in range(50):
        masked = set(draws.masked_entities(100, sentences, Random(seed)))
        assert 12 <= len(masked) <= 15
        assert all(set(each) <= masked or masked.isdisjoint(each) for own in sentences for each in own)
        assert all(any(set(each) <= masked for each in own) for own in sentences)
    assert len(draws.masked_entities(10, [[range(4)], [range(5, 9)]], Random(0))) == 4


def test_the_glossary_marks_the_longest_names_in_both_languages():
    def names(text):
        return [text[each.start : each.end] for each in windows.glossary_entities(text)]

    assert names("The Cost of Sales of the mill grew, as did net income.") == ["Cost of Sales", "net income"]
    assert names("澄灣的營業收入多於去年") == ["營業收入"]


def test_spans_are_geometric_and_cover_a_fifth():
    random = Random(0)
    lengths = Counter(draws.span_length(random) for _ in range(40_000))
    assert (max(lengths), fmean(lengths.elements())) == (16, pytest.approx(4.9, abs=0.1))
    assert lengths[2] / lengths[1] == pytest.approx(1 - 0.18, abs=0.03)
    assert fmean(sum(map(len, draws.masked_spans(120, random))) for _ in range(2000)) == pytest.approx(24, rel=0.05)


@given(st.integers(1, 512), st.integers(0, 999))
def test_spans_lie_in_the_text_with_their_boundaries_in_sight(count, seed):
    spans = draws.masked_spans(count, Random(seed))
    assert spans[0].start >= 0 and spans[-1].stop <= count
    assert all(after.start - before.stop >= 2 for before, after in pairwise(spans))


@given(st.integers(1, 60), st.integers(0, 999))
def test_the_order_tells_how_to_put_the_pieces_back(count, seed):
    pieces, order = draws.reordered(count, range(7, count, 7), Random(seed))
    assert [at for _, piece in sorted(zip(draws.ORDERS[order], pieces, strict=True)) for at in piece] == [*range(count)]


def test_each_number_of_pieces_is_as_likely_and_half_of_the_answers_belong(practice):
    random, drawn = Random(0), Random(1).choices(practice.examples, k=2_000)
    orders = Counter(draws.ORDERS[practice.shuffled(each, random)[1]] for each in drawn)
    assert len(orders) == 1 + 2 + 6
    assert [orders[each] / orders.total() for each in ((0,), (1, 0))] == pytest.approx([1 / 3, 1 / 6], abs=0.05)
    assert fmean(practice.turns(each, random)[1] for each in drawn) == pytest.approx(0.5, abs=0.06)


def test_a_question_is_paired_with_what_follows_it(practice):
    tokenizer = practice.vocabulary.tokenizer
    (window,) = cut(tokenizer, ["Good morning.", "Why did sales fall?", "The mill was shut."])
    own = tokenizer.pair(*(tokenizer.encode(each).ids for each in ("Why did sales fall?", "The mill was shut.")))
    pairs = [practice.turns(window, Random(seed)) for seed in range(10)]
    assert {(tokens == own, belongs) for tokens, belongs in pairs} == {(True, 1), (False, 0)}


def test_capitals_and_chinese_abbreviations_are_what_is_asked(practice):
    tokenizer = practice.vocabulary.tokenizer
    _, flags = practice.capitalised(*cut(tokenizer, ["Harborline sold 3 ships to Alder."]))
    assert list(flags.values()) == [True, False, False, False, True]
    names = windows.abbreviations(["江苏中大泵业股份有限公司（以下简称“中大”），其母公司（以下简称“公司”）"])
    (window,) = cut(tokenizer, ["今年中大上市了"])
    _, flags = practice.capitalised(window._replace(abbreviations=windows.places_of(names, window.text)))
    assert [at for at, flag in flags.items() if flag] == [2, 3]


def test_the_two_maskings_take_turns_and_the_others_train_together():
    assert course.in_turn(list(Exercise)) == [["tokens", "entities"], ["spans"], ["capitals"], ["order"], ["pairs"]]


def test_new_heads_first_learn_without_touching_the_encoder(base):
    recipe = replace(course.choose_recipe(None, 0), tuning=Tuning.HEAD)
    network = tuning.set_to_learn(Pupil(base, [5, 6]), recipe)
    assert {name.split(".")[0] for name, weight in network.named_parameters() if weight.requires_grad} == {"heads"}


def test_only_the_corpus_words_are_stepped_and_they_are_saved_in_their_places(base):
    before, network = Network(base, Task.EMBED).model.get_input_embeddings().weight, Pupil(base, [5, 9])
    network.model.get_input_embeddings().own.data += 1
    moved = network.finished().model.get_input_embeddings().weight != before
    assert moved.any(1).nonzero().flatten().tolist() == [5, 9]


def step(name):
    drawn = loop.Step()
    drawn.name = name
    return drawn


@pytest.mark.parametrize(
    ("exercise", "family"),
    [
        *((each, "Bert") for each in Exercise),
        *((Exercise.TOKENS, each) for each in ("Roberta", "Albert")),
    ],
)
def test_each_loss_falls(practice, encoder, exercise, family):
    own = Practice(practice.vocabulary, practice.examples[:32], [exercise])
    recipe = Recipe(tuning=Tuning.FULL, learning_rate=3e-3, epochs=30, batch_size=16)
    torch.manual_seed(0)
    network = tuning.set_to_learn(Pupil(encoder(family), practice.vocabulary.words), recipe)

    @torch.no_grad()
    def loss():
        return fmean(float(own.loss(network.eval(), own.examples, step(f"unseen {n}"))) for n in range(8)) / 32

    before = loss()
    loop.train(network, [own], lambda _: 0, recipe, None)
    assert loss() < (0.95 * before if exercise is not Exercise.PAIRS else min(before, math.log(2)))
    used = network.heads["exercises"].abs().sum(1).nonzero().flatten().tolist()
    assert used == [list(Exercise).index(exercise)]
