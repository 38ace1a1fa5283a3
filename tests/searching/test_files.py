"""The benchmarks' layouts, and the scores."""

import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from filingloop.answering.searching.passages import LONGEST, cut_passages
from filingloop.documents import trec
from filingloop.jobs.evaluation.runs import score_run
from filingloop.schemas.errors import BadInput
from tests.answering.filings import DOCUMENTS
from tests.helpers import SHARED, html, needs_shared

NAMES = st.sampled_from([f"d{number}" for number in range(14)])


@given(
    st.dictionaries(NAMES, st.sampled_from([0.5, 1.0, 2.0, 3.5]), min_size=1),
    st.dictionaries(NAMES, st.integers(0, 3), min_size=1),
)
def test_scores_agree_with_trec_eval(scores, grades):
    names = {"ndcg_cut_10": "ndcg@10", "P_1": "p@1", "recall_5": "recall@5", "recall_10": "recall@10"}
    theirs = pytrec_eval.RelevanceEvaluator({"q": grades}, {*names, "recip_rank"}).evaluate({"q": scores})["q"]
    ours = score_run({"q": scores, "unjudged": scores}, {"q": grades, "missing": grades})
    assert [ours[name] for name in names.values()] == pytest.approx([theirs[name] for name in names], abs=1e-4)
    assert ours["mrr@10"] == pytest.approx(theirs["recip_rank"] * (theirs["recip_rank"] >= 0.1), abs=1e-4)
    assert (ours["queries"], ours["missing"]) == (1, 1)


@pytest.mark.parametrize(
    ("reader", "name", "text", "expected"),
    [
        (trec.read_queries, "q.jsonl", '{"_id": "7", "text": "Why?", "metadata": {}}', {"7": "Why?"}),
        (trec.read_queries, "q.tsv", "\tqid\tquestion\ttimestamp\n0\t7\tWhy?\tNov 8", {"7": "Why?"}),
        (trec.read_queries, "topics.txt", "<top>\n<num> Number: 7\n<title> Why?\n<desc> More\n</top>", {"7": "Why?"}),
        (trec.read_queries, "q.txt", "Why?\nHow, then?", {"q1": "Why?", "q2": "How, then?"}),
        (trec.read_judgements, "qrels.txt", "7 0 d1 2\r\n7 0 d2 0\r\n\r\n", {"7": {"d1": 2, "d2": 0}}),
        (trec.read_judgements, "test.tsv", "query-id\tcorpus-id\tscore\n7\td1\t1", {"7": {"d1": 1}}),
        (trec.read_judgements, "pairs.tsv", "\tqid\tdocid\n0\t7\t31", {"7": {"31": 1}}),
        (trec.read_corpus, "c.tsv", "\tdocid\tdoc\ttimestamp\n0\t31\tWords.\tNov 8", [("31", "", "Words.")]),
        (
            trec.read_corpus,
            "c.xml",
            "<DOC><DOCNO> 31 </DOCNO><TEXT><P>A &amp; B</P></TEXT></DOC>",
            [("31", "", "A & B")],
        ),
        (trec.read_corpus, "filing.xml", "<html><body>Words.</body></html>", None),
    ],
)
def test_layouts(tmp_path, reader, name, text, expected):
    (tmp_path / name).write_text(text)
    assert reader(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("reader", "text"),
    [
        (trec.read_run, "7 Q0 d1 1 high x"),
        (trec.read_queries, "7\tA\n7\tB"),
        (trec.read_corpus, "id\ttext\n1\tA\n1\tB"),
    ],
)
def test_faults_are_named(tmp_path, reader, text):
    (tmp_path / "file.tsv").write_text(text)
    with pytest.raises(BadInput, match=r"file\.tsv"):
        reader(tmp_path / "file.tsv")


@needs_shared
def test_fiqas_own_files():
    folder = SHARED / "data/fiqa_task2"
    assert len(trec.read_queries(folder / "FiQA_train_question_final.tsv.gz")) == 6_648
    for name, count in (("FiQA_train_question_doc_final.tsv.gz", 17_110), ("beir_test_qrels.parquet", 1_706)):
        assert sum(map(len, trec.read_judgements(folder / name).values())) == count


@pytest.mark.parametrize("document", [*DOCUMENTS.values(), html(f"<p>{'word ' * 900}</p>")])
def test_passages_hold_every_word_once(document):
    passages = cut_passages(document)
    assert "".join("".join(each.text for each in passages).split()) == "".join(document.text.split())
    for each in passages:
        assert document.text.startswith(each.text, each.start)
        assert each.is_table or len(each.text) <= 1.3 * LONGEST
        assert each.page == document.page_at(each.start + len(each.text) - 1)
