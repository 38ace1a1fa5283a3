"""Corrected sheets, of `run` and of `predict`."""

from pathlib import Path

import msgspec
import pytest

from filingloop import api
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import ModelVersion, Task
from filingloop.schemas.prediction import Entity, PredictionRequest, Reading, Split, Text
from filingloop.store.database import to_json
from filingloop.store.labels import valid_labels
from filingloop.store.tables import Batch, BatchFiling, Stage, StoredReadings
from filingloop.store.workspace import Workspace
from tests.contracts import write_rows
from tests.helpers import cells, read_csv

pytestmark = pytest.mark.usefixtures("here")


def import_rows(rows):
    return api.import_labels(write_rows("edited.csv", rows[0], *(row.values() for row in rows)))


def import_edit(batch, question_id, precision=None, **changes):
    api.export(batch, "sheet.csv", precision=precision)
    rows = read_csv("sheet.csv")
    next(row for row in rows if "harborline" in row["document"] and row["question_id"] == question_id).update(changes)
    return import_rows(rows)


@pytest.mark.parametrize("column", ["status", "answer"])
def test_a_confirmed_formula_keeps_its_unit_period_and_formula(batch, column):
    before = cells(batch)["harborline", "growth"]
    edit = {"status": "answered"} if column == "status" else {"answer": before["answer"]}
    assert import_edit(batch, "growth", precision=0.9999, **edit).imported == 1
    assert cells(batch)["harborline", "growth"] == before | {"source": "reviewed", "confidence": 1.0}


def test_a_value_that_is_copied_as_printed_is_set_aside(batch):
    (rejected,) = import_edit(batch, "revenue", value="1191300").invalid
    assert "printed in the filing for 1,191,300,000" in rejected.reason


def test_a_value_corrects_the_scale_of_the_guess(batch):
    assert import_edit(batch, "revenue", value="1284600").imported == 1
    assert cells(batch)["harborline", "revenue"]["value"] == 1_284_600


def test_an_edited_period_holds_beside_an_edited_value(batch):
    assert "must look like" in import_edit(batch, "assets", period="4/5/2024").invalid[0].reason
    import_edit(batch, "assets", value="796650000", period="9/30/2024")
    row = cells(batch)["harborline", "assets"]
    assert (row["answer"], row["unit"], row["period"]) == ("$796,650", "USD", "2024-09-30")


def test_a_value_in_an_uncertain_row_gets_its_unit_and_period(batch):
    import_edit(batch, "goodwill", precision=0.9999, value="96400000")
    row = cells(batch)["harborline", "goodwill"]
    assert (row["value"], row["unit"], row["period"]) == (96_400_000, "USD", "2025-09-27")


def test_deleting_the_candidate_column_does_not_turn_uncertain_rows_into_no_answer(batch):
    api.export(batch, "sheet.csv", precision=0.9999)
    rows = [{name: row[name] for name in row if name != "candidate"} for row in read_csv("sheet.csv")]
    rows[0]["status"] = "answered"
    result = import_rows(rows)
    assert (result.imported, [entry.place for entry in result.invalid]) == (0, ["edited.csv, row 2"])


def store_predictions(task, readings):
    """Stores a finished `predict` batch with these readings by text, and returns the rows of its sheet."""
    model = ModelVersion(name="model@1", revision="1")
    request = PredictionRequest(task=task, name="model", model=model, split=Split.PARAGRAPH)
    texts = [(Text(text, str(index)), reading) for index, (text, reading) in enumerate(readings.items())]
    with Workspace(Path("filingloop-data"), create=True).database.writing() as session:
        columns = {"submitted": 0, "parser": "", "filings": 1, "cells": len(texts), "readings": "r"}
        session.add(Batch(id="b", stage=Stage.PREDICT, models=to_json(request), **columns))
        session.flush()
        session.add(BatchFiling(batch_id="b", position=0, path="texts.csv", content="c.texts", texts=len(texts)))
        session.add(StoredReadings(content="c.texts", key="r", readings=msgspec.msgpack.encode(texts)))
    api.export("b", "predicted.csv")
    return read_csv("predicted.csv")


def load_labels():
    with Workspace(Path("filingloop-data")).database.reading() as session:
        return sorted(valid_labels(session, list(Task)), key=lambda label: label.text)


def test_only_the_changed_and_confirmed_classes_become_labels():
    readings = {text: Reading(classes=("deals",), confidence=0.8) for text in ("A", "B", "C")}
    rows = store_predictions(Task.CLASSIFY, readings | {"D": Reading(note="the text could not be read")})
    assert import_rows(rows).imported == 0
    rows[0]["label"], rows[1]["source"], rows[2]["label"] = "audit", "reviewed", "Deals"
    assert import_rows(rows).invalid == []
    assert [(label.text, label.classes[0].lower(), label.model) for label in load_labels()] == [
        ("A", "audit", "model"),
        ("B", "deals", "model"),
    ]


def test_a_score_that_excel_has_rounded_is_no_correction():
    readings = {f"Text {index}": Reading(score=index / 7, confidence=0.8) for index in range(12)}
    rows = [row | {"label": f"{float(row['label']):.1f}"} for row in store_predictions(Task.SCORE, readings)]
    rows[3]["label"] = "-1"
    import_rows(rows)
    assert [(label.text, label.score) for label in load_labels()] == [("Text 3", -1)]


def test_a_text_with_a_changed_entity_keeps_its_other_entities():
    reading = Reading(entities=(Entity(0, 5, "ORG"), Entity(12, 15, "ORG")), confidence=0.8)
    rows = store_predictions(Task.TAG, {"Alder hired Ann": reading, "Birch hired Bob": reading})
    rows[1]["label"] = "PER"
    import_rows(rows)
    (label,) = load_labels()
    assert (label.marked, label.names) == (["Alder", "Ann"], {"ORG", "PER"})


def test_a_predict_sheet_is_refused_where_its_predictions_are_unknown():
    store_predictions(Task.CLASSIFY, {"A": Reading(classes=("deals",), confidence=0.8)})
    with pytest.raises(BadInput, match="workspace that it came from"):
        api.import_labels("predicted.csv", workspace="other")
