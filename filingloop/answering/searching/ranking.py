"""Finds the collection's passages for a question, and puts them in order."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from filingloop.answering.ask import read_question
from filingloop.answering.searching.passages import Passage
from filingloop.answering.searching.query import Marks, Query, read_query
from filingloop.answering.searching.scope import Scope, is_of_quarter
from filingloop.answering.served import Models
from filingloop.documents.text import has_chinese
from filingloop.models.texts.pooling import Pooler, unit
from filingloop.retrieval.lucene import Found, Index
from filingloop.schemas.collection import Collected, Step
from filingloop.schemas.model import Language

RERANKED = 50
# What each thing is worth, beside the share that a passage has of the best BM25 score
COSINE, RELEVANCE, TAUGHT_RELEVANCE, OTHER_PERIOD, STATEMENT = 2.0, 0.03, 0.1, -0.2, 10.0
FEEDBACK_PASSAGES, FEEDBACK_TERMS = 3, 20
NEIGHBOURS_SHARE, _NEIGHBOURS = 0.4, 8
_MOST_STATEMENTS = 3
_MOST_PASSAGES_A_PAGE = 20
_LONGEST_ASKED = 400  # characters that the ranker is given of a question

Place = tuple[str, int]  # a filing, and the number of a passage in it
Scores = dict[Place, float]


class Candidate(NamedTuple):
    filing: Collected
    passage: Passage
    score: float


class Searched(NamedTuple):
    question: str
    scope: Scope
    query: Query
    candidates: list[Candidate]  # the best first

    def excerpt(self, candidate: Candidate) -> str:
        return candidate.passage.excerpt(self.query.terms)


class Ranking:
    def __init__(
        self,
        models: Models,
        terms: Index,
        vectors: Index | None,
        pooler: Callable[[Language], Pooler],
        passages: Callable[[str], Sequence[Passage]],
    ) -> None:
        self._models, self._terms, self._vectors = models, terms, vectors
        self._pooler, self._passages = pooler, passages

    def search(self, question: str, scope: Scope, count: int, steps: Container[Step]) -> Searched:
        query, filings = read_query(scope.question), {each.content: each for each in scope.filings}
        scores = self.first_stage(query, filings, max(3 * count, 2 * RERANKED), steps)
        # A question about a year is better answered by the annual report, and one about a quarter by that quarter's.
        other = "10-K" if is_of_quarter(question) else "10-Q"
        priors = {content: OTHER_PERIOD * each.form.startswith(other) for content, each in filings.items()}
        scores = {place: score + priors[place[0]] for place, score in scores.items()}
        order = sorted(scores, key=lambda place: (-scores[place], place))
        if Step.RERANK in steps and order:
            best = [self._candidate(filings, place, scores[place]) for place in order[:RERANKED]]
            reranked = np.array([each.score for each in best]) + self._relevance(query, best)
            reranked = _with_neighbours(reranked, best) if Step.FEEDBACK in steps else reranked
            # Those that the ranker never saw stay behind the others.
            behind = min(float(reranked.min()) - best[-1].score, 0)
            scores = {place: scores[place] + behind for place in order[RERANKED:]}
            scores |= zip(order, reranked.tolist(), strict=False)
        statements = self._statements(query, priors) if scope.has_company or len(filings) == 1 else []
        scores |= {place: STATEMENT - rank / 10 for rank, place in enumerate(statements)}
        order = sorted(scores, key=lambda place: (-scores[place], place))
        candidates = (self._candidate(filings, place, scores[place]) for place in order)
        return Searched(question, scope, query, _best_pages(candidates, count))

    def first_stage(self, query: Query, filings: dict[str, Collected], depth: int, steps: Container[Step]) -> Scores:
        """BM25, with the cosine where there are vectors. It is asked again with the words of its best passages."""
        within = None if self._terms.filings == filings.keys() else filings
        near = self._near(query, filings, depth) if Step.DENSE in steps else []
        scores = _fused(self._terms.by_terms(query.terms, query.figures, depth, within), near)
        best = sorted(scores, key=lambda place: (-scores[place], place))[:FEEDBACK_PASSAGES]
        if Step.FEEDBACK not in steps or not best:
            return scores
        terms = Counter(query.terms)
        terms.update(self._telling(best, sum(query.terms.values())))
        return _fused(self._terms.by_terms(terms, query.figures, depth, within), near)

    def _near(self, query: Query, filings: dict[str, Collected], depth: int) -> list[Found]:
        """Each language has its own encoder, so only filings in the question's are looked in."""
        language = Language.CHINESE if has_chinese(query.asked) else Language.ENGLISH
        own = {content for content, each in filings.items() if each.language is language}
        if not self._vectors or not own or not query.terms:
            return []
        vector = self._pooler(language).encode([query.asked])[0].tolist()
        return self._vectors.by_vector(vector, depth, None if own == self._vectors.filings else own)

    def _telling(self, places: Sequence[Place], weight: float) -> dict[str, float]:
        """The terms that set these passages apart, which share this weight (RM3)."""
        shares: Counter[str] = Counter()
        for rank, (filing, number) in enumerate(places):
            terms = [term for term in self._passages(filing)[number].entry.terms if not term[0].isdigit()]
            shares.update({term: times / len(terms) / (1 + 0.3 * rank) for term, times in Counter(terms).items()})
        weighed = Counter({term: share * self._terms.rarity(term) for term, share in shares.most_common(150)})
        best = dict(weighed.most_common(FEEDBACK_TERMS))
        return {term: weight * each / sum(best.values()) for term, each in best.items() if each > 0}

    def _relevance(self, query: Query, candidates: Sequence[Candidate]) -> list[float]:
        """A ranker that has learned from this collection's labels has more of a say."""
        asked = query.asked[:_LONGEST_ASKED]
        gains: dict[int, float] = {}
        for language in {each.filing.language for each in candidates}:
            ranker, _ = self._models.lineup(language).ranker.of(read_question(asked)[0])
            own = [at for at, each in enumerate(candidates) if each.filing.language is language]
            scores = ranker.run([(asked, candidates[at].passage.excerpt(query.terms)) for at in own])
            worth = TAUGHT_RELEVANCE if ranker.version.lessons else RELEVANCE
            gains |= {at: worth * score for at, score in zip(own, scores, strict=True)}
        return [gains[at] for at in range(len(candidates))]

    def _statements(self, query: Query, priors: dict[str, float]) -> list[Place]:
        """Those that hold the line items asked for. Words alone lead to the pages that discuss them instead."""
        found = (self._statement(query, marks, priors) for marks in query.lines)
        return list(dict.fromkeys(filter(None, found)))[:_MOST_STATEMENTS]

    def _statement(self, query: Query, marks: Marks, priors: dict[str, float]) -> Place | None:
        hints = {term: weight / 20 for term, weight in query.terms.items()}
        found = self._terms.by_terms(hints, marks, 8, priors)
        having = [each for each in found if not marks.keys().isdisjoint(self._passages(each.filing)[each.number].lines)]
        best = max(having, key=lambda each: each.score / found[0].score + 3 * priors[each.filing], default=None)
        return best and (best.filing, best.number)

    def _candidate(self, filings: dict[str, Collected], place: Place, score: float) -> Candidate:
        return Candidate(filings[place[0]], self._passages(place[0])[place[1]], score)


def _fused(by_terms: Sequence[Found], near: Sequence[Found]) -> Scores:
    """A passage that one list lacks is given that list's lowest score."""
    shares = {(each.filing, each.number): each.score / by_terms[0].score for each in by_terms}
    cosines = {(each.filing, each.number): each.score for each in near}
    least_share, least_cosine = (min(each.values(), default=0) for each in (shares, cosines))
    return {
        place: shares.get(place, least_share) + COSINE * cosines.get(place, least_cosine) for place in shares | cosines
    }


def _with_neighbours(scores: NDArray[np.float64], candidates: Sequence[Candidate]) -> NDArray[np.float64]:
    """Relevant passages are like each other, so each takes part of its score from those most like it."""
    if len(candidates) < RERANKED:
        return scores
    counts = [Counter(each.passage.entry.terms) for each in candidates]
    columns = {term: at for at, term in enumerate(sorted(set().union(*counts)))}
    vectors = np.zeros((len(counts), len(columns)), np.float32)
    for vector, own in zip(vectors, counts, strict=True):
        vector[[columns[term] for term in own]] = 1 + np.log(list(own.values()))
    vectors = unit(vectors * np.log(len(counts) / np.count_nonzero(vectors, axis=0)))
    likeness = vectors @ vectors.T - 2 * np.eye(len(counts))
    nearest = np.argsort(-likeness, kind="stable")[:, :_NEIGHBOURS]
    weights = np.take_along_axis(likeness, nearest, axis=1).clip(1e-6)
    return (1 - NEIGHBOURS_SHARE) * scores + NEIGHBOURS_SHARE * np.average(scores[nearest], axis=1, weights=weights)


def _best_pages(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    pages: dict[object, Candidate] = {}
    for each in candidates:
        # A filing that has no pages is all one page, and its passages count apart.
        is_long_page = each.filing.passages > _MOST_PASSAGES_A_PAGE * each.filing.pages
        pages.setdefault(
            each.passage.id or (each.filing.content, each.passage.start if is_long_page else each.passage.page), each
        )
        if len(pages) == count:
            break
    return list(pages.values())
