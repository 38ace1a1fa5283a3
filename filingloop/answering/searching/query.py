"""A question as what the index is asked: its terms, and the lines of the statements that would answer it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from filingloop.answering.ask import main_sentence, read_question
from filingloop.answering.composing.definitions import named_in
from filingloop.answering.composing.grammar import lines_in
from filingloop.answering.composing.plans import read_plan
from filingloop.answering.line_items import shipped_items, spelled
from filingloop.answering.naming import FILLER, naming_terms
from filingloop.answering.searching.passages import STATEMENTS, line_mark, statement_mark
from filingloop.answering.timing import without_time
from filingloop.documents.text import fold, has_chinese
from filingloop.retrieval.terms import find_terms

Marks = dict[str, float]

_ASIDE = 0.15  # the weight of a word that stands only in the instructions around the question, or in its period
_MOST_LINES = 12
_ASKING = frozenset(find_terms("any been has can so far whether if about between based data like such than known"))


class Query(NamedTuple):
    asked: str  # as the ranker is given it
    terms: dict[str, float]
    figures: Marks
    lines: list[Marks]  # for each line item or statement, what marks a passage that has it


def read_query(question: str) -> Query:
    folded = " ".join(fold(question).split())
    asked = main_sentence(folded)
    terms = dict.fromkeys(find_terms(folded, loose=True), _ASIDE)
    own = Counter(term for term in find_terms(without_time(asked), loose=True) if term not in FILLER | _ASKING)
    terms |= {term: min(count, 2) ** 0.5 for term, count in own.items()}
    figures = {term: 1.0 for term in own if len(term) > 4 and term[0].isdigit()}
    lines = [marks for subject in dict.fromkeys(_subjects(question, asked)) if (marks := _marks(subject))]
    statements = [{statement_mark(kind): 1.0} for kind, name in STATEMENTS.items() if re.search(name, folded)]
    return Query(asked, terms, figures, (lines + statements)[:_MOST_LINES])


def _subjects(question: str, asked: str) -> Iterator[str]:
    """Of the line items that it asks for, or that its arithmetic is made of."""
    names = named_in(asked.replace("-intensive", " intensity").replace("cashflow", "cash flow"))
    plans = [read_plan(question), *(read_plan(f"What was {name}?") for name in names)]
    for plan in filter(None, plans):
        yield from (line.subject for node in plan.nodes for line in lines_in(node, of_every_reading=True))
    if (ask := read_question(question)[-1]).may_be_figure:
        yield ask.subject


def _marks(subject: str) -> Marks:
    marks = {line_mark(spelled(name)): 1.0} if (name := naming_terms(subject)) else {}
    for guess in () if has_chinese(subject) else shipped_items().guesses(read_question(subject)[0])[:1]:
        marks = {line_mark(name): share * guess.likeness for name, share in guess.item.names.items()} | marks
    return marks
