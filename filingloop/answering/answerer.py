"""Answers cells.

Each cell is worked by a generator that stops whenever it needs a model. All the cells' requests are then served
together, so that a GPU gets full batches across questions and filings while the logic reads as one cell's.
"""

from collections.abc import Generator, Sequence
from itertools import islice
from typing import Any

from filingloop.answering.ask import Ask
from filingloop.answering.cell import Cell
from filingloop.answering.filing import Filing
from filingloop.answering.reasoning.items import Item
from filingloop.answering.routes import Routes
from filingloop.answering.served import Models, Request
from filingloop.retrieval.terms import use_glossary
from filingloop.schemas.answer import Prediction, Question
from filingloop.schemas.document import Document, Table


class Answerer(Models):
    def predict(self, work: Sequence[tuple[Document | Filing, Sequence[Question]]]) -> list[list[Prediction]]:
        """For each document, the predictions for its questions."""
        use_glossary(self.glossary)
        filings = [each if isinstance(each, Filing) else Filing(each, self.tokenizer) for each, _ in work]
        cells = [
            Cell(self, filing, question).work()
            for filing, (_, questions) in zip(filings, work, strict=True)
            for question in questions
        ]
        predictions = iter(_drive(cells))
        return [list(islice(predictions, len(questions))) for _, questions in work]

    def excerpt(self, filing: Filing, ask: Ask, tables: Sequence[Table]) -> list[Item]:
        """What the table model is shown for a question."""
        return _drive([Routes(self, filing, [ask]).excerpt(ask, tables)])[0]


def _drive[Result](cells: list[Generator[Request, Any, Result]]) -> list[Result]:
    predictions: dict[int, Result] = {}
    replies: dict[int, list[Any] | None] = dict.fromkeys(range(len(cells)))
    while replies:
        requests: dict[int, Request] = {}
        for number, reply in replies.items():
            try:
                requests[number] = cells[number].send(reply)
            except StopIteration as finished:
                predictions[number] = finished.value
        replies = {}
        for model in {request.model for request in requests.values()}:
            waiting = {number: request.items for number, request in requests.items() if request.model is model}
            results = iter(model.run([item for items in waiting.values() for item in items]))
            replies |= {number: list(islice(results, len(items))) for number, items in waiting.items()}
    return [predictions[number] for number in range(len(cells))]
