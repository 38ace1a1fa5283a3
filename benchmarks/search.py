"""Searching the collection.

    python -m benchmarks.search financebench | cranfield | million

Tune only on FinanceBench's companies before "G", and on the Cranfield queries that are trained on.
"""

import json
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from statistics import fmean, median, quantiles

from benchmarks.shared import DATA, SCRATCH, read_bytes, report, timed, write_table
from filingloop import api
from filingloop.answering.answerer import Answerer
from filingloop.answering.searching.passages import Passage
from filingloop.answering.searching.query import read_query
from filingloop.answering.searching.ranking import Ranking
from filingloop.documents import trec
from filingloop.jobs import collection
from filingloop.models.catalog import find_models
from filingloop.retrieval import lucene
from filingloop.schemas.collection import Collected, Step
from filingloop.store.workspace import Workspace

FINANCEBENCH, CRANFIELD = DATA / "financebench", DATA / "cranfield"
_FILINGS, _PASSAGES_EACH = 1_000, 1_000


def _asked() -> list[dict]:
    rows = map(json.loads, read_bytes(FINANCEBENCH / "financebench_open_source.jsonl.gz").splitlines())
    return [row for row in rows if (FINANCEBENCH / f"pdfs/{row['doc_name']}.pdf").exists()]


def _timed(name: str, work: Callable[[], object]) -> None:
    started = time.perf_counter()
    work()
    report(name, seconds=round(time.perf_counter() - started, 1))


def financebench(folder: Path) -> None:
    """Page recall is the share of a question's evidence pages that are among the first five hits."""
    rows = _asked()
    _timed("ingest", lambda: api.ingest(FINANCEBENCH / "pdfs", workspace=folder))
    queries = write_table(
        folder / "queries.csv", [{"id": row["financebench_id"], "question": row["question"]} for row in rows]
    )
    for name, without in (("without the ranker", ["rerank"]), ("default", [])):
        api.search_queries(queries, folder / "run.trec", top=5, without=without, workspace=folder)
        run, recall = trec.read_run(folder / "run.trec"), {}
        for row in rows:
            pages = {f"{row['doc_name']}.pdf#{each['evidence_page_num'] + 1}" for each in row["evidence"]}
            found = {Path(each).name for each in run.get(row["financebench_id"], ())}
            recall[row["financebench_id"]] = len(pages & found) / len(pages)
        held_out = [recall[row["financebench_id"]] for row in rows if row["doc_name"] >= "G"]
        report(name, questions=len(rows), recall=round(fmean(recall.values()), 3), held_out=round(fmean(held_out), 3))
    commands(folder)


def commands(folder: Path) -> None:
    command = [sys.executable, "-m", "filingloop", "search", "--workspace", folder]
    seconds = [timed([*command, row["question"]]).seconds for row in Random(0).sample(_asked(), 7)]
    report("search command", median=round(median(seconds), 1), slowest=round(max(seconds), 1))


def cranfield(folder: Path) -> None:
    """A third of the judged queries are scored, and the ranker is trained on the others."""
    judgements = CRANFIELD / "cranqrel.trec.txt"
    queries, judged = trec.read_queries(CRANFIELD / "cran.qry.xml", by_position=True), trec.read_judgements(judgements)
    rows = [{"id": name, "question": text} for name, text in queries.items() if name in judged]
    _timed("ingest", lambda: api.ingest(CRANFIELD / "cran.all.1400.xml.gz", workspace=folder))
    scored = write_table(folder / "scored.csv", rows[::3])

    def score(name: str, without: str = "", ranker: str | None = None) -> None:
        api.search_queries(scored, folder / "run.trec", without=without.split(), ranker=ranker, workspace=folder)
        report(name, **api.evaluate(folder / "run.trec", judgements))

    score("BM25", "feedback dense rerank")
    score("with feedback", "dense rerank")
    score("fused", "rerank")
    score("default")
    score("BM25, reranked", "feedback dense")
    trained = write_table(folder / "trained.csv", [row for at, row in enumerate(rows) if at % 3])
    api.label_queries(trained, judgements, folder / "labels.csv", workspace=folder)
    _timed("training", lambda: api.train("rank", "cranfield", labels=folder / "labels.csv", epochs=1, workspace=folder))
    report(
        "gate", state=(version := api.model("cranfield", workspace=folder)).state, reasons=version.record.gate.reasons
    )
    score("retrained", ranker=version.version)


def million(folder: Path) -> None:
    """FinanceBench's passages, drawn again and again, and its questions with no company to narrow them."""
    source, random = Workspace(folder.with_name("search-financebench")), Random(0)
    passages = [
        each for filing in collection.collected(source) for each in collection.load_passages(source, filing.content)
    ]
    entries = [each.entry for each in passages]
    drawn = {str(number): random.choices(range(len(passages)), k=_PASSAGES_EACH) for number in range(_FILINGS)}

    def write() -> None:
        shutil.rmtree(folder / "index", ignore_errors=True)
        with lucene.writing(folder / "index") as writer:
            for name, numbers in drawn.items():
                writer.add(name, map(entries.__getitem__, numbers))

    def passages_of(name: str) -> list[Passage]:
        return [passages[number] for number in drawn[name]]

    _timed("indexing", write)
    ranking = Ranking(Answerer(find_models()), lucene.Index(folder / "index"), None, collection.pooler, passages_of)
    filings = {name: Collected(content=name, document=name) for name in drawn}
    queries = [read_query(row["question"]) for row in _asked()]
    for name, steps in (("warming up", []), ("BM25", []), ("with feedback", [Step.FEEDBACK])):
        milliseconds = []
        for query in queries:
            started = time.perf_counter()
            ranking.first_stage(query, filings, 100, steps)
            milliseconds.append(1000 * (time.perf_counter() - started))
        report(name, median=round(median(milliseconds)), ninth_decile=round(quantiles(milliseconds, n=10)[-1]))


def main() -> None:
    name = sys.argv[1]
    (folder := SCRATCH / f"search-{'financebench' if name == 'commands' else name}").mkdir(parents=True, exist_ok=True)
    {each.__name__: each for each in (financebench, commands, cranfield, million)}[name](folder)


if __name__ == "__main__":
    main()
