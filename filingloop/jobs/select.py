"""Chooses the cells that reviewers should see next, from the stored predictions."""

import zlib
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from filingloop.annotation.likeness import NEAR_DUPLICATE, Vectors, text_vectors
from filingloop.annotation.strategies import STRATEGIES, Pool, Positions
from filingloop.answering.confidence import Thresholds
from filingloop.jobs.predictions import CELL, VARIANT, join_label_keys, stored_cells, taken_cells
from filingloop.jobs.thresholds import GUESS, Guess, batch_thresholds
from filingloop.schemas.answer import AnswerType, Prediction, Status
from filingloop.schemas.document import Range
from filingloop.schemas.selection import PushRequest
from filingloop.store.tables import Batch, Review, Stage, StoredAnswer
from filingloop.store.workspace import Workspace

_REMEMBERED = 10_000  # of the cells sent before, that new ones are compared with
_ROUNDS, _THINNING = 4, 20
_MOST_TIED = 10  # cells of one question with just the same chances, as copies of one passage have
_EXCERPT = 600  # characters
_ALIKE = (1 + NEAR_DUPLICATE) / 2  # since half of a cell's vector is its question's
_ONE = (
    select(StoredAnswer.leads)
    .add_columns(*GUESS)
    .where(col(StoredAnswer.content) == bindparam("content"), col(StoredAnswer.question_key) == bindparam("key"))
)


class Chosen(NamedTuple):
    content: str
    question: str
    type: AnswerType | None
    prediction: Prediction
    is_random: bool = False
    concept: str = ""

    @property
    def excerpt(self) -> tuple[str, str, str]:
        """Its question, evidence and guess. With no evidence, its filing's key keeps it from matching any other."""
        answer = self.prediction.answer
        return self.question, answer.evidence[:_EXCERPT] or self.content, (answer.answer or answer.candidate)[:_EXCERPT]


Load = Callable[[dict[str, Any]], Chosen]  # a row of `stored_cells`


def choose(workspace: Workspace, session: Session, request: PushRequest, count: int) -> tuple[list[Chosen], list[str]]:
    """Cells that have not been sent or labelled, in the order in which to review them.

    Also returns the keys of earlier ones that the random draw passed over, and that now count as drawn.
    """
    taken = taken_cells(session, request.task)
    cells = join_label_keys(stored_cells(session, request.batch), taken, request.task)
    free = cells.filter(pl.col("label_key").is_null())
    named = select(Batch).where(Batch.id == request.batch if request.batch else Batch.stage == Stage.ANSWER)
    batch = session.exec(named.order_by(col(Batch.submitted).desc())).first()
    load = partial(_load, session, batch_thresholds(workspace, session, batch) if batch else Thresholds())
    if request.uncertain:
        every = map(load, free.iter_rows(named=True))
        return [each for each in every if each.prediction.answer.status is Status.UNCERTAIN], []
    random = np.random.default_rng([request.seed, len(taken)])
    training, share = free.filter(~pl.col("is_held_out")), int(request.random_share * count + random.random())
    chosen = _by_strategy(session, load, request, training, count - min(share, len(free) - len(training)), random)
    drawn, passed = _drawn(load, cells.filter("is_held_out"), count - len(chosen))
    # They are mixed in, so that a reviewer who stops halfway has done some of each.
    for each, place in zip(drawn, np.sort(random.permutation(len(chosen) + len(drawn))[: len(drawn)]), strict=True):
        chosen.insert(place, each)
    return chosen, passed


def _drawn(load: Load, held_out: pl.DataFrame, count: int) -> tuple[list[Chosen], list[str]]:
    """The next cells in one fixed, random order.

    A cell that was sent for being doubtful, and now comes up in its turn, counts as drawn. Left out, it would make the
    draw easier than the filings are.
    """
    hashes = [_hashed(held_out[name]) for name in CELL]
    turns = (hashes[0] << np.uint64(32) | hashes[1]) * np.uint64(0x9E3779B97F4A7C15)
    turns = (turns ^ turns >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    drawn: list[Chosen] = []
    passed = []
    ordered = held_out.with_columns(turn=turns).sort("turn", *VARIANT)
    for row in ordered.head(count + held_out["label_key"].count()).iter_rows(named=True):
        if len(drawn) == count:
            break
        if row["label_key"]:
            passed.append(row["label_key"])
        else:
            drawn.append(load(row)._replace(is_random=True))
    return drawn, passed


def _by_strategy(
    session: Session, load: Load, request: PushRequest, cells: pl.DataFrame, count: int, random: np.random.Generator
) -> list[Chosen]:
    """The strategy's order, but boilerplate is skipped, and no filing or question takes much more than its share."""
    earlier = select(Review.excerpt).where(Review.task == request.task).order_by(col(Review.position).desc())
    known = [tuple(msgspec.json.decode(each)) for each in session.exec(earlier.limit(_REMEMBERED))]
    known_vectors = _vectors(known)
    limits = [max(-(-2 * count // max(cells[name].n_unique(), 1)), 2) for name in CELL]
    untied = cells.filter(pl.int_range(pl.len()).shuffle(request.seed).over("question", "chance", "rival") < _MOST_TIED)
    plenty = 8 * count + 400  # cells to choose from
    cells = untied if len(untied) >= plenty else cells
    used: Counter[str] = Counter()
    chosen: list[Chosen] = []
    crowded: list[Chosen] = []  # these two come last, and only if there is nothing else
    alike: list[Chosen] = []
    for turn in range(_ROUNDS):
        if len(chosen) >= count or cells.is_empty():
            break
        if turn:
            # Boilerplate has crowded the top. In a sample, the same number of places reaches further down.
            cells = cells[random.permutation(len(cells))[: max(len(cells) // _THINNING, plenty)]]
        order = STRATEGIES[request.strategy](_pool(load, cells, known_vectors), 2 * count + 100, random)
        offered = [load(row) for row in cells[order].iter_rows(named=True)]
        first, vectors = len(known), np.vstack([known_vectors, _vectors([each.excerpt for each in offered])])
        known += [each.excerpt for each in offered]
        is_alike = np.vstack(
            [part @ vectors.T >= _ALIKE for part in np.array_split(vectors[first:], len(offered) // 500 + 1)]
        )
        for number, each in enumerate(offered, first):
            twins = np.flatnonzero(is_alike[number - first, :number])
            if len(twins):
                # The same words with the same guess teach nothing. With another figure, they teach little.
                alike += [each] * all(known[twin][::2] != each.excerpt[::2] for twin in twins)
            elif used[each.content] >= limits[0] or used[each.question] >= limits[1]:
                crowded.append(each)
            else:
                chosen.append(each)
                used.update([each.content, each.question])
        known_vectors, cells = vectors, cells.filter(~np.isin(np.arange(len(cells)), order))
        full = [[name for name, times in used.items() if times >= limit] for limit in limits]
        rest = cells.filter(~pl.col("content").is_in(full[0]), ~pl.col("text").is_in(full[1]))
        cells = rest if len(rest) >= count else cells
    return (chosen + crowded + alike)[:count]


def _pool(load: Load, cells: pl.DataFrame, known: Vectors) -> Pool:
    def vectors(positions: Positions) -> Vectors:
        return _vectors([load(row).excerpt for row in cells[positions].iter_rows(named=True)])

    chances = cells.select("chance", "rival", none=(1 - pl.col("chance") - pl.col("rival")).clip(0)).to_numpy()
    return Pool(chances, cells["question"].rank("dense").to_numpy().astype(np.intp), vectors, known)


def _vectors(excerpts: list[tuple[str, str, str]]) -> Vectors:
    questions, which = np.unique([question for question, _, _ in excerpts], return_inverse=True)
    both = text_vectors(questions.tolist())[which], text_vectors([evidence for _, evidence, _ in excerpts])
    return np.hstack(both) * np.float32(0.5**0.5)


def _hashed(texts: pl.Series) -> NDArray[np.uint64]:
    distinct = texts.unique()
    return texts.replace_strict(
        distinct, [zlib.crc32(each.encode()) for each in distinct], return_dtype=pl.UInt64
    ).to_numpy()


def _load(session: Session, thresholds: Thresholds, row: dict[str, Any]) -> Chosen:
    leads, *stored = session.connection().execute(_ONE, {"content": row["content"], "key": row["key"]}).one()
    guess = Guess.of(*stored)
    answer = thresholds.decide(*guess)
    prediction = Prediction(answer, guess.best, leads=msgspec.json.decode(leads, type=tuple[Range, ...]))
    return Chosen(row["content"], row["text"], AnswerType.stated(row["type"]), prediction, concept=row["concept"])
