"""Labelled cells for every route: to fit the calibration on one split, and to measure it on the other."""

import ast
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from random import Random
from typing import NamedTuple

from benchmarks import clauses
from benchmarks.fit_line_items import fitting_documents, learn
from benchmarks.fit_weights import as_if_new
from benchmarks.shared import DATA, FACTS, read_bytes, tagged_filings
from benchmarks.table_sets import tatqa_questions
from benchmarks.tag_questions import (
    HELD_OUT,
    TagQuestion,
    computed_questions,
    line_item_questions,
    read_wordings,
    wordings,
)
from filingloop.answering.answerer import Answerer
from filingloop.answering.ask import read_question
from filingloop.answering.evidence import Judge
from filingloop.answering.filing import Filing
from filingloop.answering.reasoning.generated import generate
from filingloop.answering.reasoning.outcome import best_finding
from filingloop.documents.parse import parse_filing
from filingloop.jobs.evaluation.public import is_tatqa_match, read_set
from filingloop.models.metrics import exact_match, same_words
from filingloop.schemas.answer import Answer, Prediction, Question

_EMPLOYEES = "How many employees did the company have?", "How many people does it employ?", "What was the headcount?"


class Cell(NamedTuple):
    filing: Filing
    question: str
    is_right: Callable[[Answer], bool] | None  # of a guess; None where there is no answer


class Tried(NamedTuple):
    question: str
    prediction: Prediction
    is_right: bool
    is_absent: bool


def tried(answerer: Answerer, cells: Iterator[Cell]) -> Iterator[Tried]:
    for filing, question, is_right in cells:
        ((found,),) = answerer.predict([(filing, [Question(id="", text=question)])])
        yield Tried(question, found, bool(found.best.answer and is_right and is_right(found.best)), is_right is None)


def _letters(text: str) -> str:
    return "".join(re.findall(r"\w+", text.lower()))


def _has(wanted: list[str], answer: Answer) -> bool:
    return any(_letters(each) in _letters(answer.answer) and len(answer.answer) < len(each) + 40 for each in wanted)


def _has_same_parts(wanted: str, answer: Answer) -> bool:
    return set(map(_letters, answer.answer.split("; "))) == set(map(_letters, wanted.split("; ")))


def _by_tags(question: TagQuestion) -> Callable[[Answer], bool]:
    return lambda answer: question.accepts(answer.value)


class Sets:
    def __init__(self, answerer: Answerer, split: str) -> None:
        self._split, self._random = split, Random(0)
        self._filing = lambda data: Filing(parse_filing(data), answerer.tokenizer)
        paths = [path for path in tagged_filings() if path.name.startswith(HELD_OUT) == (split == "test")]
        self._tagged = {path.name: self._filing(path.read_bytes()) for path in paths}

    def by_name(self) -> dict[str, Iterator[Cell]]:
        each = (
            self.cover,
            self.computed,
            self.absent,
            self.generated,
            self.line_items,
            self.usual,
            self.people,
            self.tatqa,
            self.squad,
            self.contracts,
        )
        return {source.__name__: source() for source in each}

    def _some(self, items: object, count: int) -> list:
        return self._random.sample(listed := list(items), min(len(listed), count))

    def line_items(self) -> Iterator[Cell]:
        for name, filing in self._tagged.items():
            if name in fitting_documents():
                asked = (
                    question for question, weight in as_if_new(name, filing, 0.14) if self._random.random() < weight
                )
            else:
                asked = line_item_questions(filing.document, "test")
            yield from (Cell(filing, each.text, _by_tags(each)) for each in asked)

    def usual(self) -> Iterator[Cell]:
        """Most questions are for a usual item in its usual words."""
        first = {item["wordings"].partition("|")[0] for item in read_wordings("items_fit")}
        for name, filing in self._tagged.items():
            others = [each for each in fitting_documents() if each.split("-")[0] != name.split("-")[0]]
            filing.judge = Judge(filing.document, learn(others))
            asked = (each for each in line_item_questions(filing.document, "fit") if each.wording in first)
            yield from (Cell(filing, each.text, _by_tags(each)) for each in asked)

    def computed(self) -> Iterator[Cell]:
        for filing in self._tagged.values():
            yield from (
                Cell(filing, each.text, _by_tags(each))
                for each in self._some(computed_questions(filing.document, self._split), 80)
            )

    def absent(self) -> Iterator[Cell]:
        for filing in self._tagged.values():
            text, year = filing.document.text.lower(), filing.calendar.current_year
            asked = [f"{each['question']} in {year}?" for each in read_wordings("absent") if each["word"] not in text]
            asked += [f"{each} in {year - self._random.randint(8, 20)}?" for each in self._some(wordings(), 12)]
            yield from (Cell(filing, each, None) for each in asked)

    def cover(self) -> Iterator[Cell]:
        for filing, row in ((each, row) for each in self._tagged.values() for row in read_wordings("cover")):
            facts = [fact for fact in filing.document.facts if fact.concept == f"dei:{row['concept']}"]
            if facts and facts[0].value is not None:
                is_right = _by_tags(TagQuestion("", frozenset(fact.value for fact in facts)))
            else:
                is_right = partial(_has, [filing.document.slice(fact) for fact in facts])
            yield from (Cell(filing, each, is_right) for each in row["wordings"].split("|") if facts)

    def generated(self) -> Iterator[Cell]:
        """Comparisons, lists and counts, about one table of a long filing."""
        for filing in self._tagged.values():
            for table in self._some(filing.document.tables, 60):
                items = filing.excerpts.cells([table])
                question, derivations = generate(items, [], self._random) or ("", [])
                derived = [(each, 1) for each in derivations if not each.expression]
                if right := best_finding(filing.document, read_question(question)[0], items, derived):
                    yield Cell(filing, question, partial(_has_same_parts, right.text))

    def people(self) -> Iterator[Cell]:
        for row in (each for each in read_wordings("people") if each["split"] == self._split):
            folders = DATA / "edgar", FACTS / "annual/filings", DATA / "financebench/pdfs"
            filing = self._filing(
                next(path for each in folders for path in each.glob(f"{row['filing']}*")).read_bytes()
            )
            for office in list(row)[2:4]:
                yield Cell(filing, f"Who is the {office}?", partial(_has, [row[office]]))
            for question in _EMPLOYEES if row["employees"] else ():
                yield Cell(filing, question, _by_tags(TagQuestion("", frozenset([Decimal(row["employees"])]))))

    def tatqa(self) -> Iterator[Cell]:
        for each in tatqa_questions("test" if self._split == "test" else "calibration"):

            def is_right(answer: Answer, question=each) -> bool:
                value = "" if answer.value is None else f"{answer.value:f}"
                return is_tatqa_match({"answer": answer.answer, "value": value, "formula": answer.formula}, question)

            yield Cell(self._filing(each.context.encode()), each.text, is_right)

    def squad(self) -> Iterator[Cell]:
        questions = read_set(next((DATA / "squad2").glob("*.json*")))
        half = questions[len(questions) // 2 :] if self._split == "test" else questions[: len(questions) // 2]
        for each in self._some(half, 300 if self._split == "test" else 600):
            is_right = (lambda answer, each=each: exact_match(answer.answer, each.accepted)) if each.accepted else None
            yield Cell(self._filing(each.context.encode()), each.text, is_right)

    def contracts(self) -> Iterator[Cell]:
        """CUAD marks whole sentences, so a short answer is right if it lies in one."""
        part, count = ("test", 20) if self._split == "test" else ("pool", 50)
        for row in clauses.contracts()[clauses.CONTRACTS[part]][:count]:
            filing = self._filing(read_bytes(clauses.CUAD / row["text_file"]))
            for kind in read_wordings("contracts"):
                spans = ast.literal_eval(row[kind["kind"]])

                def is_right(answer: Answer, spans: list[str] = spans) -> bool:
                    parts = answer.answer.split("; ") if answer.formula else [answer.answer]
                    return all(
                        any(same_words(part, each) or _letters(part) in _letters(each) for each in spans)
                        for part in parts
                    )

                yield Cell(filing, self._random.choice(kind["wordings"].split("|")), is_right if spans else None)
