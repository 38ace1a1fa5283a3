"""Whether a candidate may replace the incumbent, from how the two did on the same held-out labels."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filingloop.schemas.settings import PRECISION
from filingloop.schemas.training import Decision

LEAST_LABELS, LEAST_FILINGS = 20, 2
SIGNIFICANCE = 0.05
_NEWLY_WRONG = 0.2  # the most, of the cells that only the candidate is sure of
_SHUFFLES = 10_000


class Grade(NamedTuple):
    """How a model did on one label."""

    score: float  # of its best guess: token F1, 1 for an exact number or a rightful "no answer", or reciprocal rank
    is_right: bool
    is_sure: bool = False  # it said `answered` or `no_answer`
    is_answered: bool = False
    has_answer: bool = True
    is_number: bool = False
    gave_number: bool = False  # as `answered`

    @property
    def worth(self) -> float:
        """A wrong guess is worth nothing, however many words it shares, and a right one more if it needs no person."""
        return self.is_right * (self.score + self.is_sure / 2)


class Pair(NamedTuple):
    incumbent: Grade
    candidate: Grade
    had_new_labels: bool = True  # its question
    filing: str = ""


class _Guard(NamedTuple):
    name: str
    applies: Callable[[Grade], bool]
    holds: Callable[[Grade], bool]
    is_strict: bool  # otherwise it may slip by the share of errors that the target precision allows


_GUARDS = (
    _Guard("exact_numbers", lambda grade: grade.is_number, lambda grade: grade.is_right and grade.is_answered, True),
    _Guard("no_wrong_number", lambda grade: True, lambda grade: grade.is_right or not grade.gave_number, True),
    _Guard("abstention", lambda grade: not grade.has_answer, lambda grade: not grade.is_answered, False),
    _Guard("answers_found", lambda grade: grade.has_answer, lambda grade: grade.is_right, False),
)


def decide(pairs: Sequence[Pair], witnesses: Sequence[Pair] = (), allowance: float | None = None) -> Decision:
    """`witnesses` are cells that have no label, graded by what the incumbent was sure of.

    A student has an `allowance`: it need not be better, and may lose that much.
    """
    before, after = map(_figures, _sides(pairs))
    if allowance is not None:
        faults = [
            *_worse(pairs, "", slip=allowance),
            *_worse(witnesses, " on unlabelled cells", lenient=True, slip=allowance),
        ]
        return within_allowance(allowance, len(pairs), faults, before, after)
    gains = np.array([pair.candidate.worth - pair.incumbent.worth for pair in pairs])
    faults = [
        *_worse(pairs, ""),
        *_worse([pair for pair in pairs if not pair.had_new_labels], " on questions that had no new labels"),
        *_worse(witnesses, " on unlabelled cells that the incumbent was sure of", lenient=True),
    ]
    return verdict(gains, faults, before, after, filings=len({pair.filing for pair in pairs}))


def verdict(
    gains: NDArray[np.float64],
    faults: list[str],
    incumbent: dict[str, float | None],
    candidate: dict[str, float | None],
    *,
    filings: int | None = None,
) -> Decision:
    """From the candidate's gain on each label, and the guards that fell. Texts come from no `filings`."""
    p_value, count = _p_value(gains), len(gains)
    needed = max(LEAST_LABELS - count, 0)
    if not needed and filings is not None and filings < LEAST_FILINGS:
        needed = LEAST_LABELS // 2
    if not needed and gains.mean() <= 0:
        faults = [f"it is no better than the incumbent on {count} held-out labels", *faults]
    elif not needed and not faults and p_value > SIGNIFICANCE:
        # Enough to show a gain of this size four times in five
        needed = max(math.ceil((2.49 * gains.std() / gains.mean()) ** 2) - count, 5)
    if needed:
        whence = "" if filings is None else ", from other filings"
        faults = [*faults, f"{count} held-out labels are too few to tell; it needs about {needed} more{whence}"]
    return Decision(
        passed=not faults,
        reasons=faults or [f"it is better on {count} held-out labels (p = {p_value:.4f}), and no guard fell"],
        labels=count,
        labels_needed=needed,
        p_value=round(p_value, 4),
        incumbent=incumbent,
        candidate=candidate,
    )


def within_allowance(
    allowance: float, count: int, faults: list[str], teacher: dict[str, float | None], student: dict[str, float | None]
) -> Decision:
    """By the first of the figures, on `count` labels."""
    name, needed = next(iter(student)), max(LEAST_LABELS - count, 0)
    loss = round((teacher[name] or 0) - (student[name] or 0), 4)
    outcome = f"its {name} is {student[name]} to its teacher's {teacher[name]}, with {allowance:g} allowed"
    faults = [*[outcome] * (loss > allowance), *faults]
    faults += [f"{count} held-out labels are too few to tell; it needs {needed} more"] * bool(needed)
    return Decision(
        passed=not faults,
        reasons=faults or [f"{outcome}, on {count} held-out labels"],
        labels=count,
        labels_needed=needed,
        incumbent=teacher,
        candidate=student,
    )


def _p_value(gains: NDArray[np.float64]) -> float:
    """One-sided, by flipping the signs of the paired differences at random."""
    random, changed = np.random.default_rng(0), gains[gains != 0]
    as_good = sum(changed[random.random(len(changed)) < 0.5].sum() <= 1e-9 for _ in range(_SHUFFLES))
    return float((as_good + 1) / (_SHUFFLES + 1))


def _worse(pairs: Sequence[Pair], where: str, *, lenient: bool = False, slip: float = 0) -> list[str]:
    """Any guard may `slip` by that share more, but for the one against wrong numbers."""
    faults = []
    for name, applies, holds, is_strict in _GUARDS:
        among = [pair for pair in pairs if applies(pair.incumbent)]
        before, after = sum(holds(each.incumbent) for each in among), sum(holds(each.candidate) for each in among)
        allowed = 0 if is_strict and not lenient else math.ceil((1 - PRECISION) * len(among))
        if before - after > allowed + (name != "no_wrong_number") * int(slip * len(among)):
            faults.append(f"{name} fell from {before} to {after} of {len(among)}{where}")
    before, after = (sum(each.is_sure and not each.is_right for each in side) for side in _sides(pairs))
    newly_sure = sum(pair.candidate.is_sure and not pair.incumbent.is_sure for pair in pairs)
    if after - before > math.ceil(_NEWLY_WRONG * newly_sure + (1 - PRECISION) * len(pairs)):
        faults.append(f"cells that are sure and wrong rose from {before} to {after} of {len(pairs)}{where}")
    return faults


def _sides(pairs: Sequence[Pair]) -> tuple[list[Grade], list[Grade]]:
    return [pair.incumbent for pair in pairs], [pair.candidate for pair in pairs]


def _figures(grades: Sequence[Grade]) -> dict[str, float | None]:
    values: dict[str, list[float]] = {
        "f1": [grade.score for grade in grades],
        "precision": [grade.is_right for grade in grades if grade.is_answered],
        **{guard.name: [guard.holds(grade) for grade in grades if guard.applies(grade)] for guard in _GUARDS},
    }
    return {name: round(sum(each) / len(each), 4) if each else None for name, each in values.items()}
