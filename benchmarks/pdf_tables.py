"""Prints the tagged filings to PDF with Chromium, and compares their statements' figures with the HTML's."""

import argparse
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.shared import SCRATCH, read_bytes, report, share, tagged_filings
from filingloop.documents.parse import parse_filing
from filingloop.documents.text import fold
from filingloop.schemas.document import Table

STATEMENT = re.compile(r"consolidated (?:statements? of|balance sheets?)(?!.*(?:follow|:))", re.IGNORECASE)


def printed(filing: Path) -> Path:
    pdf = SCRATCH / "printed" / (filing.name.split(".")[0] + ".pdf")
    if not pdf.exists():
        pdf.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder) / "filing.html"
            page.write_bytes(read_bytes(filing))
            quiet = [
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--no-first-run",
            ]
            as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
            command = [shutil.which("chromium") or "chromium", "--headless", "--disable-gpu", *quiet, *as_root]
            command += [f"--user-data-dir={folder}/profile", f"--print-to-pdf={pdf}", page.as_uri()]
            subprocess.run(command, check=True, capture_output=True)
    return pdf


def figures(tables: Iterable[Table]) -> Counter[tuple[str, str, object]]:
    return Counter(
        ("".join(fold(row.label).split()), str(cell.period), cell.value)
        for table in tables
        for row in table.rows
        for cell in row.cells
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true")
    show_misses = parser.parse_args().misses
    totals: Counter[str] = Counter()
    for filing in tagged_filings():
        html, pdf = (parse_filing(path.read_bytes()) for path in (filing, printed(filing)))
        found, everything = figures(pdf.tables), figures(html.tables)
        wanted = figures(table for table in html.tables if STATEMENT.search(table.title))
        counts = {"wanted": wanted, "same": wanted & found, "all": everything, "all_same": everything & found}
        totals.update({name: count.total() for name, count in counts.items()})
        report(filing.name, figures=wanted.total(), same=share(counts["same"].total(), wanted.total()))
        if show_misses:
            print(*(wanted - found), sep="\n")
    report("statements", figures=totals["wanted"], same=share(totals["same"], totals["wanted"]))
    report("all tables", figures=totals["all"], same=share(totals["all_same"], totals["all"]))


if __name__ == "__main__":
    main()
