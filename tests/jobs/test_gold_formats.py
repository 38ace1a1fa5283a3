import pytest

from filingloop import api
from filingloop.schemas.errors import BadInput
from tests.jobs.test_evaluate import sheet

HEADER = "document;question_id;accepted\n"


def evaluate_column(tmp_path, accepted, values):
    (tmp_path / "gold.csv").write_text(HEADER + "".join(f"x;q{n};{cell}\n" for n, cell in enumerate(accepted)))
    rows = (
        ("x", f"q{n}", "answered", value, "" if value[0].isalpha() else value, "") for n, value in enumerate(values)
    )
    return api.evaluate(sheet(*rows), tmp_path / "gold.csv")


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2846E+09", "4812", "-0.845"],
        ["1,2846E+09", "4812", "-0,845"],
        ["1.284.600.000", "4.812", "-0,845"],
        ["1,284,600,000.00", "4,812", "(0.845)"],
        ["1\u00a0284\u00a0600\u00a0000", "4 812,00 €", "−0,845"],
        ["1'284'600'000", "4'812", "-8.45E-01"],
    ],
)
def test_numbers_score_alike_in_any_notation_in_the_gold_or_the_sheet(tmp_path, cells):
    plain = ["1284600000", "4812", "-0.845"]
    for scores in (evaluate_column(tmp_path, cells, plain), evaluate_column(tmp_path, plain, cells)):
        assert (scores["precision"], scores["number_exact"]) == (1, 1)


@pytest.mark.parametrize(
    ("accepted", "value", "cause"),
    [
        ("1.28E+09", "1284600000", "`accepted` '1.28E.09' was rounded"),
        ("1284600000", "1.28E+09", "the sheet's `value` '1.28E.09' was rounded"),
        ("4.812", "4812", "'4.812' may be 4.812 or 4812"),
        ("46022", "December 31, 2025", "46022 is a spreadsheet's serial number"),
        ("N/A", "5", "'N/A' is not a number"),
        ("1.284.60.0", "5", "'1.284.60.0' is not a number"),
        ("#REF!", "5", "`accepted` is the spreadsheet error"),
    ],
)
def test_a_number_that_cannot_be_compared_names_its_row(tmp_path, accepted, value, cause):
    with pytest.raises(BadInput, match=f"row 2: {cause}"):
        evaluate_column(tmp_path, [accepted], [value])


def test_text_matches_in_either_unicode_form(tmp_path):
    assert evaluate_column(tmp_path, ["Mu\u0308ller LLP"], ["M\u00fcller LLP"])["precision"] == 1


def test_an_answer_far_from_a_rounded_number_is_wrong(tmp_path):
    assert evaluate_column(tmp_path, ["1.28E+09"], ["1284600"])["precision"] == 0


def test_a_scale_error_is_wrong_where_other_rows_settle_the_decimal_mark(tmp_path):
    assert evaluate_column(tmp_path, ["4.812", "2.5"], ["4812", "2.5"])["precision"] == 0.5


@pytest.mark.parametrize("accepted", ["01/02/2025", "1-Feb-25", "01.02.2025", "2025-02-01"])
def test_a_date_matches_in_a_spreadsheets_format(tmp_path, accepted):
    assert evaluate_column(tmp_path, [accepted] * 2, ["February 1, 2025", "February 1, 2024"])["precision"] == 0.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("document;accepted\nx;5", "row 2: `question_id` is missing"),
        ("question_id;accepted\n007;5", "row 2: `document` is missing"),
        (f"{HEADER}x;007;5\nx;;6", "row 3: `question_id` is missing"),
        (f"{HEADER}x;7;5", "row 2: the question_id '7' is spelled '007'"),
        (f"{HEADER}y;007;5", "no row of"),
    ],
)
def test_gold_that_cannot_be_matched_to_the_sheet_is_refused(tmp_path, text, cause):
    (tmp_path / "gold.csv").write_text(text)
    with pytest.raises(BadInput, match=cause):
        api.evaluate(sheet(("x", "007", "answered", "5", "5", "")), tmp_path / "gold.csv")
