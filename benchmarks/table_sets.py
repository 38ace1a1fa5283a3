"""TAT-QA (Zhu and others, 2021) and FinQA (Chen and others, 2021), split by context."""

import hashlib
import json
import re
from collections.abc import Iterator

from benchmarks.shared import DATA, read_bytes
from filingloop.annotation.formats import json_items, tatqa
from filingloop.annotation.formats.tatqa import TableQuestion

# By the first byte of the hash of a table's id. Nothing is trained or tuned on "test".
PARTS = {"test": range(86), "calibration": range(86, 140), "training": range(140, 256)}


def tatqa_contexts(part: str) -> list[dict]:
    """Of the published development set."""
    contexts = json.loads(read_bytes(DATA / "tatqa/tatqa_dataset_dev.json.gz"))
    return [each for each in contexts if hashlib.sha256(each["table"]["uid"].encode()).digest()[0] in PARTS[part]]


def tatqa_questions(part: str) -> list[TableQuestion]:
    found = tatqa.questions(DATA, tatqa_contexts(part))
    if part == "training":
        path = DATA / "tatqa/train_subset_flat.jsonl.gz"
        found += tatqa.questions(path, json_items(path, read_bytes(path).decode()))
    return found


def finqa_questions() -> Iterator[TableQuestion]:
    """Its answers have no scale, and its percentages are fractions."""
    for each in json.loads(read_bytes(DATA / "finqa/test_subset.json.gz")):
        text = each["pre_text"] + each["post_text"]
        yield from _finqa(each["id"], each["question"], each["table"], text, str(each["answer"]), each["program"])
    for each in json.loads(read_bytes(DATA / "finqa/dev_prompts.json.gz")):
        table, text, question = re.split(r"### (?:Table|Text|Question|Response)", each["user_prompt"])[1:4]
        rows = [line.strip().strip("|").split("|") for line in table.strip().splitlines()]
        answer = each["resp"].rpartition(":")[2].strip()
        yield from _finqa(each["id"], question.strip(), rows, text.strip().splitlines(), answer, "")


def _finqa(name: str, question: str, table: list, text: list, answer: str, program: str) -> Iterator[TableQuestion]:
    if re.fullmatch(r"-?\d+(?:\.\d+)?", answer):
        is_percent = (
            bool(re.search(r"percent|%|growth|portion|\brate\b|\broi\b|return", question)) and abs(float(answer)) < 5
        )
        number = f"{float(answer) * (100 if is_percent else 1):.2f}"
        # It prints a negative twice: "-35 ( 35 )".
        cells = [[re.sub(r"(?<=[\d%]) \( [\d.,%]+ \)", "", cell) for cell in row] for row in table]
        context = tatqa.as_html(cells, [line for line in text if len(line) > 20])
        yield TableQuestion(name, question, context, [number], "percent" * is_percent, "arithmetic", program or "-")
