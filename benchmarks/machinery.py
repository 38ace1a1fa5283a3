"""The job machinery, and how it scales.

python -m benchmarks.machinery filings 10000 100000   # small filings, and a question that needs no model
python -m benchmarks.machinery workers                # the annual batch on one worker of one thread, and on two
"""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from os import environ
from pathlib import Path

from benchmarks.shared import FACTS, report, timed
from filingloop import api
from filingloop.answering.answerer import Answerer
from filingloop.api.options import settings_for
from filingloop.documents.parse import parse_filing
from filingloop.models.catalog import find_models
from filingloop.models.conversion import prepare
from filingloop.schemas.answer import Question

COMMAND = [sys.executable, "-m", "filingloop"]
QUESTION = "What is the Commission file number?"
_SAMPLE, _ROUNDS = 1_000, 2


def filing(number: int) -> bytes:
    return f"FORM 10-K\n\nCommission file number 001-{number:06}\n".encode()


def work_alone() -> float:
    """The processor's seconds to parse and answer one, with no machinery."""
    answerer, question = Answerer(find_models()), Question(id="", text=QUESTION)
    answerer.predict([(parse_filing(filing(0)), [question])])
    started = time.process_time()
    for number in range(_SAMPLE):
        answerer.predict([(parse_filing(filing(number)), [question])])
    return (time.process_time() - started) / _SAMPLE


def filings(count: int) -> None:
    """The overhead is the wall clock on all cores, less the work itself. So it includes every start and every wait."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(count):
            (path := folder / f"in/{number // 1_000}/{number}.txt").parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(filing(number))
        (folder / "questions.txt").write_text(QUESTION)
        where, sheet = ["--workspace", folder / "work"], folder / "sheet.csv"
        submitted = timed([*COMMAND, "submit", folder / "in", "-q", folder / "questions.txt", *where])
        batch = api.batches(workspace=folder / "work")[0].batch
        waiting = timed([*COMMAND, "status", batch, *where])
        worked = timed([*COMMAND, "retry", batch, *where])
        exported = timed([*COMMAND, "export", batch, "-o", sheet, *where])
        done, started = timed([*COMMAND, "status", batch, *where]), time.perf_counter()
        api.status(batch, workspace=folder / "work")
        in_python = time.perf_counter() - started
        assert sheet.read_text().count(",answered,") == count
    usages, work = {"submit": submitted, "work": worked, "export": exported}, work_alone()
    seconds = sum(each.seconds for each in usages.values())
    report(
        "machinery",
        filings=count,
        seconds={step: round(each.seconds, 1) for step, each in usages.items()},
        peak_megabytes={step: each.peak_megabytes for step, each in usages.items()},
        milliseconds_a_filing=round(1000 * seconds / count, 2),
        of_which_work=round(1000 * work / settings_for(None).cores, 2),
        status_seconds={
            "waiting": round(waiting.seconds, 2),
            "done": round(done.seconds, 2),
            "python": round(in_python, 2),
        },
    )


def on_workers(count: int) -> list[float]:
    """The seconds of each round, on workers that are up. Which filing comes last differs from round to round."""
    with tempfile.TemporaryDirectory() as workspace, ExitStack() as stack:

        def work(folder: Path) -> float:
            started, batch = (
                time.perf_counter(),
                api.submit(folder / "filings", folder / "questions.csv", workspace=workspace),
            )
            while api.status(batch, workspace=workspace).left:
                time.sleep(0.25)
            seconds = time.perf_counter() - started
            api.remove([batch], workspace=workspace)
            return seconds

        for _ in range(count):
            command = [*COMMAND, "worker", "--queues", "cpu,gpu", "--workspace", workspace]
            worker = stack.enter_context(subprocess.Popen(command, env=environ | {"FILINGLOOP_CORES": "1"}))
            stack.callback(worker.terminate)
        work(FACTS / "quarterly")
        return [round(work(FACTS / "annual"), 1) for _ in range(_ROUNDS)]


def main(job: str, *counts: str) -> None:
    prepare(find_models(), print)
    if job == "workers":
        one, two = on_workers(1), on_workers(2)
        report("workers", one=one, two=two, times=round(sum(one) / sum(two), 2))
    for count in counts:
        filings(int(count))


if __name__ == "__main__":
    main(*sys.argv[1:])
