"""What one training works on: its labels in their three parts, their filings, and the unlabelled cells."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby
from random import Random

import numpy as np

from filingloop.annotation.likeness import Sketch, is_near_copy, sketch
from filingloop.annotation.parts import Part, part_of_label
from filingloop.answering.filing import Filing
from filingloop.answering.served import fits, topic
from filingloop.answering.teaching.cases import Case
from filingloop.documents.assemble import assemble
from filingloop.documents.blocks import Paragraph
from filingloop.jobs.ingest import stored_document
from filingloop.jobs.predictions import stored_cells
from filingloop.models.tokenizer import Tokenizer
from filingloop.schemas.answer import AnswerType, Question
from filingloop.schemas.document import Document
from filingloop.schemas.label import Label
from filingloop.schemas.model import Subject, Task
from filingloop.store.labels import plain_question
from filingloop.store.workspace import Workspace

_BOILERPLATE_FROM = 80  # characters; shorter evidence, such as a title, is the same in unrelated filings
_MOST_CELLS = 20_000  # of the workspace's, that unlabelled ones are drawn from


class Material:
    def __init__(
        self,
        workspace: Workspace,
        labels: Sequence[Label],
        tokenizer: Tokenizer,
        counts: Counter[str],
        subject: Subject,
    ) -> None:
        """`tokenizer` is the one that cuts a filing's windows."""
        self._workspace, self._tokenizer, self.subject = workspace, tokenizer, subject
        self._sketch = cache(self._sketch_of)
        self.parts: dict[Part, list[Label]] = {part: [] for part in Part}
        for label in sorted(labels, key=lambda label: (label.content, label.question)):
            part = part_of_label(label)
            if not fits(tokenizer, label.question):
                counts["questions too long to read, unused"] += 1
            elif part is not Part.TRAINING and label.is_chosen:
                counts["chosen labels in held-out filings, unused"] += 1
            else:
                self.parts[part].append(label)
        seen = list(self.parts[Part.TRAINING])
        for part in (Part.CALIBRATION, Part.GATE):
            kept = self._unlike(self.parts[part], seen)
            counts["held-out labels too like a training label, unused"] += len(self.parts[part]) - len(kept)
            self.parts[part], seen = kept, seen + kept
        counts.update({f"{part} labels": len(labels) for part, labels in self.parts.items()})

    def documents(self, labels: Iterable[Label]) -> Iterator[tuple[Document, list[Label]]]:
        """Where the workspace lacks a label's filing, the label's own passages stand in for it."""
        for content, group in groupby(labels, key=lambda label: label.content):
            if document := stored_document(self._workspace, content):
                yield document, list(group)
                continue
            for label in group:
                lines = [line for passage in label.passages for line in passage.text.splitlines() if line.strip()]
                if lines:
                    yield assemble(map(Paragraph, lines)), [label]

    def cases(self, part: Part) -> Iterator[Case]:
        for document, labels in self.documents(self.parts[part]):
            filing = Filing(document, self._tokenizer)
            yield from (Case(filing, label) for label in labels)

    def unlabelled_cells(self, more_filings: Sequence[str], seed: int) -> list[tuple[str, Question]]:
        """In a random order: the workspace's cells, and the labels' questions asked of `more_filings`."""
        labels = [label for part in self.parts.values() for label in part if label.task is Task.READ]
        with self._workspace.database.reading() as session:
            stored = stored_cells(session).sort("content", "question")
        stored = stored.sample(min(len(stored), _MOST_CELLS), seed=seed)
        cells = {(row["content"], row["text"], row["type"]) for row in stored.iter_rows(named=True)}
        asked = Counter((label.question, label.type or "") for label in self.parts[Part.TRAINING])
        common = asked.most_common(max(_MOST_CELLS // max(len(more_filings), 1), 1))
        cells |= {(content, *question) for content in more_filings for question, _ in common}
        labelled = {(label.content, plain_question(label.question)) for label in labels}
        found = [
            (content, Question(id="", text=text, type=AnswerType.stated(kind)))
            for content, text, kind in sorted(cells)
            if (content, plain_question(text)) not in labelled
        ]
        return Random(seed).sample(found, len(found))

    def filings_of(
        self, cells: Sequence[tuple[str, Question]], *, to_train_on: bool
    ) -> Iterator[tuple[Filing, list[Question]]]:
        """Even without its labels, a held-out filing or a near copy of one is not trained on."""
        held_out = self._sketches([*self.parts[Part.CALIBRATION], *self.parts[Part.GATE]])
        for content, group in groupby(sorted(cells, key=lambda cell: cell[0]), key=lambda cell: cell[0]):
            document = stored_document(self._workspace, content)
            if document and not (to_train_on and is_near_copy(sketch(document.text), held_out)):
                filing = Filing(document, self._tokenizer)
                if filing.language is self.subject.language:
                    yield filing, [question for _, question in group]

    def _unlike(self, labels: Sequence[Label], seen: Sequence[Label]) -> list[Label]:
        """Those whose filing, and whose answer's sentence, is no near copy of one that was seen."""
        filings = self._sketches(seen)
        is_copy = cache(lambda content: (own := self._sketch(content)) is not None and is_near_copy(own, filings))
        sentences: dict[object, list[Sketch]] = defaultdict(list)
        for label in filter(_evidence, seen):
            sentences[topic(label.question)].append(sketch(_evidence(label)))
        stacked = {question: np.stack(each) for question, each in sentences.items()}

        def is_boilerplate(label: Label) -> bool:
            others = stacked.get(topic(label.question))
            return others is not None and bool(_evidence(label)) and is_near_copy(sketch(_evidence(label)), others)

        return [label for label in labels if not is_copy(label.content) and not is_boilerplate(label)]

    def _sketches(self, labels: Iterable[Label]) -> Sketch:
        found = (self._sketch(content) for content in {label.content for label in labels})
        return np.array([each for each in found if each is not None], np.uint32).reshape(-1, len(sketch("")))

    def _sketch_of(self, content: str) -> Sketch | None:
        document = stored_document(self._workspace, content)
        return sketch(document.text) if document else None


def _evidence(label: Label) -> str:
    text = label.row.evidence if label.row else next((each.text for each in label.passages if each.relevant), "")
    return text if len(text) >= _BOILERPLATE_FROM else ""
