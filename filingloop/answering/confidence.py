"""Turns each route's own confidence into one calibrated probability, and that into the status of a cell."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

import msgspec
from msgspec import structs

from filingloop.answering.findings import Finding, in_full
from filingloop.models.calibration import TRUSTED_NO, chances, fit_threshold
from filingloop.schemas.answer import Answer, Prediction, Route, Status, Trial
from filingloop.schemas.document import Document, Range
from filingloop.schemas.lessons import Weights
from filingloop.schemas.settings import PRECISION

if TYPE_CHECKING:
    from filingloop.answering.ask import Ask

NO_ANSWER_FROM = 0.8
_MOST_SLACK = 8  # an answered cell's own chance of being wrong is at most this many times the share that may be


class Calibration(msgspec.Struct, frozen=True):
    weights: Weights
    precisions: dict[float, float]  # by threshold: of the guesses at or above it, on the calibration sets


@cache
def shipped_calibration() -> dict[Route, Calibration]:
    return msgspec.json.decode(
        files(__package__).joinpath("calibration.json").read_bytes(), type=dict[Route, Calibration]
    )


class Thresholds:
    """For each route, the confidence from which a cell is `answered`, and from which it is `no_answer`."""

    def __init__(self, precision: float = PRECISION, trials: Iterable[Trial] = ()) -> None:
        """`trials` are the user's own labelled cells."""
        by_route: dict[Route, list[Trial]] = {route: [] for route in Route}
        for trial in trials:
            by_route[trial.route].append(trial)
        self.answered_from, self.no_answer_from = {}, {}
        lowest = min(precision, max(1 - _MOST_SLACK * (1 - precision), 0.5))
        for route, own in by_route.items():
            shipped = shipped_calibration().get(route)
            reached = (at for at, each in (shipped.precisions if shipped else {}).items() if each >= precision)
            usual = min(max(min(reached, default=precision) if shipped else 0, lowest), precision)
            guesses = [(each.chance, each.is_right) for each in own if each.is_right is not None]
            self.answered_from[route] = fit_threshold(guesses, precision, usual, lowest)
            absences = [(each.absent, each.is_absent) for each in own]
            self.no_answer_from[route] = fit_threshold(absences, TRUSTED_NO, NO_ANSWER_FROM, NO_ANSWER_FROM)

    def decide(self, best: Answer, route: Route | None, absent: float) -> Answer:
        """The row of the sheet. `best` is the best guess in full, and `absent` the chance that there is no answer."""
        if best.status is Status.FAILED or (route is None and best.status is not Status.UNCERTAIN):
            return best
        if route and best.status is Status.ANSWERED and (best.confidence or 0) >= self.answered_from[route]:
            return best
        if route and not best.note and absent >= self.no_answer_from[route]:
            return _no_answer(absent)
        return _uncertain(best)


def every_status(best: Answer, route: Route | None, absent: float) -> list[Answer]:
    """The rows that some thresholds or other would make of a guess."""
    return [best] * (best.status is Status.ANSWERED) + [_uncertain(best), _no_answer(absent)] if route else []


def _no_answer(absent: float) -> Answer:
    return Answer(status=Status.NO_ANSWER, confidence=round(absent, 3))


def _uncertain(best: Answer) -> Answer:
    guess = best.answer or best.candidate
    return structs.replace(best, status=Status.UNCERTAIN, answer="", value=None, unit="", period="", candidate=guess)


def to_prediction(
    document: Document, ask: Ask, finding: Finding | None, leads: Sequence[Range], thresholds: Thresholds
) -> Prediction:
    finding = finding or Finding("", 0, Range(0, 0), "", route=Route.NOTHING)
    clues, route = _clues(document, ask, finding), finding.route
    right, wrong = finding.confidence, min(finding.rival, 1 - finding.confidence)
    if route in shipped_calibration():
        right, wrong, _ = map(float, chances(shipped_calibration()[route].weights, clues))
    right, wrong = (round(right, 4), round(wrong, 4)) if route else (0.5, 0)
    absent = max(1 - right - wrong, 0)
    best = in_full(document, replace(finding, confidence=right if finding.text else absent))
    if finding.is_doubted or not finding.text:
        best = structs.replace(best, status=Status.UNCERTAIN, confidence=best.confidence if route else None)
    answer = thresholds.decide(best, route, absent)
    return Prediction(answer, best, right, wrong, route, tuple(leads), clues, finding.place)


def _clues(document: Document, ask: Ask, finding: Finding) -> tuple[float, ...]:
    if finding.route is Route.TAUGHT:
        return finding.clues
    own = _log_odds(finding.confidence), _log_odds(1 - finding.confidence - finding.rival)
    support = max(finding.support, 0), max(-finding.support, 0)
    kind = ask.may_be_figure, ask.needs_figure, ask.when.stated, len(document.tables) > 2
    return 1, *own, finding.is_doubted, not finding.text, *support, *kind, *finding.clues


def _log_odds(chance: float) -> float:
    chance = min(max(chance, 0.001), 0.999)
    return math.log(chance / (1 - chance))
