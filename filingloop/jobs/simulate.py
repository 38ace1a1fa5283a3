"""Shows what each strategy buys on a labelled set of the user's."""

import io
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from joblib import Parallel, delayed

from filingloop.annotation.formats import read_labels
from filingloop.annotation.likeness import Vectors
from filingloop.annotation.simulation import LabelledSet, learning_curve
from filingloop.annotation.strategies import STRATEGIES
from filingloop.documents.text import is_chinese
from filingloop.jobs.fingerprints import digest
from filingloop.jobs.runtimes import get_local_runtime
from filingloop.models.catalog import find_model
from filingloop.models.embedder import CHINESE_ENCODER, ENGLISH_ENCODER, MOST_TOKENS, embed
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import Task
from filingloop.schemas.selection import StrategyName
from filingloop.store.workspace import Workspace

Texts = list[tuple[str, str]]  # each with its class

_TEST_SHARE = 0.2
_LEAST_TEXTS = 20


def read_sets(labels: Path, test: Path | None, say: Callable[[str], None]) -> tuple[Texts, Texts]:
    """The pool and the test set, which share no text."""
    pool = _texts(labels, say)
    if test:
        seen = {text for text, _ in pool}
        held_out = [each for each in _texts(test, say) if each[0] not in seen]
    else:
        is_test = {text: int(digest(text)[:8], 16) < _TEST_SHARE * 16**8 for text, _ in pool}
        pool, held_out = ([each for each in pool if is_test[each[0]] == side] for side in (False, True))
    if len(pool) < _LEAST_TEXTS or not held_out or len({label for _, label in pool}) < 2:
        raise BadInput(
            f"a simulation needs two classes, {_LEAST_TEXTS} texts to choose from, and other texts to test on"
        )
    return pool, held_out


def as_vectors(
    workspace: Workspace, sets: tuple[Texts, Texts], encoder: str | None, cores: int, say: Callable[[str], None]
) -> tuple[LabelledSet, LabelledSet]:
    texts, labels = zip(*sets[0], *sets[1], strict=True)
    usual = (
        CHINESE_ENCODER
        if is_chinese("".join(text[:50] for text in texts[:: len(texts) // 100 + 1]))
        else ENGLISH_ENCODER
    )
    version = find_model(encoder or usual, Task.EMBED)
    key = f"{digest(texts, version, MOST_TOKENS, get_local_runtime())}.vectors"
    if (stored := workspace.documents.get(key)) is None:
        say(f"Encoding {len(texts):,} texts with {version.name}. The vectors are kept for the next run.")
        np.save(buffer := io.BytesIO(), embed(version, texts, cores, say))
        workspace.documents.put(key, stored := buffer.getvalue())
    vectors: Vectors = np.load(io.BytesIO(stored))
    classes, cut = np.unique(labels, return_inverse=True)[1], len(sets[0])
    # An encoder's vectors share one large direction, which says nothing and makes all texts look alike.
    vectors = vectors - vectors[:cut].mean(0)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return LabelledSet(vectors[:cut], classes[:cut]), LabelledSet(vectors[cut:], classes[cut:])


def simulate(
    sets: tuple[LabelledSet, LabelledSet],
    strategies: Sequence[StrategyName],
    budget: int,
    step: int,
    seeds: int,
    cores: int,
) -> pl.DataFrame:
    """The mean macro-F1 and its standard deviation, for each strategy and number of labels. Random is always run."""
    budget = min(budget, len(sets[0].classes))
    sizes = [*range(step, budget, step), budget]
    runs = [(name, seed) for name in dict.fromkeys([StrategyName.RANDOM, *strategies]) for seed in range(seeds)]
    curves = Parallel(n_jobs=cores)(
        delayed(learning_curve)(*sets, STRATEGIES[name], sizes, seed) for name, seed in runs
    )
    points = [
        (str(name), *point)
        for (name, _), curve in zip(runs, curves, strict=True)
        for point in zip(sizes, curve, strict=True)
    ]
    scores = pl.DataFrame(points, ["strategy", "labels", "score"], orient="row").group_by(
        "strategy", "labels", maintain_order=True
    )
    return scores.agg(macro_f1=pl.col("score").mean().round(4), deviation=pl.col("score").std().fill_null(0).round(4))


def _texts(path: Path, say: Callable[[str], None]) -> Texts:
    entries = read_labels(path)
    labels = [entry.label for entry in entries if entry.label]
    if not labels or any(label.task is not Task.CLASSIFY for label in labels):
        raise BadInput(f"{path} needs the columns `text` and `label`")
    if faults := [entry for entry in entries if not entry.label]:
        say(f"{len(faults):,} rows are left out. The first is {faults[0].place}: {faults[0].fault}")
    return [(label.passages[0].text, "|".join(label.classes)) for label in labels]
