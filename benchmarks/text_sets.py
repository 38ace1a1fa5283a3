"""The public sets for classifiers, scorers and taggers, written as the files that a user would bring."""

import csv
import io
import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from random import Random

from benchmarks.shared import DATA, SCRATCH, read_bytes

FOLDER = SCRATCH / "texts"
POOL, FEW = 6_000, 300
Row = dict[str, object]


def write(name: str, rows: Sequence[Row]) -> Path:
    FOLDER.mkdir(parents=True, exist_ok=True)
    (path := FOLDER / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def _table(path: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(read_bytes(DATA / path).decode())))


def topics(name: str) -> tuple[list[Row], list[Row]]:
    """The training file and the test file of twitter_topic or thucnews."""
    if name == "twitter_topic":
        return _table(f"{name}/train_data.csv.gz"), _table(f"{name}/valid_data.csv.gz")
    files = (read_bytes(DATA / name / f"{part}.txt.gz").decode().splitlines() for part in ("dev", "test"))
    return tuple([dict(zip(("text", "label"), line.split("\t"), strict=True)) for line in lines] for lines in files)


def few_labels(name: str, seed: int) -> tuple[Path, Path, Path]:
    """300 random labels, the other 5,700 texts of one pool, and the test file."""
    training, test = topics(name)
    pool = Random(seed).sample(Random("pool").sample(training, POOL), POOL)
    unlabelled = [{"text": row["text"]} for row in pool[FEW:]]
    return write(f"{name}-{seed}", pool[:FEW]), write(f"{name}-{seed}-texts", unlabelled), write(f"{name}-test", test)


def phrasebank() -> tuple[list[Row], list[Row]]:
    lines = read_bytes(DATA / "phrasebank/Sentences_50Agree.txt.gz").decode("latin-1").splitlines()
    rows = [{"text": text, "label": label} for text, label in dict(line.rsplit("@", 1) for line in lines).items()]
    rows = Random(0).sample(rows, len(rows))
    return rows[len(rows) // 5 :], rows[: len(rows) // 5]


def fiqa_task1() -> tuple[list[Row], list[Row]]:
    """A sentence's score is the mean over its targets."""

    def rows(part: str) -> list[Row]:
        return [
            {"text": each["sentence"], "label": round(sum(scores) / len(scores), 3)}
            for path in sorted((DATA / "fiqa_task1").glob(f"*_{part}.json"))
            for each in json.loads(path.read_bytes()).values()
            if (scores := [float(info["sentiment_score"]) for info in each["info"]])
        ]

    return rows("train"), rows("test")


def finnl() -> tuple[list[Row], list[Row]]:
    """Several labels to a text; 300 of the training file's."""
    training, test = (
        [
            {"text": text, "label": labels.split()}
            for text, labels in json.loads(read_bytes(DATA / "cfleb/finnl" / name))
        ]
        for name in ("train_list.json.gz", "eval_list.json")
    )
    return Random(0).sample(training, FEW), test


def ner_finer_ord() -> tuple[list[Row], list[Row]]:
    tags = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG", "I-ORG"]

    def rows(part: str) -> list[Row]:
        tokens = (row for row in _table(f"ner_finer_ord/{part}.csv.gz") if row["gold_token"].strip())
        sentences = [list(group) for _, group in groupby(tokens, lambda row: (row["doc_idx"], row["sent_idx"]))]
        return [
            {"tokens": [row["gold_token"] for row in each], "tags": [tags[int(row["gold_label"])] for row in each]}
            for each in sentences
        ]

    return rows("train"), rows("test")


def sbd_legal() -> tuple[list[Row], list[Row]]:
    """Of each of the four courts' decisions, the openings of the even ones train, and of the odd ones test."""
    parts: tuple[list[Row], list[Row]] = [], []
    for path in sorted((DATA / "sbd_legal").iterdir()):
        for number, each in enumerate(json.loads(read_bytes(path)).values()):
            spans = [(span["start"], span["end"], "SENTENCE") for span in each["annotations"] if span["end"] <= 10_000]
            parts[number % 2].append({"text": each["text"][: max(end for _, end, _ in spans)], "entities": spans})
    return parts
