"""Builders for invented filings, and ways to run the command."""

import csv
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

import psutil
import pytest
from reportlab.pdfgen.canvas import Canvas

from filingloop import api
from filingloop.documents.parse import parse_filing

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
HARBORLINE = EXAMPLES / "filings/harborline-10-k-2025.html"
TESSELLATE = EXAMPLES / "filings/tessellate-10-k-2024.txt"
NORDVIK = EXAMPLES / "filings/nordvik-annual-report-2025.md"
CHENGWAN = EXAMPLES / "chinese/澄湾泵业2025年年度报告.md"
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real filings in ../shared are not here")

ANNUAL = "<p>FORM 10-K</p><p>For the fiscal year ended December 31, 2024</p>"
QUARTERLY = "<p>FORM 10-Q</p><p>For the quarterly period ended September 30, 2024</p>"


def table(*rows):
    """Rows are "a|b|c". A cell that starts "2>" spans two columns, and one that starts "2v" two rows."""

    def cell(text):
        spans = {">": "colspan", "v": "rowspan"}
        if text[:1].isdigit() and text[1:2] in spans:
            return f'<td {spans[text[1]]}="{text[0]}">{text[2:]}</td>'
        return f"<td>{text}</td>"

    return "<table>" + "".join(f"<tr>{''.join(map(cell, row.split('|')))}</tr>" for row in rows) + "</table>"


def html(*parts):
    return parse_filing(f"<html><body>{''.join(parts)}</body></html>".encode())


def figures(document):
    """By label: each cell's value, unit and period."""
    return {
        row.label: [(f"{cell.value:f}", cell.unit, str(cell.period)) for cell in row.cells]
        for each in document.tables
        for row in each.rows
    }


def values(document):
    return {label: [cell[0] for cell in cells] for label, cells in figures(document).items()}


def pdf(*pages, **options):
    """Each page is a function that draws on a canvas."""
    output = BytesIO()
    canvas = Canvas(output, **options)
    for draw in pages:
        canvas.setFont("Helvetica", 10)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return output.getvalue()


def command(*arguments):
    return [sys.executable, "-m", "filingloop", *map(str, arguments)]


def filingloop(*arguments, **environment):
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, env=os.environ | environment, timeout=600
    )


@contextmanager
def started(*arguments, **environment):
    process = psutil.Popen(command(*arguments), stderr=subprocess.PIPE, text=True, env=os.environ | environment)
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()
        process.stderr.close()


def cells(batch):
    """The batch's sheet, by the first word of the file's name and the question's id."""
    rows = api.export(batch).sheet.to_dicts()
    return {(Path(row["document"]).name.split("-")[0], row["question_id"]): row for row in rows}


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def wait_for(condition, seconds=120):
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, "it never happened"
        time.sleep(min(0.05 + waited / 200, 1))  # asking takes a core from what is waited for
    return result
