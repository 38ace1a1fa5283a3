"""FinanceBench's questions whose answer is one number (Islam and others, 2023), each asked of its PDF through `run`."""

import argparse
import csv
import json
import re
import tempfile
from decimal import Decimal
from pathlib import Path

from benchmarks.shared import DATA, read_bytes, report, share
from filingloop import api
from filingloop.documents.numbers import SCALE_WORDS, read_figure

FOLDER = DATA / "financebench"
STUDIED = ("3M", "Activision Blizzard", "Adobe", "Amazon", "AMD")  # their questions were read during development


def is_right(value: float | None, asked: dict) -> bool:
    """To the digits that the set gives, or within 1%. Its answers are in the scale that the question names."""
    wanted = read_figure(asked["answer"].strip()).number
    word = re.search(r"in USD (thousand|million|billion)", asked["question"])
    slack = max(Decimal(5).scaleb(wanted.as_tuple().exponent - 1), abs(wanted) / 100)
    # It gives some percentages as fractions.
    shifts = [SCALE_WORDS[word[1]]] if word else [0] if "%" in asked["answer"] else [0, 2]
    return value is not None and any(abs(Decimal(value).scaleb(-each) - wanted) <= slack for each in shifts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--studied", action="store_true", help="ask only those that may be tuned on, and show the misses"
    )
    only_studied = parser.parse_args().studied
    asked = {
        each["financebench_id"]: each
        for each in map(json.loads, read_bytes(FOLDER / "financebench_open_source.jsonl.gz").splitlines())
        if (FOLDER / f"pdfs/{each['doc_name']}.pdf").exists() and read_figure(each["answer"].strip())
        if each["company"] in STUDIED or not only_studied
    }
    with tempfile.TemporaryDirectory() as name:
        rows = [(key, each["question"], f"{each['doc_name']}.pdf") for key, each in asked.items()]
        with Path(name, "questions.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("id", "question", "document"), *rows])
        pdfs = sorted({FOLDER / "pdfs" / pdf for *_, pdf in rows})
        result = api.run(pdfs, Path(name, "questions.csv"), workspace=Path(name, "work"))
    for label, is_studied in (("studied", True), ("unseen", False)):
        own = [
            row for row in result.sheet.to_dicts() if (asked[row["question_id"]]["company"] in STUDIED) == is_studied
        ]
        right = [is_right(row["value"], asked[row["question_id"]]) for row in own]
        answered = sum(row["status"] == "answered" for row in own)
        report(label, questions=len(own), found=share(sum(right), len(own)), precision=share(sum(right), answered))
        if only_studied:
            print(*(row for row, each in zip(own, right, strict=True) if not each), sep="\n")


if __name__ == "__main__":
    main()
