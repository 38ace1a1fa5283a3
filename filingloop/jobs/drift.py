"""Whether a finished batch is markedly less sure of its answers than earlier batches were of the same questions."""

import math
from typing import NamedTuple

import msgspec
from sqlalchemy import func
from sqlmodel import col, select

from filingloop.store.database import to_json
from filingloop.store.queries import of_batch
from filingloop.store.tables import Batch, BatchQuestion, StoredAnswer
from filingloop.store.workspace import Workspace

_LEAST_CELLS = 5
_FALL = 0.15  # in the mean chance of the best guess
_STANDARD_ERRORS = 3
_EARLIER = 10  # batches
_MOST_WARNINGS = 5


class _Sums(NamedTuple):
    cells: int
    total: float
    squares: float

    @property
    def mean(self) -> float:
        return self.total / self.cells

    @property
    def variance_of_mean(self) -> float:
        return max(self.squares / self.cells - self.mean**2, 0.01) / self.cells


def drift_warnings(workspace: Workspace, batch: Batch) -> list[str]:
    own = _chances(workspace, batch)
    with workspace.database.reading() as session:
        query = select(Batch.chances).where(Batch.submitted < batch.submitted, Batch.chances != "")
        earlier = [_decoded(each) for each in session.exec(query.order_by(col(Batch.submitted).desc()).limit(_EARLIER))]
    pairs = {
        question: (_Sums(*map(sum, zip(*before, strict=True))), sums)
        for question, sums in own.items()
        if (before := [each[question] for each in earlier if question in each])
    }
    groups = {f"for “{question}”": [pair] for question, pair in pairs.items()}
    warnings = [_warning(name, group) for name, group in groups.items()]
    return list(filter(None, [_warning("overall", list(pairs.values())) if len(pairs) > 1 else "", *warnings]))[
        :_MOST_WARNINGS
    ]


def _warning(name: str, pairs: list[tuple[_Sums, _Sums]]) -> str:
    before, now = (sum(pair[side].mean for pair in pairs) / len(pairs) for side in (0, 1))
    error = math.sqrt(sum(sums.variance_of_mean for pair in pairs for sums in pair)) / len(pairs)
    cells = min(sum(pair[side].cells for pair in pairs) for side in (0, 1))
    has_fallen = cells >= _LEAST_CELLS and before - now >= max(_FALL, _STANDARD_ERRORS * error)
    return f"mean confidence in an answer fell from {before:.2f} to {now:.2f} {name}" if has_fallen else ""


def _chances(workspace: Workspace, batch: Batch) -> dict[str, _Sums]:
    """Worked out once, since a finished batch does not change."""
    if not batch.chances:
        chance = col(StoredAnswer.chance)
        query = select(BatchQuestion.text, func.count(), func.sum(chance), func.sum(chance * chance)).select_from(
            StoredAnswer
        )
        query = of_batch(query, batch.id).where(chance.is_not(None)).group_by(col(BatchQuestion.text)).order_by(None)
        with workspace.database.reading() as session:
            batch.chances = to_json({text: sums for text, *sums in session.connection().execute(query)})
        with workspace.database.writing() as session:
            session.get_one(Batch, batch.id).chances = batch.chances
    return _decoded(batch.chances)


def _decoded(chances: str) -> dict[str, _Sums]:
    return msgspec.json.decode(chances, type=dict[str, _Sums])
