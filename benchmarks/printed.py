"""The annual batch on its filings as Chromium prints them to PDF."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks.features import ANNUAL
from benchmarks.pdf_tables import printed
from benchmarks.shared import report
from filingloop import api


def main() -> None:
    originals = {str(printed(path)): str(path) for path in sorted((ANNUAL / "filings").iterdir())}
    with tempfile.TemporaryDirectory() as name:
        sheet = api.run(originals, ANNUAL / "questions.csv", workspace=Path(name)).sheet
    report("printed", **api.evaluate(sheet.with_columns(pl.col("document").replace(originals)), ANNUAL / "gold.csv"))


if __name__ == "__main__":
    main()
