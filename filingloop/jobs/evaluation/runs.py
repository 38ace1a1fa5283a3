"""Scores a run against relevance judgements, as trec_eval does."""

import math
from collections.abc import Iterable, Mapping
from statistics import fmean

from filingloop.documents.trec import Judgements, Run
from filingloop.jobs.evaluation.sheets import Scores
from filingloop.schemas.errors import BadInput

_RECALL_AT = (5, 10, 50, 100)


def score_run(run: Run, judgements: Judgements) -> Scores:
    """The mean over the queries that both have. `missing` counts the judged ones that the run lacks."""
    each = [_score_query(run[query], grades) for query, grades in judgements.items() if query in run]
    if not each:
        raise BadInput("the run and the judgements have no query in common; do their ids differ?")
    means: Scores = {name: round(fmean(scores[name] for scores in each), 4) for name in each[0]}
    return means | {"queries": len(each), "missing": len(judgements) - len(each)}


def _score_query(scores: Mapping[str, float], grades: Mapping[str, int]) -> dict[str, float]:
    order = sorted(scores, key=lambda document: (scores[document], document), reverse=True)  # and not by its ranks
    gains = [max(grades.get(document, 0), 0) for document in order]
    best = sorted((grade for grade in grades.values() if grade > 0), reverse=True)
    return {
        "ndcg@10": _discounted(gains[:10]) / (_discounted(best[:10]) or 1),
        "mrr@10": next((1 / rank for rank, gain in enumerate(gains[:10], 1) if gain), 0),
        "p@1": float(any(gains[:1])),
        **{f"recall@{cut}": sum(map(bool, gains[:cut])) / (len(best) or 1) for cut in _RECALL_AT},
    }


def _discounted(gains: Iterable[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))
