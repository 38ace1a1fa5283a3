"""The precision that a user asks for, and the thresholds that it gives."""

from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop import api
from filingloop.answering.confidence import Thresholds
from filingloop.models.calibration import calibration_error, fit_threshold
from filingloop.schemas.answer import Route
from filingloop.schemas.errors import BadInput
from tests.contracts import write_rows
from tests.helpers import ANNUAL, filingloop, read_csv, table


def test_few_labels_only_raise_a_threshold_and_enough_can_lower_it():
    def fitted(cases):
        return fit_threshold(cases, 0.97, usual=0.9, lowest=0.76)

    assert fitted([]) == fitted([(0.8, True)] * 50) == fitted([(0.99, False)] + [(0.95, True)] * 20) == 0.9
    assert fitted([(0.92, False)] * 9) == 0.9
    assert fitted([(0.92, False)] * 2 + [(0.99, True)] * 8) == 0.925
    assert fitted([(1.0, False)] * 10) > 1
    assert fitted([(0.8, True)] * 200) == 0.76
    assert fitted([(0.8, True)] * 180 + [(0.8, False)] * 20) == 0.9


@given(st.floats(0, 0.999), st.floats(0, 0.999), st.sampled_from(list(Route)))
def test_more_precision_never_lowers_a_threshold(one, other, route):
    lower, higher = (Thresholds(each).answered_from[route] for each in sorted([one, other]))
    assert lower <= higher


def test_calibration_error_is_small_only_for_honest_confidence():
    random = Random(0)
    cases = [(chance := random.random(), random.random() < chance) for _ in range(20_000)]
    assert calibration_error(cases) < 0.015 < 0.15 < calibration_error([(each**0.4, right) for each, right in cases])


def test_another_precision_costs_no_work_and_its_sheet_is_no_correction(batch):
    counts = []
    for precision in (0, 0.97, 0.9999):
        assert filingloop("export", batch, "-o", "sheet.csv", "--precision", precision).returncode == 0
        counts.append(sum(row["status"] == "answered" for row in read_csv("sheet.csv")))
        assert (imported := api.import_labels("sheet.csv")).imported == len(imported.invalid) == 0
    assert counts[0] >= counts[1] > counts[2]
    for wrong in (97, 1, -0.5, float("nan")):
        with pytest.raises(BadInput, match="precision"):
            api.export(batch, precision=wrong)


def test_a_candidate_is_confirmed_at_any_precision(batch):
    api.export(batch, "strict.csv", precision=0.9999)
    rows = read_csv("strict.csv")
    rows[0]["status"] = "answered"
    assert api.import_labels(write_rows("edited.csv", rows[0], *(row.values() for row in rows))).imported == 1
    assert api.export(batch).sheet.select("answer", "source").row(0) == (rows[0]["candidate"], "reviewed")


@pytest.mark.usefixtures("here", "models")
def test_labels_that_contradict_sure_answers_raise_the_threshold():
    Path("in").mkdir()
    question, labels = "What was revenue?", [("document", "question", "answer")]
    for number in range(14):
        rows = "|2024|2023", f"Revenue|$4,{800 + number}|$4,377", f"Rebates|1,{100 + number}|1,050"
        Path(f"in/{number}.html").write_text(f"<html>{ANNUAL}<h2>Statements of Income</h2>{table(*rows)}</html>")
        labels += [(f"in/{number}.html", question, f"1,{100 + number}")] * (number < 12)
    Path("questions.txt").write_text(question)
    before = api.run("in", "questions.txt")
    api.import_labels(write_rows("labels.csv", *labels))
    after = api.export(before.status.batch).sheet
    assert set(before.sheet["status"]) == {"answered"}
    assert sorted(after["status"]) == ["answered"] * 12 + ["uncertain"] * 2
