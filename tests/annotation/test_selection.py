"""Strategies, the selection job, and the simulation."""

import json
from collections import Counter
from pathlib import Path
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.selection import fill
from filingloop.annotation.likeness import is_near_copy, sketch
from filingloop.annotation.parts import Part, part_of
from filingloop.annotation.strategies import STRATEGIES, Pool, diverse
from filingloop.jobs.select import choose
from filingloop.schemas.selection import PushRequest, StrategyName
from filingloop.store.workspace import Workspace
from tests.contracts import contract, write_rows
from tests.helpers import filingloop


def pool_of(chances, vectors):
    vectors = np.float32(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    return Pool(np.array(chances), np.argmax(chances, axis=1), vectors.__getitem__, vectors[:0])


@settings(max_examples=40)
@given(size=st.integers(1, 60), count=st.integers(1, 80), seed=st.integers(0, 99))
def test_every_strategy_returns_as_many_distinct_items_as_it_can(size, count, seed):
    random = np.random.default_rng(seed)
    pool = pool_of(random.dirichlet([1, 1, 1], size), random.normal(size=(size, 4)))
    for strategy in STRATEGIES.values():
        chosen = strategy(pool, count, random)
        assert len(set(chosen)) == len(chosen) == min(size, count)


def test_the_three_measures_of_doubt_differ_as_their_formulas_do():
    chances = [[0.45, 0.45, 0.1, 0], [0.39, 0.31, 0.3, 0], [0.4, 0.2, 0.2, 0.2], [0.97, 0.01, 0.01, 0.01]]
    pool = pool_of(chances, np.eye(4))
    first = {name: STRATEGIES[name](pool, 1, np.random.default_rng(0))[0] for name in StrategyName}
    assert (first["margin"], first["least-confidence"], first["entropy"]) == (0, 1, 2)


def test_with_no_model_the_default_covers_every_cluster():
    random = np.random.default_rng(0)
    clusters = np.repeat(np.arange(6), [200, 40, 30, 30, 20, 20])
    pool = pool_of(np.full((340, 2), 0.5), np.eye(8)[clusters] + random.normal(0, 0.02, (340, 8)))
    assert set(clusters[diverse(pool, 6, random)]) == set(range(6))


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("cells"), create=True)
    fill(workspace, filings=300, questions=10)
    return workspace


@pytest.mark.parametrize("strategy", StrategyName)
def test_a_selection_is_spread_and_skips_boilerplate(stored, strategy):
    with stored.database.reading() as session:
        chosen, _ = choose(stored, session, PushRequest(strategy=strategy), 100)
    picked = [each for each in chosen if not each.is_random]
    assert (len({(each.content, each.question) for each in chosen}), len(picked)) == (100, 70)
    assert all(each.is_random == (part_of(each.content) is not Part.TRAINING) for each in chosen)
    assert max(Counter(each.content for each in picked).values()) <= 2
    assert max(Counter(each.question for each in picked).values()) <= 14
    assert max(Counter(each.excerpt for each in picked).values()) == 1
    if strategy is not StrategyName.RANDOM:
        assert np.mean([abs(each.prediction.answer.confidence - 0.5) for each in picked]) < 0.2


def test_near_copies_are_told_from_filings_that_only_share_a_style():
    original = "".join(contract(number)[0] for number in range(20))
    others = np.stack([sketch(original), sketch("")])
    assert is_near_copy(sketch(f"Amendment 1\n{original.upper()}"), others)
    assert not is_near_copy(sketch("".join(contract(number)[0] for number in range(20, 40))), others)


@pytest.mark.usefixtures("here")
def test_simulate_plots_each_strategy():
    random = Random(0)
    topics = {
        "debt": ["issued bonds", "repaid its loan", "refinanced its notes"],
        "staff": ["hired a chief executive", "laid off workers", "named a director"],
        "courts": ["was sued", "settled a lawsuit", "lost an appeal"],
    }
    rows = [(f"Firm {number} {random.choice(topics[topic])}", topic) for number in range(60) for topic in topics]
    write_rows("texts.csv", ("Text", "Label"), *rows, delimiter=";")
    result = filingloop("simulate", "texts.csv", "-o", "plot.png", "--budget", 30, "--step", 3, "--seeds", 2, "--json")
    curves = json.loads(result.stdout)["curves"]
    assert {(each["strategy"], each["labels"]) for each in curves} == {
        (name, size) for name in StrategyName for size in range(3, 31, 3)
    }
    scores = {(each["strategy"], each["labels"]): each["macro_f1"] for each in curves}
    assert scores["random", 3] < scores["default", 3] <= scores["default", 30] == 1
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")
