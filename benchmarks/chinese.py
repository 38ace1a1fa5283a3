"""Chinese filings through `run`.

    python -m benchmarks.chinese reports | prospectuses [fit] | cmrc [COUNT] | finese | speed

Tune only on the prospectuses' `fit` split, and on the first 300 questions of CMRC's dev set.
"""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from benchmarks.shared import DATA, FACTS, ROOT, read_bytes, report, share, timed, write_table
from filingloop import api
from filingloop.jobs.evaluation import public, sheets
from filingloop.models.catalog import find_models
from filingloop.models.conversion import prepare
from filingloop.schemas.model import Language

TUNING_QUESTIONS = 300
_LABELS, _EVENTS = 300, 400


def reports(folder: Path) -> None:
    filings = [str(DATA / "zh_annual_reports" / pattern) for pattern in ("*.html.gz", "*.pdf")]
    sheet = api.run(filings, FACTS / "chinese/questions.csv", workspace=folder).sheet
    report("annual reports", **api.evaluate(sheet, FACTS / "chinese/gold.csv"))


def prospectuses(folder: Path, split: str = "test") -> None:
    with (ROOT / "benchmarks/wordings/prospectuses.csv").open(encoding="utf-8") as file:
        rows = [
            row | {"id": number, "question_id": number, "document": next((DATA / "zh_prospectuses").glob(row["file"]))}
            for number, row in enumerate(csv.DictReader(file))
            if row["split"] == split
        ]
    listed = write_table(folder / "questions.csv", rows)
    sheet = api.run(sorted({row["document"] for row in rows}), listed, workspace=folder / "work").sheet
    report(f"prospectuses, {split}", **api.evaluate(sheet, listed))


def _scored(questions: list[public.SquadQuestion], folder: Path, reader: str | None = None) -> sheets.Scores:
    sheet = api.run(*public.write_batch(questions, folder), reader=reader, workspace=folder / "work").sheet
    return public.score_set(sheets.text_rows(sheet), questions)


def cmrc(folder: Path, count: str = "1500") -> None:
    questions = public.read_set(DATA / "cmrc2018/cmrc2018_dev.json.gz")[TUNING_QUESTIONS:]
    report("cmrc2018 dev", **_scored(Random(0).sample(questions, min(int(count), len(questions))), folder))


def _events(name: str) -> list[public.SquadQuestion]:
    rows = json.loads(read_bytes(DATA / f"cfleb/finese/{name}_list.json.gz"))
    return [
        public.SquadQuestion(number, f"哪家公司发生了{event}事件？", text.strip(), [entity] * (entity != "NaN"))
        for number, text, event, entity in Random(0).sample(rows, len(rows))
    ]


def finese(folder: Path) -> None:
    """Which company an event befell, before and after `train read`."""
    pool = _events("train")
    seen = {each.context for each in pool}
    scored = [each for each in _events("eval") if each.context not in seen][:_EVENTS]
    report("finese, untrained", **_scored(scored, folder))
    paragraphs = [
        {"context": context, "qas": [{"question": question, "answers": [{"text": text} for text in accepted]}]}
        for _, question, context, accepted in pool[:_LABELS]
    ]
    (labels := folder / "labels.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    started = time.perf_counter()
    version = api.train("read", "events", labels=labels, workspace=folder / "work")
    report("training", minutes=share(time.perf_counter() - started, 60), state=version.state, **version.record.counts)
    report(f"finese, {_LABELS} labels", **_scored(scored, folder, version.version))


def speed(folder: Path) -> None:
    """A PDF of about 200 pages in each language, with 15 questions, as a whole process."""
    english = folder / "english.csv"
    english.write_text("".join((FACTS / "annual/questions.csv").read_text().splitlines(keepends=True)[:16]))
    batches = {
        "English": (DATA / "financebench/pdfs/ACTIVISIONBLIZZARD_2019_10K.pdf", english),
        "Chinese": (next((DATA / "zh_prospectuses").glob("96b461d6*.PDF")), FACTS / "chinese/questions.csv"),
        "Chinese annual report": (DATA / "zh_annual_reports/603339_2019.pdf", FACTS / "chinese/questions.csv"),
    }
    seconds = {}
    for name, (filing, questions) in batches.items():
        options = ["-q", questions, "-o", folder / "sheet.csv", "--workspace", folder / name]
        usage = timed([sys.executable, "-m", "filingloop", "run", filing, *options])
        seconds[name] = usage.seconds
        report(name, **usage._asdict(), times_english=share(usage.seconds, seconds["English"]))


def main() -> None:
    name, *options = sys.argv[1:] or ["reports"]
    prepare(find_models(), print, Language)
    with tempfile.TemporaryDirectory() as folder:
        {each.__name__: each for each in (reports, prospectuses, cmrc, finese, speed)}[name](Path(folder), *options)


if __name__ == "__main__":
    main()
