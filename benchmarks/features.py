"""Times every feature through the command and through Python, small and large, beside its peer where it has one.

python -m benchmarks.features [GROUP...]   # start, annual, formats, shapes, texts, search, labels; needs `make peers`

Each step is a process of its own, in a workspace that holds only what its group's earlier steps left. The Python figure
is that of the call, with its imports done. Models are converted beforehand.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

from benchmarks import text_sets
from benchmarks.parsers import tenfold
from benchmarks.shared import DATA, FACTS, PEERS, ROOT, read_bytes, report, timed
from benchmarks.tag_questions import wordings
from filingloop import api
from filingloop.models.catalog import find_model, find_models
from filingloop.models.conversion import prepare, prepare_one
from filingloop.models.embedder import ENGLISH_ENCODER
from filingloop.schemas.model import Language, Task

COMMAND = [sys.executable, "-m", "filingloop"]
EXAMPLES, SETS, ANNUAL = ROOT / "examples", ROOT / "examples/question-sets", FACTS / "annual"
SMALL = EXAMPLES / "filings/harborline-10-k-2025.html"
PDFS = sorted((DATA / "financebench/pdfs").glob("*.pdf"))
BATCH = "BATCH"  # stands for the workspace's newest
PEER_LIMIT = 20  # times our own time, after which the ratio is a floor
_CALL = """
import json, sys, time
from filingloop import api
name, arguments, options = json.loads(sys.argv[1])
function, started = getattr(api, name), time.perf_counter()
function(*arguments, **options)
open(sys.argv[2], "w").write(str(time.perf_counter() - started))
"""


class Step(NamedTuple):
    name: str
    command: str  # its last word is also the function's name
    arguments: Sequence[object] = ()
    options: dict[str, object] = {}  # noqa: RUF012 (it is never changed)
    peers: dict[str, Sequence[object]] = {}  # noqa: RUF012
    on_a_worker: bool = False


Steps = Iterator[list[Step]]  # each list has a workspace to itself


def run(name: str, filings: object, questions: Path, **others: object) -> Step:
    return Step(f"run: {name}", "run", [filings], {"questions": questions, "output": "sheet.csv"}, **others)


def written(name: str, content: str | bytes) -> Path:
    (path := Path(name).resolve()).parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def collecting(size: str) -> list[Step]:
    return [
        *(Step(f"export {kind}: {size}", "export", [BATCH], {"output": f"out.{kind}"}) for kind in ("csv", "xlsx")),
        Step(f"report: {size}", "report", [BATCH], {"output": "report.html"}),
        Step(f"status: {size}", "status", [BATCH]),
    ]


def start() -> Steps:
    report("--help", command=round(min(timed([*COMMAND, "--help"]).seconds for _ in range(3)), 2))
    one = written("one.txt", "What was total revenue for the latest fiscal year?")
    yield [run("1 question, 1 small filing", SMALL, one, on_a_worker=True)]


def annual() -> Steps:
    inputs = ANNUAL / "filings", ANNUAL / "questions.csv"
    tuned = FACTS / "haystack_peer.py"
    in_fp32 = written("peer.py", tuned.read_text().replace('"bfloat16"', '"float32"'))  # quicker on a CPU without bf16
    scripts = {"Haystack, tuned": tuned, "the same in fp32": in_fp32}
    peers = {name: [PEERS, script, *inputs, "peer.csv", "--tuned"] for name, script in scripts.items()}
    first = run("the annual batch", *inputs, peers=peers)
    yield [first, run("the annual batch again", *inputs), *collecting("260 cells")]


def formats() -> Steps:
    usual = {
        "HTML": (DATA / "edgar/galaxy-gaming-10-k.html.gz", "edgartools"),
        "PDF": (DATA / "financebench/pdfs/AMCOR_2023Q2_10Q.pdf", "pdfplumber"),
        "text": (DATA / "edgar/aapl-10-k-0000320193-96-000023.txt.gz", None),
        "Markdown": (written("long.md", (EXAMPLES / "filings/nordvik-annual-report-2025.md").read_text() * 100), None),
    }
    for kind, (path, peer) in usual.items():
        for size, data in (("usual", read_bytes(path)), ("ten times", tenfold(path))):
            file = written(f"{size}/{path.name.removesuffix('.gz')}", data)
            theirs = {peer: [PEERS, "-P", ROOT / "benchmarks/peers.py", peer, file]} if peer and size == "usual" else {}
            yield [Step(f"inspect {kind}: {size}", "inspect", [file], peers=theirs)]
    paragraphs = "<w:p><w:r><w:t>The mill sawed 1,200 tonnes of pine.</w:t></w:r></w:p>" * 5_000
    for size, times in (("usual", 1), ("ten times", 10)):
        with ZipFile(file := Path(f"{times}.docx").resolve(), "w") as archive:
            kind = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
            archive.writestr(
                "word/document.xml", f"<w:document {kind}><w:body>{paragraphs * times}</w:body></w:document>"
            )
        yield [Step(f"inspect DOCX: {size}", "inspect", [file])]
    yield [Step("inspect XLSX: usual", "inspect", [DATA / "edgar/aapl-10-q-20250329-Financial_Report.xlsx"])]
    yield [Step("inspect a submission: usual", "inspect", [DATA / "edgar/acorn-8-k-0001493152-25-001317.nc.gz"])]


def copies(count: int) -> Path:
    for number in range(count):
        written(f"copies/{number}.html", SMALL.read_text().replace("1,284,600", f"{1_284_600 + number:,}"))
    return Path("copies").resolve()


def shapes() -> Steps:
    contracts = sorted((DATA / "cuad/contracts").iterdir())
    chinese = sorted((DATA / "zh_prospectuses").glob("*.txt.gz")) + sorted(DATA.glob("zh_annual_reports/*.txt.gz"))
    for kind, files, small, questions in (
        ("PDFs", PDFS, 3, "10-k.csv"),
        ("contracts", contracts, 5, "contract.csv"),
        ("Chinese filings", chinese, 1, "chinese-annual-report.csv"),
    ):
        for count in (small, 10 * small):
            yield [run(f"{len(files[:count])} {kind}", files[:count], SETS / questions)]
    asked = [f"{wording} for the {year} fiscal year?" for year in ("latest", "prior") for wording in wordings()]
    for count in (20, 200):
        questions, pdf = (
            written(f"{count}.txt", "\n".join(asked[:count])),
            DATA / "financebench/pdfs/ADOBE_2022_10K.pdf",
        )
        yield [run(f"{count} questions, 1 PDF", pdf, questions, on_a_worker=count == 200)]
    one = written("one.txt", "What was total revenue for the latest fiscal year?")
    yield [run("1 question, 2,000 small filings", copies(2_000), one, on_a_worker=True), *collecting("2,000 filings")]


def texts() -> Steps:
    rows, _ = text_sets.topics("twitter_topic")
    for labels, count in ((300, 1_000), (3_000, 10_000)):
        given = text_sets.write(f"timed-{labels}", rows[:: len(rows) // labels][:labels])
        plain = text_sets.write(f"timed-texts-{count}", [{"text": f"{row['text']} ."} for row in rows[:count]])
        peer = {"pipeline": [PEERS, "-P", ROOT / "benchmarks/peer_texts.py", "pipeline", ENGLISH_ENCODER, plain]}
        yield [
            Step(f"train classify: {labels:,} labels", "train", ["classify"], {"name": "topics", "labels": given}),
            Step(f"predict: {count:,} texts", "predict", [plain], {"model": "topics", "output": "out.csv"}, peer),
        ]


def search() -> Steps:
    question = "Which risks come from depending on a few suppliers?"
    for count in (4, 40):
        yield [
            Step(f"ingest: {count} PDFs", "ingest", [PDFS[:count]]),
            Step(f"search: {count} PDFs", "search", [question]),
        ]


def labels() -> Steps:
    with TemporaryDirectory() as server:
        login = api.start_label_studio(workspace=server)
        os.environ.update(FILINGLOOP_LABEL_STUDIO_URL=login.url, FILINGLOOP_LABEL_STUDIO_TOKEN=login.token)
        try:
            questions = written("five.csv", "\n".join((EXAMPLES / "questions.csv").read_text().splitlines()[:6]))
            for count in (100, 1_000):
                yield [
                    run(f"5 questions, {count:,} small filings", copies(count), questions),
                    Step(f"select: 1 of {5 * count:,} cells", "label push", options={"count": 1}),
                    Step(f"push: {count:,} cells", "label push", options={"count": count, "strategy": "random"}),
                    Step(f"pull: {count:,} tasks", "label pull"),
                ]
        finally:
            api.stop_label_studio(workspace=server)


def through_the_command(step: Step, arguments: list, workspace: Path) -> tuple[float, int]:
    flat = [each for given in arguments for each in (given if isinstance(given, list) else [given])]
    options = [each for name, value in step.options.items() for each in (f"--{name}", value)]
    return timed([*COMMAND, *step.command.split(), *flat, *options, "--workspace", workspace])[:2]


def through_python(step: Step, arguments: list, workspace: Path) -> tuple[float, int]:
    options = step.options | ({} if step.command == "inspect" else {"workspace": workspace})
    call = json.dumps([step.command.split()[-1], arguments, options], default=str)
    usage = timed([sys.executable, "-c", _CALL, call, "seconds"])
    return float(Path("seconds").read_text()), usage.peak_megabytes


def on_a_worker(step: Step, workspace: Path) -> float:
    """With the worker up and its models loaded, as it is from its second batch on."""

    def work(filings: object, questions: object) -> float:
        started, batch = time.perf_counter(), api.submit(filings, questions, workspace=workspace)
        while api.status(batch, workspace=workspace).left:
            time.sleep(0.1)
        api.export(batch, "sheet.csv", workspace=workspace)
        return time.perf_counter() - started

    with subprocess.Popen([*COMMAND, "worker", "--workspace", workspace], stderr=subprocess.DEVNULL) as worker:
        try:
            work(EXAMPLES / "filings/[nt]*", EXAMPLES / "questions.csv")
            return work(step.arguments[0], step.options["questions"])
        finally:
            worker.terminate()


def measure(step: Step) -> None:
    figures: dict[str, object] = {}
    for way, through in (("command", through_the_command), ("python", through_python)):
        workspace = Path("workspaces", way)
        arguments = [api.batches(workspace=workspace)[0].batch if each == BATCH else each for each in step.arguments]
        seconds, peak = through(step, arguments, workspace)
        figures |= {way: round(seconds, 2), "peak_megabytes": max(peak, figures.get("peak_megabytes", 0))}
    if step.on_a_worker:
        figures["worker"] = round(on_a_worker(step, Path("workspaces/worker")), 2)
    for name, peer in step.peers.items():
        theirs = timed(peer, PEER_LIMIT * figures["command"])
        ratio = "times_faster" if theirs.finished else "at_least_times_faster"
        figures[name] = {ratio: round(theirs.seconds / figures["command"], 1), "peak_megabytes": theirs.peak_megabytes}
    report(step.name, **figures)


GROUPS: dict[str, Callable[[], Steps]] = {
    group.__name__: group for group in (start, annual, formats, shapes, texts, search, labels)
}

if __name__ == "__main__":
    prepare(find_models(), print, list(Language))
    prepare_one(find_model(ENGLISH_ENCODER, Task.EMBED), Task.EMBED, print)
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for steps in (steps for name in sys.argv[1:] or GROUPS for steps in GROUPS[name]()):
            for step in steps:
                measure(step)
            shutil.rmtree("workspaces", ignore_errors=True)
