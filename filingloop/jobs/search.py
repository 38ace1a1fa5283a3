"""Searches the collection, for one question or for a file of them."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, closing, contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path

from filingloop.answering.answerer import Answerer
from filingloop.answering.searching.passages import Passage, with_only
from filingloop.answering.searching.ranking import RERANKED, Candidate, Ranking, Searched
from filingloop.answering.searching.scope import Library
from filingloop.documents import trec
from filingloop.documents.assemble import assemble
from filingloop.documents.blocks import Paragraph
from filingloop.documents.limits import QUESTION_CHARACTERS
from filingloop.documents.text import squeeze
from filingloop.jobs import collection
from filingloop.jobs.ingest import load_document
from filingloop.models.conversion import prepare
from filingloop.retrieval import lucene
from filingloop.schemas.answer import Answer, Question
from filingloop.schemas.collection import Collected, Filters, Hit, Step
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import ModelSet
from filingloop.store.database import in_parts
from filingloop.store.workspace import Workspace

MOST_HITS = 1_000
_ANSWERED = 3  # filings, or passages of a corpus, that a question is put to
_CAUGHT_UP_TOGETHER = 20  # filings

_JUDGED = 7  # passages of each kind, for one question
_OF_ANSWER = ("status", "answer", "value", "unit", "period", "candidate", "confidence", "formula")

Say = Callable[[str], None]
Advance = Callable[[int, int], None]


class Search:
    def __init__(self, workspace: Workspace, library: Library, ranking: Ranking, answerer: Answerer) -> None:
        self._workspace, self._library, self._ranking, self._answerer = workspace, library, ranking, answerer

    def find(self, question: str, filters: Filters, count: int, steps: Set[Step] = frozenset(Step)) -> Searched:
        """At most one passage of a page, the best first."""
        question = squeeze(question.encode(errors="replace").decode())
        if len(question) > QUESTION_CHARACTERS:
            raise BadInput(f"the question is longer than the limit of {QUESTION_CHARACTERS:,} characters")
        if not 1 <= count <= MOST_HITS:
            raise BadInput(f"the number of hits must be 1 to {MOST_HITS:,}")
        return self._ranking.search(question, self._library.scope(question, filters), count, steps)

    def hits(self, found: Searched) -> list[Hit]:
        """With the answer that each of the first filings gives, on the hit that it stands in."""
        candidates, answers = list(found.candidates), {}
        places: dict[str, list[int]] = {}
        for at, each in enumerate(candidates):
            places.setdefault(each.passage.id or each.filing.content, []).append(at)
        for own in list(places.values())[: 1 if found.scope.has_company else _ANSWERED]:
            answer = self._answer(found.question, [candidates[at] for at in own])
            on_page = [at for at in own if candidates[at].passage.page in (None, answer.page)]
            # A sure answer from another page takes the place of the filing's best passage.
            if answer.answer or (answer.candidate and on_page):
                answers[at := (on_page or own)[0]] = answer
                candidates[at] = self._holding(candidates[at], answer)
        return [_hit(each, answers.get(at)) for at, each in enumerate(candidates)]

    def _answer(self, question: str, found: Sequence[Candidate]) -> Answer:
        passages = [each.passage for each in found]
        if passages[0].id:
            document = assemble([Paragraph(squeeze(passages[0].whole) or "?")])
        else:
            document = with_only(load_document(self._workspace, found[0].filing.content), passages)
        return self._answerer.predict([(document, [Question(id="", text=question)])])[0][0].answer

    def _holding(self, candidate: Candidate, answer: Answer) -> Candidate:
        if candidate.passage.id or answer.start is None:
            return candidate
        passages = collection.load_passages(self._workspace, candidate.filing.content)
        holding = (each for each in passages if 0 <= (answer.start or 0) - each.start < len(each.text))
        return candidate._replace(passage=next(holding, candidate.passage))

    def run(
        self, queries: Mapping[str, str], filters: Filters, count: int, steps: Set[Step], advance: Advance
    ) -> trec.Run:
        run: trec.Run = {}
        for done, (name, question) in enumerate(queries.items(), 1):
            found = self.find(question, filters, count, steps)
            run[trec.run_name(name)] = {run_name(each): each.score for each in reversed(found.candidates)}
            advance(done, len(queries))
        return run

    def judged(self, question: str, grades: Mapping[str, int]) -> list[tuple[str, str, bool]]:
        """For the ranker to learn from: the question and each of the first stage's best, as it is shown them."""
        found = self.find(question, Filters(), RERANKED, set(Step) - {Step.RERANK})
        rows = [
            (found.query.asked, found.excerpt(each), grades.get(run_name(each), 0) > 0) for each in found.candidates
        ]
        relevant = [row for row in rows if row[2]][:_JUDGED]
        others = [row for row in rows if not row[2] and row[1] not in {text for _, text, _ in relevant}]
        return relevant + others[:_JUDGED] if relevant else []


def run_name(candidate: Candidate) -> str:
    passage = candidate.passage
    return trec.run_name(passage.id or f"{candidate.filing.document}#{passage.page}")


def _hit(candidate: Candidate, answer: Answer | None) -> Hit:
    filing, passage = candidate.filing, candidate.passage
    return Hit(
        document=passage.id or filing.document,
        page=passage.page,
        score=round(candidate.score, 4),
        text=passage.text,
        title=passage.title,
        start=None if passage.id else passage.start,
        company=filing.company,
        form=filing.form,
        year=filing.year,
        **{name: getattr(answer, name) for name in _OF_ANSWER if answer},
    )


@contextmanager
def searching(workspace: Workspace, models: ModelSet, threads: int, say: Say) -> Iterator[Search]:
    """Vectors are used only if every filing has them."""
    if not (filings := collection.collected(workspace)):
        raise BadInput("the collection is empty; `filingloop ingest` adds filings to it")
    prepare(models, say, sorted({each.language for each in filings}))
    passages = lru_cache(maxsize=200)(partial(collection.load_passages, workspace))
    pooler = cache(partial(collection.pooler, threads=threads))
    with ExitStack() as stack:
        terms = _caught_up(
            collection.index_folder(workspace), filings, say, lambda each: _entries(passages(each.content))
        )
        stack.enter_context(closing(terms))
        vectors = None
        if all(each.is_dense for each in filings):
            vectors = _caught_up(
                collection.index_folder(workspace, of_vectors=True),
                filings,
                say,
                lambda each: collection.vector_entries(workspace, each.content, pooler(each.language)),
            )
            stack.enter_context(closing(vectors))
        collection.discard_indexes(workspace)
        answerer = Answerer(models, threads)
        yield Search(workspace, Library(filings), Ranking(answerer, terms, vectors, pooler, passages), answerer)


def _entries(passages: Sequence[Passage]) -> list[lucene.Entry]:
    return [passage.entry for passage in passages]


def _caught_up(
    folder: Path, filings: Sequence[Collected], say: Say, entries: Callable[[Collected], list[lucene.Entry]]
) -> lucene.Index:
    """It falls behind where another machine did the indexing, or an upgrade has changed the passages."""
    index = lucene.Index(folder)
    missing = [each for each in filings if each.content not in index.filings]
    if not missing:
        return index
    index.close()
    say(f"Adding {len(missing):,} filings to this machine's index. `filingloop ingest --rebuild` uses every core.")
    for part in in_parts(missing, _CAUGHT_UP_TOGETHER):
        with lucene.writing(folder) as writer:
            for each in (each for each in part if each.content not in writer.filings):
                writer.add(each.content, entries(each))
    return lucene.Index(folder)
