"""Chinese through the commands: sheets, the glossary, review and training."""

import json
from pathlib import Path
from random import Random
from unicodedata import east_asian_width

import pytest
import transformers

from filingloop import api
from filingloop.jobs.models import choose_models
from filingloop.models.catalog import model_folder
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import CHINESE_READER, DEFAULT_READER
from tests.helpers import CHENGWAN, HARBORLINE, filingloop, read_csv
from tests.studio import span

pytestmark = pytest.mark.usefixtures("here", "models")


def test_a_batch_in_both_languages():
    Path("saved.md").write_bytes(CHENGWAN.read_text("utf-8").encode("gb18030"))
    result = filingloop("run", "saved.md", HARBORLINE, "-q", CHENGWAN.with_name("questions.csv"), "-o", "表.csv")
    assert result.returncode == 0, result.stderr
    assert Path("表.csv").read_bytes().startswith(b"\xef\xbb\xbf")  # or Excel takes it for another encoding
    rows = {(row["company"][:2], row["question_id"]): row for row in read_csv("表.csv")}
    assert (rows["江苏", "营收"]["value"], rows["Ha", "营收"]["value"]) == ("5012000000", "1284600000")
    assert rows["江苏", "订单"]["answer"] + rows["江苏", "订单"]["candidate"] == "58.36亿元"
    assert rows["江苏", "订单"]["source"].startswith(CHINESE_READER.name)
    assert (rows["江苏", "保费"]["status"], rows["Ha", "保费"]["status"]) == ("no_answer", "uncertain")
    shown = [line.partition("answered")[0] for line in result.stdout.splitlines() if "  answered  " in line]
    assert len(shown) > 8
    assert len({sum(1 + (east_asian_width(each) in "WF") for each in line) for line in shown}) == 1


def test_a_users_glossary_reaches_the_workers_and_only_new_batches():
    Path("questions.txt").write_text("本期进账是多少？\nWhat were takings?", "utf-8")
    before = api.run(CHENGWAN, "questions.txt")
    assert "answered" not in before.sheet["status"]
    glossary = Path("filingloop-data/glossary.toml")
    glossary.write_bytes('[ours]\n"营业收入" = ["进账"]\nrevenue = "Takings"'.encode("utf-16"))
    assert api.run(CHENGWAN, "questions.txt").sheet["value"].to_list() == [5_012_000_000] * 2
    assert api.export(before.status.batch).sheet.equals(before.sheet)
    for text in ("营业收入 = 进账", "revenue = [1]"):
        glossary.write_text(text, "utf-8")
        with pytest.raises(BadInput, match=r"glossary\.toml"):
            api.submit(CHENGWAN, "questions.txt")


@pytest.fixture
def chinese_encoder(tmp_path):
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *map(chr, range(0x4E00, 0x9FA6))]
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1, "intermediate_size": 64}
    config = transformers.BertConfig(vocab_size=len(vocabulary), **sizes)
    transformers.BertForQuestionAnswering(config).save_pretrained(tmp_path / "encoder")
    transformers.BertTokenizer(vocab={each: at for at, each in enumerate(vocabulary)}).save_pretrained(
        tmp_path / "encoder"
    )
    return tmp_path / "encoder"


def test_a_named_reader_takes_over_the_languages_that_it_knows(chinese_encoder, models):
    def readers(name):
        chosen = choose_models(Path("none"), str(name), None)
        return chosen.reader.name, chosen.chinese_reader.name

    assert readers(chinese_encoder) == (DEFAULT_READER, str(chinese_encoder))
    assert readers(english := model_folder(models.reader)) == (str(english), CHINESE_READER.name)
    assert readers(both := model_folder(CHINESE_READER)) == (str(both), str(both))


def test_each_language_is_trained_and_served_apart(chinese_encoder):
    random, paragraphs = Random(0), []
    for number in range(30):
        name = "".join(random.sample("岚川澄远柏舟禾木砚山晴屿", 3))
        asked = {"question": "谁是担保人？", "answers": [{"text": name}]}
        paragraphs.append({"context": f"第{number}号借款由{name}提供担保。", "qas": [asked]})
    asked = {"question": "Who guarantees it?", "answers": [{"text": "Ingrid"}]}
    paragraphs.append({"context": "Ingrid guarantees the loan.", "qas": [asked]})
    Path("labels.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    said = []
    version = api.train(
        "read", labels="labels.json", base=str(chinese_encoder), epochs=1, watcher=api.Watcher(said.append)
    )
    assert (version.version, version.record.questions) == ("reader-zh@1", ["谁是担保人？"])
    assert version.record.against.startswith(CHINESE_READER.name)
    assert any("--language en" in message for message in said)
    api.promote("reader-zh")
    serving = choose_models(Path("filingloop-data"), None, None)
    assert (serving.reader.name, serving.chinese_reader.name) == (DEFAULT_READER, "reader-zh@1")
    with pytest.raises(BadInput, match="Chinese filings"):
        api.train("read", "reader-zh", labels="labels.json", language="en")
    assert api.roll_back("read") == ("read", CHINESE_READER.name)


@pytest.mark.labelstudio
def test_a_reviewers_mark_corrects_the_sheet(reviewer):
    Path("questions.txt").write_text("本报告期扣非净利润是多少？", "utf-8")
    batch = api.run(CHENGWAN, "questions.txt").status.batch
    (task,) = reviewer.tasks(api.push(batch, count=1).project)
    assert task["predictions"][0]["result"][0]["value"]["text"] == "39,406.20"
    reviewer.annotate(task, span(task, "41,830.55"))
    api.pull()
    row = api.export(batch).sheet.row(0, named=True)
    assert (row["value"], row["unit"], row["source"]) == (418_305_500, "CNY", "reviewed")
