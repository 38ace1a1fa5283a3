"""Calibration on each test set. With --fit, rebuilds filingloop/answering/calibration.json from the other split."""

import argparse
from collections import defaultdict

import msgspec

from benchmarks.shared import ROOT, report, share
from benchmarks.trials import Sets, Tried, tried
from filingloop.answering.answerer import Answerer
from filingloop.answering.confidence import Calibration, shipped_calibration
from filingloop.models.calibration import ABSENT, RIGHT, WRONG, calibration_error, chances, fit_chances
from filingloop.models.catalog import find_models
from filingloop.schemas.answer import Route, Status
from filingloop.schemas.settings import Settings

LEAST_CELLS = 20  # for a route to be calibrated, and above a threshold for its precision to count


def fit(found: list[Tried]) -> None:
    by_route: dict[Route, list[Tried]] = defaultdict(list)
    for each in found:
        by_route[each.prediction.route].append(each)
    lines = []
    for route in (each for each in Route if len(by_route[each]) >= LEAST_CELLS):
        own = by_route[route]
        clues = [each.prediction.clues for each in own]
        outcomes = [ABSENT if each.is_absent else RIGHT if each.is_right else WRONG for each in own]
        # It starts from taking the route's own confidences at their word.
        rest = (0.0,) * (len(clues[0]) - 3)
        weights = fit_chances(((0.5, 1, 0, *rest), (0.5, 0, 1, *rest)), clues, outcomes)
        guesses = [
            (chance, each.is_right)
            for chance, each in zip(chances(weights, clues)[:, RIGHT], own, strict=True)
            if each.prediction.best.status is Status.ANSWERED
        ]
        above = {at / 100: [is_right for chance, is_right in guesses if chance >= at / 100] for at in range(50, 100, 2)}
        precisions = {at: share(sum(each), len(each)) for at, each in above.items() if len(each) >= LEAST_CELLS}
        rounded = tuple(tuple(round(each, 2) for each in row) for row in weights)
        lines.append(f'"{route}":{msgspec.json.encode(Calibration(rounded, precisions)).decode()}')
        report(route, cells=len(own), right=outcomes.count(RIGHT), absent=outcomes.count(ABSENT))
    (ROOT / "filingloop/answering/calibration.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def summary(name: str, found: list[Tried]) -> None:
    rows = [(each.prediction.answer, each) for each in found]
    judged = [
        (row.confidence, each.is_right if row.answer or row.candidate else each.is_absent)
        for row, each in rows
        if row.confidence is not None
    ]
    answered = [each.is_right for row, each in rows if row.status is Status.ANSWERED]
    denied = [each.is_absent for row, each in rows if row.status is Status.NO_ANSWER]
    report(
        name,
        cells=len(found),
        best_guess=share(sum(is_right for _, is_right in judged), len(found)),
        answered=len(answered),
        precision=share(sum(answered), len(answered)),
        no_answer=len(denied),
        trusted_no=share(sum(denied), len(denied)),
        calibration_error=round(calibration_error(judged), 3),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    is_fitting, answerer, every = parser.parse_args().fit, Answerer(find_models(), Settings().cores), []
    if is_fitting:
        shipped_calibration().clear()  # its weights may be for other clues
    for name, cells in Sets(answerer, "fit" if is_fitting else "test").by_name().items():
        summary(name, found := list(tried(answerer, cells)))
        every += found
    if is_fitting:
        fit(every)
    else:
        summary("all", every)


if __name__ == "__main__":
    main()
