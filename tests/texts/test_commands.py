"""Classifying, scoring and tagging as a user does it."""

import json
from pathlib import Path

import polars as pl
import pytest
import transformers

from filingloop import api
from filingloop.schemas.errors import BadInput
from tests import news
from tests.helpers import filingloop, read_csv

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.xdist_group("texts")]
FILLER = "The meeting was held on a rainy afternoon, and the minutes were read."


def test_a_table_and_filings_are_classified_in_one_batch(topics):
    assert (topics.state, topics.record.classes) == ("serving", ["audit", "deals"])
    assert list(topics.record.validation) == ["supervised", "self-taught", "SSF"]
    gold = news.topics(12, seed=2, among=("audit", "deals"))
    odd = ["=1+1 #Merger agreed", "", "审计师已经辞职"]
    texts = [*(row["text"] for row in gold), *odd]
    news.write("texts.csv", [{"ID": f"00{number}", "Text": text} for number, text in enumerate(texts)])
    for name, row in zip("ab", gold, strict=False):
        Path(f"{name}.txt").write_text("\n\n".join([*[FILLER] * 50, *[row["text"]] * 10]))
    Path("broken.pdf").write_bytes(b"%PDF-1.7 cut short")

    result = filingloop(
        "predict", "texts.csv", "a.txt", "b.txt", "broken.pdf", "--model", "topics", "--explain", "-o", "o.csv"
    )
    assert result.returncode == 3, result.stderr
    rows = read_csv("o.csv")
    assert list(rows[0])[:4] == ["id", "text", "label", "confidence"]
    assert [row["id"] for row in rows] == [*(f"00{number}" for number in range(15)), "a.txt", "b.txt", "broken.pdf"]
    assert [row["label"] for row in rows] == [*(row["label"] for row in gold), "deals", "", "", "audit", "deals", ""]
    assert rows[12]["text"].startswith("'=") and "Merger" in rows[12]["words"]
    assert [row["note"] for row in rows[13:15]] == ["the text is empty", "the model had no labels in Chinese"]
    for row in (*rows[:12], *rows[15:17]):
        assert row["words"].split(", ")[0] in " ".join(news.TOPICS[row["label"]])

    scores = json.loads(filingloop("evaluate", "o.csv", "--gold", news.write("gold.csv", gold), "--json").stdout)
    assert (scores["macro_f1"], scores["confusion"]["audit"]) == (1, {"audit": 6, "deals": 0})
    (batch,) = api.batches()
    assert (batch.cells, batch.failed) == (18, 1)
    api.export(batch.batch, "again.xlsx")
    assert api.evaluate("again.xlsx", "gold.csv")["accuracy"] == 1

    api.import_labels(news.write("corrected.csv", [rows[0] | {"source": "reviewed"}, rows[15] | {"label": "Deals"}]))
    assert api.export(batch.batch, "o.csv").sheet.select("label", "source").row(15) == ("deals", "reviewed")
    assert api.evaluate("o.csv", "gold.csv")["reviewed"] == 1


def test_a_later_round_adds_a_class_through_the_gate_and_corrects_the_sheet(topics):
    with pytest.raises(BadInput, match="no earlier version"):
        api.roll_back("topics")
    more = news.topics(45, seed=3)
    before = api.predict(
        news.write("more.csv", [row | {"label": row["label"].replace("au", "Au")} for row in more]), "topics"
    )
    assert "dividend" not in before.sheet["label"].to_list()
    assert api.import_labels("more.csv").models == ["topics"]
    corrected = api.export(before.status.batch).sheet
    assert corrected.select("label", "source").rows() == [(row["label"], "reviewed") for row in more]

    second = api.train("classify")
    assert (second.version, second.state, second.record.against) == ("topics@2", "serving", "topics@1")
    assert second.record.classes == list(news.TOPICS)
    assert second.record.counts["unlabelled texts"] > 100
    test = news.write("test.csv", news.topics(30, seed=4))
    assert api.evaluate_model(test, "topics")["macro_f1"] == 1 > api.evaluate_model(test, "topics@1")["macro_f1"]

    muddled = [row | {"label": "audit|deals"} for row in news.topics(30, seed=5)]
    third = api.train("classify", "topics", labels=news.write("muddled.csv", muddled), semi_supervised=False)
    assert api.evaluate_model(test, third.version)["texts"] == 30
    assert third.state == "not promoted", third.record.gate
    assert api.roll_back("topics") == ("classify", "topics@1")
    assert "topics@3" in filingloop("models", "list").stdout
    assert "dividend" in filingloop("models", "show", "topics").stdout


def test_several_chinese_labels_on_a_tuned_encoder_that_is_then_exported(encoder):
    events = {"分红": "宣布派发现金红利", "并购": "同意收购竞争对手", "审计": "被出具保留意见"}
    pairs = [sorted({first, second}) for first in events for second in events]
    rows = [
        {"文本": f"{name}{kind}公司{'，并'.join(events[each] for each in pair)}。", "标签": "|".join(pair)}
        for name in "青松云岚川"
        for kind in ("港口", "造纸", "食品")
        for pair in pairs
    ]
    labels, test = news.write("labels.csv", rows[:81]), news.write("test.csv", rows[81:])
    version = api.train(
        "classify", "events", labels=labels, unlabelled=test, base=str(encoder()), tuning="full", epochs=1
    )
    assert version.record.recipe.annealing == "log"
    scores = api.evaluate_model(test, "events")
    assert scores["accuracy"] > 0.9 and "confusion" not in scores
    api.export_model("events", "exported")
    assert api.evaluate_model(test, "exported", workspace="elsewhere") == scores
    assert transformers.AutoModel.from_pretrained("exported").config.hidden_size == 32


def test_scores_come_with_an_interval_that_holds():
    api.import_labels(news.write("moods.csv", news.moods(120)), model="mood", task="score")
    assert api.train("score", "mood").state == "serving"
    sheet = api.predict(news.write("test.csv", news.moods(100, seed=1)), "mood", "sheet.parquet").sheet
    assert (
        sheet.filter(source="mood@1").select(pl.col("label").is_between("low", "high").all(ignore_nulls=False)).item()
    )
    scores = api.evaluate("sheet.parquet", "test.csv")
    assert scores["r2"] > 0.9 and 0.75 < scores["within_interval"] <= 1
    api.export_labels("out.csv")
    assert api.import_labels("out.csv").unchanged > 100


def test_entities_are_placed_in_their_filing(encoder):
    labels, test = news.write("labels.jsonl", news.entities(200)), news.entities(30, seed=1)
    texts = news.write("texts.csv", [{"text": row["text"]} for row in news.entities(40, seed=2)])
    version = api.train("tag", "names", labels=labels, unlabelled=texts, base=str(encoder()), epochs=30)
    assert version.record.counts["pseudo-labels"] > 20
    Path("news.html").write_text("".join(f"<p>{row['text']}</p>" for row in test))
    sheet, text = api.predict("news.html", "names", "sheet.csv").sheet, api.inspect("news.html")["text"]
    assert all(text[start:end] == entity for start, end, entity in sheet.select("start", "end", "entity").rows())
    gold = news.write("test.jsonl", test)
    assert api.evaluate("sheet.csv", gold)["entity_f1"] == api.evaluate_model(gold, "names")["entity_f1"] > 0.9
    api.predict(texts, "names", "own.csv")
    assert api.import_labels("own.csv").imported == 0


@pytest.mark.parametrize(
    ("task", "rows", "cause"),
    [
        ("classify", news.topics(9, among=("audit",)), "every text has the same label"),
        ("classify", news.moods(60), "train score"),
        ("score", news.topics(9), "no labels that teach"),
        ("tag", news.topics(9), "no labels that teach"),
    ],
)
def test_labels_that_teach_nothing_are_refused_at_once(task, rows, cause):
    with pytest.raises(BadInput, match=cause):
        api.train(task, "model", labels=news.write("labels.csv", rows))


def test_bad_requests_to_predict_are_refused(topics):
    news.write("bodies.csv", [{"id": 1, "body": "A merger"}])
    news.write("texts.csv", news.topics(2))
    for inputs, model, output, cause in [
        ("bodies.csv", "topics", "o.csv", "no column named 'text'"),
        ("texts.csv", "topic", "o.csv", "there is no model"),
        ("texts.csv", "topics", "texts.csv", "would overwrite"),
    ]:
        with pytest.raises(BadInput, match=cause):
            api.predict(inputs, model, output)
    assert api.batches() == []


def test_a_student_takes_its_teachers_place_until_it_is_rolled_back(topics):
    assert "a student needs fewer" in filingloop("distill", "topics", "--layers", 6).stderr
    result = filingloop("distill", "topics", "--allowance", 0.1)
    assert "topics@2 is serving" in result.stdout, result.stderr
    assert api.distill("topics", allowance=0.1).version == "topics@2"
    assert "2 layers of topics@1" in filingloop("models", "show", "topics").stdout
    rows = news.topics(12, seed=9, among=("audit", "deals"))
    sheet = api.predict(news.write("new.csv", rows), "topics").sheet
    assert sheet.select("label", "source").rows() == [(row["label"], "topics@2") for row in rows]
    assert api.roll_back("topics")[1] == "topics@1"
