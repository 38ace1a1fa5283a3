import json

import polars as pl
import pytest

from filingloop import api
from filingloop.models.metrics import exact_match, token_f1
from filingloop.schemas.errors import BadInput
from tests.excerpts import tatqa_context, write_tatqa


def sheet(*rows):
    return pl.DataFrame(
        rows, schema=["document", "question_id", "status", "answer", "value", "candidate"], orient="row"
    )


def test_a_sheet_against_gold(tmp_path):
    gold = [
        "a,number,1000",
        "b,number,1000",
        "c,number,-5",
        "d,text,Halloran Vey LLP",
        "e,percent,24.1",
        "f,none,",
        "g,none,",
        "h,number,7",
    ]
    (tmp_path / "gold.csv").write_text(
        "document,question_id,kind,accepted\n" + "".join(f"x.html,{row}\n" for row in gold)
    )
    rows = [
        ("a", "answered", "1,000", "1000"),
        ("b", "answered", "1,000.5", "1000.5"),  # close enough, but not exact
        ("c", "answered", "5", "5"),
        ("d", "answered", "HALLORAN VEY", ""),
        ("e", "no_answer", "", ""),
        ("f", "no_answer", "", ""),
        ("g", "answered", "3", "3"),
    ]
    assert api.evaluate(sheet(*(("in/x.html.gz", *row, "") for row in rows)), tmp_path / "gold.csv") == {
        "found": 0.5,
        "precision": 0.6,
        "abstained": 0.5,
        "trusted_no": 0.5,
        "number_exact": 0.2,
        "cells": 8,
        "missing": 1,
        "calibration_error": None,
        "precision_against_coverage": [],
    }


def test_precision_against_coverage_and_calibration_error(tmp_path):
    (tmp_path / "gold.csv").write_text("document,question_id,accepted\nx,a,1000\nx,b,2000000\nx,c,3\nx,d,\n")
    rows = sheet(
        ("x", "a", "answered", "1,000", "1000", ""),
        ("x", "b", "uncertain", "", "", "2,000"),  # as printed, under "in thousands"
        ("x", "c", "uncertain", "", "", "4"),
        ("x", "d", "no_answer", "", "", ""),
    )
    scores = api.evaluate(rows.with_columns(confidence=pl.Series([0.98, 0.72, 0.5, 0.94])), tmp_path / "gold.csv")
    curve = {each["confidence"]: (each["coverage"], each["precision"]) for each in scores["precision_against_coverage"]}
    assert (curve[0.99], curve[0.97], curve[0.7], curve[0]) == ((0, None), (0.25, 1), (0.5, 1), (0.75, 0.6667))
    assert scores["calibration_error"] == pytest.approx((0.02 + 0.06 + 0.28 + 0.5) / 4)


def test_gold_that_is_no_number_names_its_row(tmp_path):
    (tmp_path / "gold.csv").write_text("document,question_id,kind,accepted\nx,a,number,lots")
    with pytest.raises(BadInput, match="row 2"):
        api.evaluate(sheet(("x", "a", "answered", "1", "1", "")), tmp_path / "gold.csv")


def test_squad_metrics():
    assert exact_match("The Mill.", ["a river", "mill"])
    assert token_f1("four old sawmills", ["four sawmills"]) == pytest.approx(0.8)
    assert (token_f1("", []), token_f1("mill", []), token_f1("", ["mill"])) == (1, 0, 0)


def test_a_squad_file_is_run_and_scored(here, models):
    asked = [("1", "How many sawmills does Nordvik run?", [{"text": "four"}]), ("2", "Who founded the airline?", [])]
    paragraph = {
        "context": "Nordvik runs four sawmills and makes beams for builders.",
        "qas": [{"id": name, "question": question, "answers": answers} for name, question, answers in asked],
    }
    (here / "dev.json").write_text(json.dumps({"data": [{"paragraphs": [paragraph]}]}))
    scores = api.evaluate_set("dev.json")
    assert [scores[each] for each in ("exact_match", "f1", "has_answer_exact", "no_answer", "questions")] == [
        1,
        1,
        1,
        1,
        2,
    ]
    guessed = sheet(("0.txt", "1", "uncertain", "", "", "four"), ("0.txt", "2", "failed", "", "", ""))
    assert api.evaluate(guessed, "dev.json")["exact_match"] == 0.5


def test_a_tatqa_file_is_run_and_scored_by_type_and_scale(here, models):
    scores = api.evaluate_set(write_tatqa("dev.json", [0]), precision=0)
    assert [scores[each] for each in ("exact_match", "span", "multi-span", "count", "arithmetic")] == [1] * 5
    change = next(each for each in tatqa_context(0)["questions"] if each["uid"] == "0-change")
    for value, matches in ((change["answer"], 0), (1000 * change["answer"], 1)):
        given = sheet(("0.txt", "0-change", "answered", str(value), str(value), ""))
        assert api.evaluate(given, "dev.json")["arithmetic"] == matches / 2
