"""Five of CUAD's clause types: F1 through `run` on other contracts, before and after `train read` on 300 labels."""

import argparse
import ast
import csv
import hashlib
import io
import json
import shutil
import time
from pathlib import Path

import msgspec

from benchmarks.shared import DATA, SCRATCH, read_bytes, report, share, write_table
from filingloop import api
from filingloop.jobs.select import choose
from filingloop.models.metrics import same_words, token_f1
from filingloop.schemas.selection import PushRequest, StrategyName
from filingloop.store.workspace import Workspace

CUAD = DATA / "cuad"
LABELS = 300
# Tune on the development types and contracts only.
TYPES = {
    "development": ["Parties", "Governing Law", "Expiration Date", "Termination for Convenience", "Audit Rights"],
    "test": ["Agreement Date", "Governing Law", "Renewal Term", "Anti-Assignment", "Cap on Liability"],
}
CONTRACTS = {"test": slice(0, 100), "development": slice(100, 160), "pool": slice(160, None)}


def read_table(name: str) -> list[dict[str, str]]:
    csv.field_size_limit(10**8)
    return list(csv.DictReader(io.StringIO(read_bytes(next(CUAD.glob(f"{name}*"))).decode("utf-8-sig"))))


def contracts() -> list[dict[str, str]]:
    return sorted(read_table("master_clauses"), key=lambda row: hashlib.sha256(row["text_file"].encode()).digest())


class Task:
    def __init__(self, split: str, folder: Path) -> None:
        rows = contracts()
        described = {
            name.partition(": ")[2].lower(): " ".join(text.partition(": ")[2].split())
            for name, text, *_ in map(dict.values, read_table("category_descriptions"))
        }
        asked = {described[kind.lower()]: kind for kind in TYPES[split]}
        self.questions = write_table(
            folder / "questions.csv", [{"id": asked[text], "question": text} for text in asked]
        )
        self.scored, self.pool = (
            [str(CUAD / row["text_file"]) for row in rows[CONTRACTS[each]]] for each in (split, "pool")
        )
        self.gold = {
            (str(CUAD / row["text_file"]), text): [
                part.strip() for span in ast.literal_eval(row[kind]) for part in span.split("<omitted>") if part.strip()
            ]
            for row in rows
            for text, kind in asked.items()
        }

    def score(self, name: str, workspace: Path, reader: str | None = None) -> None:
        """As SQuAD 2 does: on `answer` or else `candidate`, against the best of the marked spans."""
        sheet = api.run(self.scored, self.questions, reader=reader, workspace=workspace).sheet
        cells = [
            (row, row["answer"] or row["candidate"] or "", self.gold[row["document"], row["question"]])
            for row in sheet.to_dicts()
        ]

        def f1(chosen: list) -> float:
            return share(sum(token_f1(guess, gold) for _, guess, gold in chosen), len(chosen))

        answered = [any(same_words(guess, each) for each in gold) for row, guess, gold in cells if row["answer"]]
        denied = [not gold for row, _, gold in cells if row["status"] == "no_answer"]
        report(
            name,
            f1=f1(cells),
            has_answer_f1=f1([cell for cell in cells if cell[2]]),
            answered=len(answered),
            precision=share(sum(answered), len(answered)),
            no_answer=len(denied),
            trusted_no=share(sum(denied), len(denied)),
            by_type={
                kind: f1([cell for cell in cells if cell[0]["question_id"] == kind])
                for kind in sheet["question_id"].unique(maintain_order=True)
            },
        )


def write_labels(task: Task, workspace: Path, strategy: StrategyName) -> Path:
    """The cells that one push would send, labelled with CUAD's spans."""
    opened = Workspace(workspace)
    paths = {hashlib.sha256(Path(path).read_bytes()).hexdigest(): path for path in task.pool}
    with opened.database.reading() as session:
        chosen, _ = choose(opened, session, PushRequest(strategy=strategy), LABELS)
    rows = [
        {"document": paths[cell.content], "question": cell.question, "answer": answer}
        for cell in chosen
        for answer in task.gold[paths[cell.content], cell.question] or [""]
    ]
    return write_table(workspace / "labels.csv", rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=TYPES, default="test")
    parser.add_argument("runs", nargs="*", default=["default", "random"], help="STRATEGY[:supervised]")
    parser.add_argument("--resume", action="store_true", help="keep the untrained predictions of the last run")
    options = parser.parse_args()
    folder = SCRATCH / f"clauses-{options.split}"
    folder.mkdir(parents=True, exist_ok=True)
    task = Task(options.split, folder)
    if not options.resume:
        task.score("untrained", folder / "scored")
        api.run(task.pool, task.questions, workspace=folder / "pool")
    for run in options.runs:
        strategy, _, supervised = run.partition(":")
        shutil.rmtree(folder / run.replace(":", "-"), ignore_errors=True)
        workspace = shutil.copytree(folder / "pool", folder / run.replace(":", "-"))
        api.import_labels(write_labels(task, workspace, StrategyName(strategy)), workspace=workspace)
        started = time.perf_counter()
        version = api.train("read", "clauses", semi_supervised=not supervised, workspace=workspace)
        report(run, minutes=round((time.perf_counter() - started) / 60, 1), **json.loads(msgspec.json.encode(version)))
        task.score(run, workspace, version.version)


if __name__ == "__main__":
    main()
