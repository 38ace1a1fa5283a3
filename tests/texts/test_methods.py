"""SSF, the heads, the tags and the figures, each against its definition."""

import math
from collections import Counter
from itertools import product
from random import Random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer

from filingloop.annotation.classes import as_score, uniform
from filingloop.models.calibration import calibration_error, fit_slope, rescaled
from filingloop.models.texts import figures, tagging
from filingloop.models.texts.grams import hashed_grams
from filingloop.models.texts.head import Features
from filingloop.models.texts.pooling import windows
from filingloop.models.texts.replacement import RATE, Replacer
from filingloop.models.texts.words import word_spans
from filingloop.models.training import linear, ssf
from filingloop.models.training.loop import Step
from filingloop.schemas.label import InvalidLabel, Label, Passage
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import Entity, Reading
from filingloop.schemas.training import Annealing
from tests import news

TEXTS = st.text("aB中文 .\n7é🏭-", max_size=400)


@pytest.fixture(scope="module")
def tokenizer(answerer):
    return answerer.tokenizer


class Logits(torch.nn.Module):
    """A network whose input is its output."""

    def forward(self, rows):
        return torch.tensor(rows, requires_grad=True)


def at(done):
    step = Step(0)
    step.done = done
    return step


def test_words_are_replaced_by_how_little_they_say():
    replacer = Replacer(["the merger closed", "the dividend rose", "the dividend fell", "a loss"])
    tfidf = [math.log(4 / spread) / 3 for spread in (3, 2, 1)]
    gaps = [max(tfidf) - each for each in tfidf]
    assert replacer.chances(["the", "dividend", "rose"]) == pytest.approx([RATE * 3 * gap / sum(gaps) for gap in gaps])
    highest = 2 * math.log(2)
    assert replacer.weights["the"] == pytest.approx(highest - 3 * math.log(4 / 3))
    assert replacer.weights["dividend"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "kept", "others"),
    [
        (
            "the company did not pay 12.5% of the zeppelin",
            ["not", "12.5%", "zeppelin"],
            "the company did not pay 12.5% of",
        ),
        ("公司本年没有支付3亿元的飞艇", ["没有", "3", "飞艇"], "公司本年没有支付3亿元的"),
    ],
)
def test_rewording_keeps_keywords_figures_and_negations(text, kept, others):
    extras = ["harbour", "paper", "mills", "港口", "造纸", "工厂"]
    replacer, random = Replacer([text, *(f"{others} {each}" for each in extras * 2), "x"]), Random(0)
    found = [replacer.reword(text, random) for _ in range(50)]
    assert len(set(found)) > 10
    assert all(word in each for each in found for word in kept)
    assert all(each.isascii() == text.isascii() for each in found)


def test_chinese_is_cut_into_words():
    text = "🏭Q3净利润增长12.5%"
    assert [text[start:end] for start, end in word_spans(text)] == ["Q3", "净利润", "增长", "12.5%"]


def test_annealing_follows_its_three_schedules_and_the_share_of_labels():
    shares = {Annealing.LOG: 1 - math.exp(-1.5), Annealing.LINEAR: 0.3, Annealing.EXP: math.exp(-3.5)}
    for annealing, share in shares.items():
        assert ssf.annealing_threshold(annealing, 0.3, 4) == pytest.approx(share * 0.75 + 0.25)
    assert [ssf.choose_annealing(100, 100 * ratio) for ratio in (14, 20, 100)] == list(shares)


def test_a_label_that_is_already_learned_is_left_out_until_late():
    batch = [ssf.Sample([math.log(chance), math.log(1 - chance)], target=[1, 0]) for chance in (0.9, 0.6)]
    objective = ssf.AnnealedLoss(batch, False, Annealing.LINEAR)
    losses = [objective.loss(Logits(), batch, at(done)).item() for done in (0, 0.5, 0.9)]
    assert losses == pytest.approx([0, -math.log(0.6), -math.log(0.6 * 0.9)])


def test_consistency_is_masked_and_sharpened():
    sure, unsure = (ssf.Sample([logit, 0.0], reworded=[[0.5, 0.0]]) for logit in (2.0, 1.0))
    target, chance = 1 / (1 + math.exp(-2 / 0.4)), 1 / (1 + math.exp(-0.5))
    expected = -target * math.log(chance) - (1 - target) * math.log(1 - chance)
    objective = ssf.TextConsistency([], False)
    assert objective.loss(Logits(), [sure, unsure], at(0)).item() == pytest.approx(expected)
    assert objective.loss(Logits(), [unsure], at(0)).item() == 0


@given(st.lists(st.text("abc", min_size=3, max_size=9), min_size=1, max_size=6).map(" ".join))
def test_grams_are_those_of_each_word(text):
    grams = Counter(CountVectorizer(analyzer="char_wb", ngram_range=(3, 5)).build_analyzer()(text))
    assert sorted(hashed_grams(text)[1]) == sorted(grams.values())


def test_ridge_solves_its_equations():
    random = np.random.default_rng(0)
    matrix, targets = (random.normal(size=shape).astype(np.float32) / 3 for shape in ((40, 9), (40, 2)))
    weights = random.uniform(0.1, 2, 40).astype(np.float32)
    found = linear.ridge(Features(matrix[:, :4], sparse.csr_array(matrix[:, 4:])), targets, weights)
    normal = matrix.T * weights @ matrix + linear.PENALTY * np.eye(9)
    exact = np.linalg.solve(normal, matrix.T * weights @ (targets - found.bias))
    np.testing.assert_allclose(found.weights, exact, atol=0.02)


def test_unlabelled_texts_carry_a_class_along_its_cluster():
    """Each class is an arc, and its labels lie at one end."""
    angles = np.concatenate([np.linspace(0, 2.2, 60), np.linspace(2.9, 5.1, 60)])
    vectors = np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)
    features, truth = Features(vectors, sparse.csr_array((120, 1), dtype=np.float32)), np.repeat([0, 1], 60)
    labelled = np.array([0, 1, 2, 60, 61, 62])
    targets, rest = np.eye(2, dtype=np.float32)[truth[labelled]], np.setdiff1d(np.arange(120), labelled)
    alone = linear.ridge(features[labelled], targets, linear.balanced(targets))
    taught, _ = linear.self_taught(features, linear.neighbours(features), labelled, targets, rest, False)
    before, after = ((head(features).argmax(1) == truth).mean() for head in (alone, taught))
    assert after > before + 0.05


@given(text=TEXTS)
@settings(max_examples=50)
def test_no_token_of_a_long_text_is_cut(tokenizer, text):
    found = windows(tokenizer, text * 3)
    assert [token for each in found for token in each.ids[1:-1]] == tokenizer.encode(text * 3).ids
    assert max(len(each.ids) for each in found) <= 130


@given(text=TEXTS, seed=st.integers(0, 99))
@settings(max_examples=50)
def test_entities_come_back_from_their_outputs(tokenizer, text, seed):
    words, parts = tagging.tokenize(tokenizer, text)
    assert sum(len(window.heads) for window in parts) == len(words)
    assert all(len(each.tokens.ids) == len(each.tokens.types) <= 128 for each in parts)
    random, tags = Random(seed), ["LOC", "ORG"]
    cuts = sorted(random.sample(range(len(words)), len(words) // 4 * 2))
    gold = [Entity(words[a][0], words[b][1], random.choice(tags)) for a, b in zip(cuts[::2], cuts[1::2], strict=True)]
    if words:
        assert tagging.entities_of(words, np.eye(5)[tagging.outputs_of(words, gold, tags)], tags) == gold


def test_a_tagger_sees_capitals_and_line_breaks(tokenizer):
    shapes = tagging.tokenize(tokenizer, "a bank Bank BANK\nbank\n\nbank.").windows[0].tokens.types[2:-1]
    assert len(set(shapes)) == len(shapes) == 6


@given(st.integers(0, 999))
@settings(max_examples=30)
def test_the_best_path_is_the_likeliest_that_keeps_the_rule(seed):
    chances, names = np.random.default_rng(seed).dirichlet(np.ones(5), 4), tagging.output_names("XY")

    def is_sound(path):
        return all(
            names[now][0] != "I" or names[now][2] == names[last][-1]
            for last, now in zip((0, *path), path, strict=False)
        )

    best = max(filter(is_sound, product(range(5), repeat=4)), key=lambda path: chances[range(4), path].prod())
    words = [(at, at + 1) for at in range(4)]
    assert tagging.outputs_of(words, tagging.entities_of(words, chances, "XY"), "XY") == list(best)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
@settings(max_examples=30)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_figures_agree_with_scikit_learn(cases):
    pairs = [tuple(Reading(classes=(name,)) for name in case) for case in cases]
    (found, gold), summary = zip(*cases, strict=True), figures.summary(Task.CLASSIFY, pairs)
    assert summary["macro_f1"] == pytest.approx(metrics.f1_score(gold, found, average="macro"), abs=1e-3)
    assert summary["accuracy"] == pytest.approx(metrics.accuracy_score(gold, found), abs=1e-3)
    matrix = [list(row.values()) for row in figures.details(Task.CLASSIFY, pairs)["confusion"].values()]
    assert matrix == metrics.confusion_matrix(gold, found).tolist()


def test_scores_and_entities_are_scored():
    found, gold = [0.1, 0.5, -0.2], [0.0, 0.9, -0.4]
    summary = figures.summary(
        Task.SCORE, [(Reading(score=a), Reading(score=b)) for a, b in zip(found, gold, strict=True)]
    )
    assert (summary["mse"], summary["r2"]) == pytest.approx((0.07, metrics.r2_score(gold, found)), abs=1e-3)
    right, short, missed = Entity(0, 4, "ORG"), Entity(6, 8, "LOC"), Entity(6, 9, "LOC")
    pair = Reading(entities=(right, short)), Reading(entities=(right, missed, Entity(12, 14, "LOC")))
    assert figures.summary(Task.TAG, [pair])["entity_f1"] == 0.4


def test_overconfidence_is_mended():
    random = Random(0)
    truths = [random.uniform(0.3, 0.95) for _ in range(5_000)]
    cases = [(rescaled(chance, (3, 1)), random.random() < chance) for chance in truths]
    trust = fit_slope(cases)
    assert (
        calibration_error([(rescaled(each, trust), is_right) for each, is_right in cases])
        < 0.03
        < calibration_error(cases)
    )


def test_the_gate_passes_only_a_clear_gain():
    def side(right):
        said = ["ab"[number % 2 == (number < right)] for number in range(60)]
        found = [Reading(classes=(name,), chances={name: 0.8}, confidence=0.8) for name in said]
        return [(each, Reading(classes=("ab"[number % 2],))) for number, each in enumerate(found)]

    assert [figures.compare(Task.CLASSIFY, side(40), side(right)).passed for right in (30, 41, 55)] == [
        False,
        False,
        True,
    ]


def test_a_model_that_learned_nothing_from_shuffled_labels_is_refused():
    random = Random(0)
    gold = [Reading(classes=(random.choice("ab"),), score=random.gauss(0, 1)) for _ in range(400)]
    guesses = [random.choice("ab") for _ in gold]
    sure, unsure = (
        [Reading(classes=(name,), chances={"a": 1 - top, "b": 1 - top} | {name: top}) for name in guesses]
        for top in (0.99, 0.5)
    )
    assert not figures.compare(Task.CLASSIFY, [*zip(sure, gold, strict=True)], [*zip(unsure, gold, strict=True)]).passed
    bold, flat = ([(Reading(score=random.gauss(0, spread)), each) for each in gold] for spread in (1, 0))
    assert "check the new ones" in figures.compare(Task.SCORE, bold, flat, earlier=0.8).reasons[0]


def test_classes_are_read_as_people_write_them():
    written = ["Audit", "Audit", "audit ", "Deals", "audit; deals", "['Audit', 'Deals']", "Oil, gas", "1", "1", "1.0"]
    labels = uniform([Label(task=Task.CLASSIFY, classes=(each,)) for each in written])
    found = ["|".join(label.classes) for label in labels]
    assert found == [*["Audit"] * 3, "Deals", *["Audit|Deals"] * 2, "Oil, gas", *["1"] * 3]


def test_a_score_that_could_be_two_numbers_is_refused():
    def score(text):
        return as_score(Label(task=Task.CLASSIFY, classes=(text,), passages=(Passage("Profit rose"),))).score

    assert list(map(score, ["-0,35", "−0.35", "0,125", "1e-3", "3", "(3)"])) == [-0.35, -0.35, 0.125, 0.001, 3, -3]
    for text in ("1,250", "nan", "good", news.MOODS[0.8]):
        with pytest.raises(InvalidLabel):
            score(text)
