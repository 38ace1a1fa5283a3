"""Parsing on one core: beside edgartools and pdfplumber, and on a file ten times the usual size."""

import io
import re
import subprocess
import sys
import time
from pathlib import Path

import pypdfium2

from benchmarks.shared import DATA, SCRATCH, read_bytes, report, run_peer, tagged_filings
from filingloop.documents.parse import parse_filing

PDFS = [
    DATA / "financebench/pdfs/COSTCO_2021_10K.pdf",
    DATA / "financebench/pdfs/AMCOR_2023Q2_10Q.pdf",
    DATA / "zh_annual_reports/603339_2019.pdf",
]
# In a fresh process, so that its peak memory is this file's and no cache is warm
_MEASURE = """
import re, sys, time, pathlib, filingloop.documents.formats.pdf
from filingloop.documents.parse import parse_filing
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
before, started = peak(), time.process_time()
parse_filing(pathlib.Path(sys.argv[1]).read_bytes())
print(time.process_time() - started, (peak() - before) / 1000)
"""


def beside(peer: str, paths: list[Path]) -> None:
    files = [read_bytes(path) for path in paths]
    started = time.process_time()
    pages = sum(len(parse_filing(data).page_starts) for data in files)
    seconds = time.process_time() - started
    peer_seconds, _ = run_peer(peer, paths)
    rates = {
        "megabytes_a_second": round(sum(map(len, files)) / 1e6 / seconds, 1),
        "pages_a_second": round(pages / seconds),
    }
    report(f"beside {peer}", files=len(files), **rates, times_faster=round(peer_seconds / seconds, 1))


def tenfold(path: Path) -> bytes:
    data = read_bytes(path)
    if path.suffix == ".pdf":
        whole, output = pypdfium2.PdfDocument.new(), io.BytesIO()
        for _ in range(10):
            whole.import_pages(pypdfium2.PdfDocument(data))
        whole.save(output)
        return output.getvalue()
    return (
        re.sub(rb"(?s)(?<=<body>).*(?=</body>)", lambda body: body[0] * 10, re.sub(rb"<body[^>]*>", b"<body>", data))
        if b"</body>" in data
        else data * 10
    )


def growth(path: Path) -> None:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    costs = []
    for data in (read_bytes(path), tenfold(path)):
        (SCRATCH / "filing").write_bytes(data)
        printed = subprocess.run(
            [sys.executable, "-c", _MEASURE, SCRATCH / "filing"], check=True, capture_output=True
        ).stdout
        costs.append([float(figure) for figure in printed.split()])
    (seconds, megabytes), (more_seconds, more_megabytes) = costs
    report(
        f"ten times {path.name}",
        times_the_time=round(more_seconds / seconds, 1),
        times_the_memory=round(more_megabytes / megabytes, 1),
        megabytes=round(more_megabytes),
    )


def main() -> None:
    beside("edgartools", tagged_filings())
    beside("pdfplumber", PDFS)
    for path in (
        DATA / "edgar/nvda-10-k-2025-02-26.html.gz",
        PDFS[0],
        DATA / "edgar/aapl-10-k-0000320193-96-000023.txt.gz",
    ):
        growth(path)


if __name__ == "__main__":
    main()
