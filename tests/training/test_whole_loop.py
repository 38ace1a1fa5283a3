"""From a sheet, through reviewers and the scheduler, to a better sheet."""

import json
import shutil
from pathlib import Path
from random import Random

import onnxruntime
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from filingloop import api
from filingloop.annotation.parts import Part, part_of
from filingloop.jobs.fingerprints import content_key
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import DEFAULT_READER
from tests.contracts import QUESTION, share_right, write_contracts, write_rows
from tests.helpers import ANNUAL, filingloop, started, table, wait_for
from tests.studio import span, tick


def review(reviewer, clauses, count):
    for task in reviewer.tasks(api.push(count=count, random_share=0.6).project):
        words = clauses[task["data"]["filing"]]
        reviewer.annotate(task, span(task, words) if words else tick("No answer"))


@pytest.mark.labelstudio
def test_labels_come_back_as_a_better_model_unattended(reviewer):
    clauses, others = write_contracts("in", range(150)), write_contracts("later", range(500, 516))
    api.run("in", "questions.txt")
    before = api.run("later", "questions.txt", workspace="untaught").sheet
    review(reviewer, clauses, 80)
    waiting = api.submit("later", "questions.txt")
    with started("scheduler", "--pull-seconds", 15, "--cron", "*/5 * * * * *", "--min-labels", 80):
        wait_for(lambda: [job.state for job in api.jobs()] in (["done"] * 3, ["failed"] * 3), seconds=1200)
    (version,) = api.models()
    assert (version.version, version.state) == ("reader@1", "serving"), version.record.gate.reasons
    assert version.record.counts["unlabelled examples"] > 0

    Path("questions.txt").write_text(f"{QUESTION}\nWho shall pay each invoice?")
    after = api.run("later", "questions.txt").sheet
    taught, untaught = (after.filter(question_id=each) for each in ("q1", "q2"))
    assert share_right(taught, others) >= max(0.8, share_right(before, others) + 0.3)
    assert set(taught["source"].drop_nulls()) == {"reader@1"}
    assert all(source.startswith(DEFAULT_READER) for source in untaught["source"].drop_nulls())
    with started("worker", "--queues", "cpu,gpu"):
        wait_for(lambda: api.status(waiting).state == "done")
    assert api.export(waiting).sheet.equals(before)  # a batch keeps the models that it was submitted with

    assert api.roll_back() == ("read", DEFAULT_READER)
    assert api.run("later", "questions.txt").sheet.filter(question_id="q1").equals(before)
    shutil.move("filingloop-data", "moved")
    assert api.promote("reader@1", workspace="moved").state == "serving"
    assert api.run("later", "questions.txt", workspace="moved").sheet.equals(after)


@pytest.mark.usefixtures("here", "models")
def test_wrong_labels_give_a_candidate_that_the_gate_refuses():
    def carelessly(path):
        words = Random(path).choice(Path(path).read_text().split("\n\n")).split()
        return " ".join(words[(start := Random(path + "at").randrange(5)) : start + 3])

    rows = [(path, QUESTION, carelessly(path)) for path in write_contracts("in", range(200))]
    parts = [[row for row in rows if part_of(content_key(Path(row[0]).read_bytes(), "")) is part] for part in Part]
    api.import_labels(write_rows("wrong.csv", ("document", "question", "answer"), *parts[0][:16], *parts[2][:24]))
    before = api.submit("in", "questions.txt")
    version = json.loads(filingloop("train", "read", "--name", "exit", "--supervised", "--epochs", 1, "--json").stdout)
    gate = version["record"]["gate"]
    assert (version["state"], gate["labels"] >= 20) == ("not promoted", True), gate
    assert api.submit("in", "questions.txt") == before
    assert gate["reasons"][0] in filingloop("models", "show", "exit").stdout
    with pytest.raises(BadInput, match="no version of exit is promoted"):
        api.submit("in", "questions.txt", reader="exit")


@pytest.mark.usefixtures("here", "models")
def test_corrected_table_cells_teach_the_ranker_and_a_killed_training_resumes():
    question, rows = "What was the top line?", [("document", "question", "answer")]
    Path("in").mkdir()
    for number in range(130):
        figures = [f"{each:,}" for each in Random(number).sample(range(1_000, 90_000), 6)]
        lines = [
            f"{name}|{figures.pop()}|{figures.pop()}" for name in ("Line rental", "Freight billings", "Top-up fees")
        ]
        title = "<p>Consolidated Statements of Income (in thousands)</p>"
        Path(f"in/{number:03}.html").write_text(f"<html>{ANNUAL}{title}{table('|2024|2023', *lines)}</html>")
        rows.append((f"in/{number:03}.html", question, lines[1].split("|")[1]))
    arguments = "train", "rank", "--name", "lines", "--labels", write_rows("labels.csv", *rows[:121])
    with started(*arguments) as training:
        wait_for(lambda: list(Path().glob("filingloop-data/models/*/checkpoints/supervised.safetensors")))
        training.kill()
    assert "lines@1 is serving" in filingloop(*arguments).stdout
    assert len(api.jobs()) == 1
    Path("questions.txt").write_text(question)
    sheet = api.run("in/12*.html", "questions.txt").sheet
    assert sheet["answer"].to_list() == [answer for _, _, answer in rows[121:]]

    student = api.distill("lines", epochs=1, allowance=0.5).record
    assert student.gate.labels >= 20 and student.gate.passed, student.gate.reasons
    assert api.roll_back("lines")[1] == "lines@1"

    assert filingloop("models", "export", "lines", "-o", "exported").returncode == 0
    pairs = [question] * 3, ["rent", "freight billings", "fees for the top-up of meters"]
    inputs = AutoTokenizer.from_pretrained("exported")(*pairs, padding=True, return_tensors="pt")
    expected = AutoModelForSequenceClassification.from_pretrained("exported")(**inputs).logits
    (logits,) = onnxruntime.InferenceSession("exported/model.onnx").run(None, {k: v.numpy() for k, v in inputs.items()})
    torch.testing.assert_close(torch.from_numpy(logits), expected, atol=1e-3, rtol=0)
    assert logits.argmax() == 1
