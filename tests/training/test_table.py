"""The table model's decoders, the search for a label's derivation, and `train table`."""

import math
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch

from filingloop import api
from filingloop.annotation.formats import tatqa
from filingloop.answering.filing import Filing
from filingloop.answering.teaching import table as teaching
from filingloop.answering.teaching.cases import Case
from filingloop.documents.parse import parse_filing
from filingloop.models.table.model import TableModel, load_weights
from filingloop.models.training.table import DerivationLoss, TableNetwork, Worked, fit_table
from filingloop.schemas.model import ModelVersion
from filingloop.schemas.training import Decoder, Recipe, Tuning
from tests.contracts import write_rows
from tests.excerpts import tatqa_context, write_tatqa
from tests.helpers import ANNUAL, filingloop, table


def worked(answerer, numbers):
    for question in tatqa.questions(Path(), list(map(tatqa_context, numbers))):
        filing = Filing(parse_filing(question.context.encode()), answerer.tokenizer)
        yield Worked(*teaching.worked(Case(filing, tatqa.as_label(question)), filing.excerpts.items(question.text)))


def test_the_derivation_is_found_from_the_answer_alone(answerer):
    found = [each.derivations[0][:2] for each in worked(answerer, [1])]
    assert found[:4] == [
        ("span of itself", (1,)),
        ("spans of itself", (0, 1)),
        ("difference", (0, 1)),
        ("mean", (3, 4, 5)),
    ]
    assert [form for form, _ in found[4:]] == ["span of year", "count"]


@pytest.mark.parametrize("decoder", list(Decoder))
def test_each_decoder_learns_and_answers_in_numpy_as_it_trained_in_torch(answerer, tmp_path, decoder):
    training, unseen = list(worked(answerer, range(16))), list(worked(answerer, range(20, 23)))
    recipe = Recipe(tuning=Tuning.FULL, learning_rate=4e-3, epochs=12, batch_size=12, layer_decay=1, patience=12)
    fit_table({}, decoder, (training, [], []), recipe, (tmp_path, tmp_path), 1, lambda *_: None)
    weights = load_weights(ModelVersion(str(tmp_path), ""))
    best = [max(TableModel(weights).derive(each.given), key=lambda found: found[1]) for each in unseen]

    def gist(derivation):
        return derivation.expression or derivation[:2]

    assert (
        np.mean([gist(own) in map(gist, each.derivations) for (own, _), each in zip(best, unseen, strict=True)]) > 0.8
    )
    network = TableNetwork(weights, decoder).eval()
    for (own, chance), each in zip(best, unseen, strict=True):
        with torch.no_grad():
            again = math.exp(-DerivationLoss([]).loss(network, [Worked(each.given, [own])], None))
        # In training, a tree's operands must be tagged as well.
        assert again == pytest.approx(chance, abs=1e-3) or (own.tree is not None and again < chance)


@pytest.mark.usefixtures("here", "models")
def test_a_tatqa_file_teaches_a_new_way_of_asking():
    def in_house_words(context):
        change, mean = context["questions"][2:4]
        change["question"] = change["question"].replace("What was the change in", "State the slippage of")
        mean["question"] = mean["question"].replace("What was the average of", "Give the haul of")
        change["answer"], mean["answer"] = -change["answer"], round(3 * mean["answer"])
        return context | {"questions": [change, mean]}

    labels, unseen = (
        write_tatqa("train.json", range(110), in_house_words),
        write_tatqa("dev.json", range(200, 210), in_house_words),
    )
    before = api.evaluate_set(unseen)["exact_match"]
    result = filingloop("train", "table", "--labels", labels)
    assert "tables@1 is serving" in result.stdout, result.stdout + result.stderr
    assert api.evaluate_set(unseen)["exact_match"] >= max(0.9, before + 0.3)
    assert api.export_model("tables", "exported") == "tables@1"
    assert api.roll_back("table") == ("table", "filingloop-table")


@pytest.mark.usefixtures("here", "models")
def test_values_alone_teach_a_formula_across_tables():
    question, labels = "What was the cushion?", [("document", "question", "answer")]
    Path("in").mkdir()
    for number in range(125):
        figures = Random(number).sample(range(1_000, 90_000), 12)
        names = "Revenue", "Operating income", "Interest expense", "Inventories", "Goodwill", "Total assets"
        rows = [f"{name}|{new:,}|{old:,}" for name, new, old in zip(names, figures, figures[6:], strict=False)]
        Path(f"in/{number:03}.html").write_text(
            f"<html>{ANNUAL}<h2>Consolidated Statements of Income (in thousands)</h2>{table('|2024|2023', *rows[:3])}"
            f"<h2>Consolidated Balance Sheets (in thousands)</h2>{table('|2024|2023', *rows[3:])}</html>"
        )
        labels.append((f"in/{number:03}.html", question, f"{100 * figures[1] / figures[3]:,.2f}%"))
    version = api.train("table", labels=write_rows("labels.csv", *labels[:121]))
    assert (version.state, version.record.counts["formulas"]) == ("serving", 1), version.record.gate.reasons
    Path("questions.txt").write_text(f"{question}\nWhat was revenue?")
    sheet = api.run("in/12*.html", "questions.txt").sheet
    assert sheet.filter(question_id="q1")["answer"].to_list() == [answer for *_, answer in labels[121:]]
    assert set(sheet["status"]) == {"answered"}
