"""Rebuilds filingloop/answering/weights.json: what each signal of a table cell is worth.

The model is a softmax over the rival figures and "none of them", fitted to questions that the tagged filings answer.
Each question is also shown with every row of that name taken away, as filings often lack what is asked.
"""

import json
from collections.abc import Callable, Iterator
from functools import cache
from random import Random
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.fit_line_items import fitting_documents, learn
from benchmarks.shared import ROOT, report, share
from benchmarks.tag_questions import TagQuestion, concept_questions, line_item_questions, segment_questions, wordings
from filingloop.answering.answerer import Answerer
from filingloop.answering.ask import read_question
from filingloop.answering.evidence import Judge, Signals
from filingloop.answering.figures import RANKED_CELLS, by_figure, shortlist
from filingloop.answering.filing import Filing
from filingloop.answering.served import Served
from filingloop.answering.timing import place
from filingloop.models.catalog import find_models
from filingloop.schemas.model import Language
from filingloop.schemas.settings import Settings

WITHOUT_ANSWER = 0.15  # the weight of each question's copy without its right figure
FROM_CONCEPT_NAME = 0.3  # people's wordings count for more
PENALTY = 0.0002
MISKEYED = 0.01  # the chance that the tags' answer is not what the question's words mean
AGAINST = {"lacks_kind", "set_apart", "wrong_unit", "wrong_kind", "other_period", "is_nil", "is_other_item", "is_part"}
AGAINST |= {"wrong_term", "is_the_qualifier", "of_others", "is_reworded", "is_outdone"}
AGAINST |= {f"{each}_adds" for each in ("label", "caption", "heading", "title")}
FOLDS = 4


class Example(NamedTuple):
    filing: str
    signals: list[Signals]
    figures: list[list[int]]  # the cells that have each
    right: list[bool]
    weight: float


def as_if_new(name: str, filing: Filing, share_asked: float) -> Iterator[tuple[TagQuestion, float]]:
    """Questions with their weights. Meanwhile, the filing knows neither its company's rows nor, mostly, the wording."""
    others = [each for each in fitting_documents() if each.split("-")[0] != name.split("-")[0]]
    random, listed = Random(name), wordings()
    asked = [each for each in line_item_questions(filing.document, "fit") if random.random() < share_asked]
    folds = {wording: min(random.randrange(FOLDS + 2), FOLDS) for wording in listed}
    for fold in range(FOLDS + 1):
        filing.judge = Judge(filing.document, learn(others, {each for each in listed if folds[each] == fold < FOLDS}))
        yield from ((each, 1.0) for each in asked if folds[each.wording] == fold)
    yield from ((each, 1.0) for each in segment_questions(filing.document) if random.random() < 2 * share_asked)
    yield from (
        (each, FROM_CONCEPT_NAME) for each in concept_questions(filing.document) if random.random() < share_asked
    )


def examples(ranker: Served) -> Iterator[Example]:
    relevance = cache(lambda pair: ranker.run([pair])[0])
    for name, document in fitting_documents().items():
        filing = Filing(document, ranker.tokenizer)
        for question, weight in as_if_new(name, filing, 0.5):
            ask = read_question(question.text)[0]
            if ask.change or not ask.terms:
                continue
            cells = shortlist(filing.search, filing.judge, ask, place(ask.when, filing.calendar))
            cells.add_relevance(list(map(relevance, cells.pairs())))
            groups = by_figure(cells.candidates)
            right = [abs(cells.candidates[group[0]].cell.value) in map(abs, question.accepted) for group in groups]
            yield Example(name, cells.signals, groups, right, weight)
            if any(right):
                others = [
                    group
                    for group, is_right in zip(groups, right, strict=True)
                    if not is_right and not any(cells.signals[index].is_named for index in group)
                ]
                unrivalled = [signals._replace(is_part=0, is_outdone=0) for signals in cells.signals]
                yield Example(name, unrivalled, others, [False] * len(others), WITHOUT_ANSWER * weight)


def log_chances(found: list[Example]) -> Callable[[torch.Tensor], torch.Tensor]:
    """From the weights, with that of "none of them" last, to the log of each example's chance of being right."""
    signals = np.zeros((len(found), RANKED_CELLS, len(Signals._fields)), np.float32)
    barred = np.full((len(found), RANKED_CELLS, RANKED_CELLS), -1e4, np.float32)  # by figure and cell: 0 if it has it
    right = np.zeros((len(found), RANKED_CELLS + 1), bool)
    for number, each in enumerate(found):
        signals[number, : len(each.signals)] = np.reshape(each.signals, (-1, signals.shape[2]))
        for figure, group in enumerate(each.figures):
            barred[number, figure, group] = 0
        right[number, : len(each.right)], right[number, -1] = each.right, not any(each.right)

    def of(weights: torch.Tensor) -> torch.Tensor:
        figures = ((torch.tensor(signals) @ weights[:-1]).unsqueeze(1) + torch.tensor(barred)).logsumexp(2)
        chances = torch.cat([figures, weights[-1].expand(len(found), 1)], 1).log_softmax(1)
        return chances.masked_fill(~torch.tensor(right), -1e4).logsumexp(1)

    return of


def fit(found: list[Example]) -> torch.Tensor:
    """Each signal keeps its evident direction, so that no quirk of ten filings is learned as a rule."""
    chances, importance = log_chances(found), torch.tensor([each.weight for each in found])
    directions = torch.tensor([*(-1 if name in AGAINST else 1 for name in Signals._fields), 1])
    roots = torch.ones(len(directions), requires_grad=True)
    optimiser = torch.optim.LBFGS([roots], max_iter=300, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        each = (chances(directions * roots.square()).exp() + MISKEYED).log()
        total = -(each * importance).sum() / importance.sum() + PENALTY * roots[:-1].pow(4).sum()
        total.backward()
        return total

    optimiser.step(loss)
    return directions * roots.detach().square()


def save(weights: torch.Tensor) -> None:
    *values, nothing = (round(weight, 2) + 0 for weight in weights.tolist())
    fitted = {"signals": dict(zip(Signals._fields, values, strict=True)), "nothing": nothing}
    (ROOT / "filingloop/answering/weights.json").write_text(json.dumps(fitted, indent=2) + "\n")


def main() -> None:
    found = list(examples(Answerer(find_models(), Settings().cores).lineup(Language.ENGLISH).ranker))
    save(weights := fit(found))
    report("fit", examples=len(found), right=share(int((log_chances(found)(weights).exp() > 0.5).sum()), len(found)))


if __name__ == "__main__":
    main()
