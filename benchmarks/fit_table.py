"""Rebuilds filingloop/models/table/model.safetensors from TAT-QA, FinQA and questions generated from their tables."""

import argparse
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from random import Random

from benchmarks.fit_line_items import fitting_documents
from benchmarks.shared import report
from benchmarks.table_sets import finqa_questions, tatqa_questions
from filingloop.annotation.formats.tatqa import TableQuestion, as_label
from filingloop.answering.answerer import Answerer
from filingloop.answering.filing import Filing
from filingloop.answering.reasoning.mentions import terms_of
from filingloop.answering.teaching import table
from filingloop.answering.teaching.cases import Case
from filingloop.documents.parse import parse_filing
from filingloop.models.catalog import find_models
from filingloop.models.table.model import SHIPPED, WEIGHTS
from filingloop.models.training.table import Worked, fit_table, table_recipe
from filingloop.schemas.answer import Answer, Status
from filingloop.schemas.label import Label, Verdict
from filingloop.schemas.model import BUILT_IN, Task
from filingloop.schemas.settings import Settings
from filingloop.schemas.training import Decoder, TrainingRequest

UNANSWERABLE = 250


class Examples:
    def __init__(self, answerer: Answerer) -> None:
        self._answerer = answerer
        self.filing = cache(lambda context: Filing(parse_filing(context.encode()), answerer.tokenizer))

    def of(self, labels: Iterable[tuple[str, Label]], *, with_reader: bool = True) -> Iterator[Worked]:
        for context, label in labels:
            case = Case(self.filing(context), label)
            tables = case.filing.document.tables
            items = (
                self._answerer.excerpt(case.filing, case.ask, tables)
                if with_reader
                else case.filing.excerpts.items(label.question, tables)
            )
            if found := table.worked(case, items):
                yield Worked(*found)

    def generated(self, counts: Iterable[tuple[Filing, int]]) -> list[Worked]:
        random, counts = Random(0), list(counts)
        rows = (row for filing, _ in counts for each in filing.document.tables for row in each.rows)
        strangers = [row.label for row in rows if 5 < len(row.label) < 50]
        return [Worked(*each) for filing, count in counts for each in table.generated(filing, strangers, count, random)]


def labelled(questions: Iterable[TableQuestion]) -> list[tuple[str, Label]]:
    return [(each.context, as_label(each)) for each in questions]


def unanswerable(questions: list[TableQuestion], count: int) -> list[tuple[str, Label]]:
    """Questions asked of other contexts, which lack many of their words."""
    random = Random(0)
    pairs = (random.sample(questions, 2) for _ in range(10 * count))
    kept = [
        (one, other)
        for one, other in pairs
        if 3 * len(terms_of(one.text) - terms_of(other.context)) > len(terms_of(one.text)) + 1
    ]
    nothing = {"task": Task.READ, "verdict": Verdict.NOT_IN_FILING, "row": Answer(status=Status.NO_ANSWER)}
    return [(other.context, Label(question=one.text, **nothing)) for one, other in kept[:count]]


def examples(answerer: Answerer) -> tuple[list[Worked], list[Worked], list[Worked]]:
    made, tatqa, finqa = Examples(answerer), tatqa_questions("training"), list(finqa_questions())
    training = [
        *made.of(labelled(tatqa) + unanswerable(tatqa, UNANSWERABLE)),
        *made.of(labelled(finqa), with_reader=False),
    ]
    counts = [(made.filing(each), 7) for each in dict.fromkeys(each.context for each in tatqa)]
    counts += [(made.filing(each), 3) for each in dict.fromkeys(each.context for each in finqa)]
    counts += [(Filing(each, answerer.tokenizer), 200) for each in fitting_documents().values()]
    return training, made.generated(counts), list(made.of(labelled(tatqa_questions("calibration"))))


def train(found: tuple[list[Worked], list[Worked], list[Worked]], decoder: Decoder, threads: int) -> None:
    request = TrainingRequest(task=Task.TABLE, name="", base=BUILT_IN, labels="")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        scores = fit_table(
            {},
            decoder,
            found,
            table_recipe(request, len(found[0]), is_new=True),
            (folder, folder),
            threads,
            lambda *_: None,
        )
        shutil.copy(folder / WEIGHTS, SHIPPED)
    report(decoder, labelled=len(found[0]), generated=len(found[1]), validation=round(max(scores), 3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decoder", choices=list(Decoder), default=Decoder.STEPS)
    cores = Settings().cores
    train(examples(Answerer(find_models(), cores)), Decoder(parser.parse_args().decoder), cores)


if __name__ == "__main__":
    main()
