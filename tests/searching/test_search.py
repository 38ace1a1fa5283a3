"""Ingesting and searching, on real workers and a real Lucene."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from filingloop import api
from filingloop.jobs.collection import index_folder
from filingloop.jobs.models import choose_models
from filingloop.jobs.search import searching
from filingloop.retrieval import lucene
from filingloop.schemas.collection import Filters, Step
from filingloop.schemas.errors import BadInput, FilingloopError
from filingloop.store.workspace import Workspace
from tests.helpers import CHENGWAN, HARBORLINE, NORDVIK, TESSELLATE, filingloop, read_csv
from tests.studio import tick

QUICK = {"without": "rerank"}
CORPUS = {
    "d1": "Bond prices fall when interest rates rise.",
    "d2": "A dividend is a share of profit that is paid to shareholders.",
    "d3": "Physicians prescribe antibiotics against infections.",
    "d 4": "Index funds charge low fees and follow the market.",
}


def documents(question, **options):
    return {Path(hit.document).name for hit in api.search(question, top=50, **QUICK, **options)}


def test_the_command_needs_no_java_of_the_systems_and_no_key(collection):
    question = "What was Harborline's revenue in fiscal 2024?"
    result = filingloop("search", question, "--top", 3, "--json", JAVA_HOME="/nowhere", OPENAI_API_KEY="")
    assert "Harborline" in result.stderr
    hits = json.loads(result.stdout)
    assert [hit["document"] for hit in hits] == [str(HARBORLINE)] * 3
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    (answered,) = (hit for hit in hits if hit["answer"])
    assert (answered["status"], answered["unit"]) == ("answered", "USD")
    assert answered["answer"] in answered["text"]
    assert api.inspect(HARBORLINE)["text"].startswith(answered["text"], answered["start"])
    assert answered["page"] >= 1


def test_chinese_in_either_script(collection):
    assert api.search("澄灣泵業的扣非淨利潤是多少？")[0].value == 394_062_000
    assert documents("哪家公司生產離心泵？") == {CHENGWAN.name}


def test_options_and_the_question_narrow_it(collection):
    everything = {HARBORLINE.name, NORDVIK.name, TESSELLATE.name}
    assert documents("revenue") == everything
    assert documents("What was Tessellate's revenue?") == {TESSELLATE.name}
    assert documents("What was Tessellate's revenue?", everywhere=True) == everything
    assert documents("revenue in the 10-K") == documents("revenue", form="10k") == everything - {NORDVIK.name}
    assert documents("revenue", company=["harborline", "Nordvik"]) == everything - {TESSELLATE.name}
    assert documents("revenue", year=1999) == set()
    with pytest.raises(BadInput, match="no filing of 'Acme'"):
        api.search("revenue", company="Acme")


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from(['"', "(", "*", "a:b", "AND", "\\", "~", "\0", "\ud800", "😀", "营收", "x" * 300, " revenue "]),
        max_size=4,
    )
)
def test_any_text_is_a_query(collection, parts):
    with searching(Workspace(collection), choose_models(collection, None, None), 1, print) as search:
        found = search.find("".join(parts), Filters(), 5, {Step.FEEDBACK})
    assert found.candidates or " revenue " not in parts


def test_adding_again_changing_removing_and_rebuilding(collection):
    def zebras():
        return [(Path(hit.document).name, hit.text) for hit in api.search("zebras", without="rerank,feedback")]

    Path("zoo.txt").write_text("The zoo keeps four zebras.")
    Path("empty.txt").write_text("")
    before = sum(each.passages for each in api.collection())
    result = filingloop("ingest", "zoo.txt", "empty.txt", HARBORLINE, "--json")
    assert (result.returncode, json.loads(result.stdout)["passages"]) == (3, before + 1)
    assert zebras() == [("zoo.txt", "The zoo keeps four zebras.")]
    Path("zoo.txt").write_text("The zoo keeps nine zebras.")
    batch = api.ingest("zoo.txt").batch
    assert zebras() == [("zoo.txt", "The zoo keeps nine zebras.")]
    api.remove([batch])  # which leaves the collection whole
    shutil.rmtree(collection / "index")  # as on another machine of a cluster
    assert len(zebras()) == 1
    for path in index_folder(Workspace(collection)).glob("_*"):
        path.write_bytes(b"damaged")
    with pytest.raises(FilingloopError, match="--rebuild"):
        zebras()
    assert api.ingest(rebuild=True).passages == before + 1
    assert len(zebras()) == 1
    assert api.remove_filings("zoo.txt") == [str(Path("zoo.txt").resolve())]
    assert zebras() == []
    with pytest.raises(BadInput, match="not in the collection"):
        api.remove_filings("zoo.txt")


def test_a_write_that_is_repeated_or_cut_short_leaves_no_double(tmp_path):
    def write(fails):
        with lucene.writing(tmp_path / "index") as writer:
            writer.add("one", [lucene.Entry(["zebra"])] * 2)
            if fails:
                writer.add("two", [lucene.Entry(["zebra"])])
                raise KeyboardInterrupt

    write(False)
    write(False)
    with pytest.raises(KeyboardInterrupt):
        write(True)
    index = lucene.Index(tmp_path / "index")
    assert index.filings == {"one"}
    assert [each[:2] for each in index.by_terms({"zebra": 1}, {}, 9)] == [("one", 0), ("one", 1)]


def test_without_the_extra_it_says_how_to_install_it(monkeypatch, here):
    monkeypatch.setattr(lucene, "find_spec", lambda name: None)
    with pytest.raises(FilingloopError, match=r"pip install '\.\[search\]'"):
        api.search("revenue")


@pytest.mark.usefixtures("here", "models")
def test_a_corpus_with_vectors_gives_a_run_and_labels():
    Path("corpus.jsonl").write_text("\n".join(json.dumps({"_id": name, "text": text}) for name, text in CORPUS.items()))
    Path("queries.tsv").write_text("7\tWhat do doctors give the sick?\n8\tlow fees\n")
    Path("qrels.tsv").write_text("query-id\tcorpus-id\tscore\n7\td3\t1\n8\td 4\t2\n")
    assert api.ingest("corpus.jsonl").is_dense
    assert filingloop("search", "--queries", "queries.tsv", "-o", "run.trec").returncode == 0
    assert api.evaluate("run.trec", "qrels.tsv")["ndcg@10"] == 1
    assert api.search("What do doctors give the sick?", without="dense") == []
    assert api.search("When do bond prices fall?")[0].candidate == "when interest rates rise"
    assert api.label_queries("queries.tsv", "qrels.tsv", "labels.csv") == 2
    assert [row["passage"] for row in read_csv("labels.csv") if row["relevant"] == "true"] == [
        CORPUS["d3"],
        CORPUS["d 4"],
    ]
    assert api.import_labels("labels.csv").imported == 2


@pytest.mark.labelstudio
def test_reviewers_judge_the_hits_of_queries(reviewer, collection):
    Path("queries.txt").write_text("Who audits Harborline?\nWho audits Tessellate?")
    project = api.push(queries="queries.txt").project
    assert api.push(queries="queries.txt").sent == 0
    tasks = reviewer.tasks(project)
    assert [task["data"]["question"] for task in tasks] == Path("queries.txt").read_text().split("\n")
    for task in tasks:
        reviewer.annotate(task, tick("Passage 2", name="relevant"))
    assert api.pull().labels == 2
    api.export_labels("labels.csv")
    assert [row["relevant"] for row in read_csv("labels.csv")].count("yes") == 2


def test_hits_below_the_reranked_ones_can_be_printed_as_json(here, models):
    rows = (f"d{number},Bond prices fell {'sharply ' * (number % 7)}in week {number}." for number in range(70))
    Path("corpus.csv").write_text("id,text\n" + "\n".join(rows))
    api.ingest("corpus.csv", dense=False)
    assert len(json.loads(msgspec.json.encode(api.search("Who bought rubber bond stamps?", top=70)))) == 70
