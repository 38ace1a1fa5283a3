"""Where the benchmarks' data lies, and how results are printed."""

import csv
import gzip
import json
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
DATA = SHARED / "data"
FACTS = SHARED / "facts"
PEERS = ROOT / ".venv-peers/bin/python"  # `make peers` builds it
SCRATCH = ROOT / "build" / "benchmarks"


def read_bytes(path: Path) -> bytes:
    data = path.read_bytes()
    return gzip.decompress(data) if path.suffix == ".gz" else data


def write_table(path: Path, rows: list[dict[str, object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def tagged_filings() -> list[Path]:
    """The EDGAR filings that have financial statements in inline XBRL."""
    return [
        path for path in sorted((DATA / "edgar").glob("*.htm*")) if read_bytes(path).count(b"<ix:nonFraction") > 100
    ]


def share(part: float, whole: float) -> float:
    return round(part / whole, 3) if whole else 0.0


def report(name: str, **figures: object) -> None:
    print(json.dumps({"name": name, **figures}, ensure_ascii=False), flush=True)


class Usage(NamedTuple):
    seconds: float
    peak_megabytes: int  # of the largest single process
    finished: bool


def timed(command: Sequence[object], limit: float | None = None) -> Usage:
    """Runs a whole process, and stops it after `limit` seconds."""
    started = time.perf_counter()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    peak = 0
    while process.poll() is None:
        if limit and time.perf_counter() - started > limit:
            process.kill()
            process.wait()
            return Usage(time.perf_counter() - started, peak // 10**6, False)
        with suppress(psutil.Error):
            peak = max(peak, *(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed with exit code {process.returncode}")
    return Usage(time.perf_counter() - started, peak // 10**6, True)


def run_peer(peer: str, paths: Sequence[Path]) -> tuple[float, bytes]:
    """The processor time that a peer library takes over the files, in its own environment, and what it printed."""
    result = subprocess.run([PEERS, "-P", ROOT / "benchmarks/peers.py", peer, *paths], check=True, capture_output=True)
    printed, _, seconds = result.stdout.strip().rpartition(b"\n")
    return float(seconds), printed
