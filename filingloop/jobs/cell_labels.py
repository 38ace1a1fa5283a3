"""Matches labels to a sheet's cells. Questions with the same words may differ in their type and their concept."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache

from sqlmodel import Session

from filingloop.schemas.answer import XBRL, AnswerType
from filingloop.schemas.label import Label
from filingloop.store.labels import Variant, get_variant, load_answer_labels, plain_question
from filingloop.store.tables import BatchQuestion


class CellLabels:
    """The labels of the filings `contents` for `questions`, which are all of those that the sheet asks."""

    def __init__(self, session: Session, contents: Collection[str], questions: Iterable[BatchQuestion]) -> None:
        self._asked: dict[str, set[Variant]] = defaultdict(set)
        for text, variant in map(identify_question, questions):
            self._asked[text].add(variant)
        self._labels = load_answer_labels(session, contents, self._asked)
        self.contents = {content for content, _ in self._labels}

    def find_label(self, content: str, question: BatchQuestion) -> Label | None:
        """The latest that applies. One from an XBRL tag never replaces a person's."""
        if content not in self.contents:
            return None
        text, variant = identify_question(question)
        labels = [
            label
            for label in self._labels.get((content, text), ())
            if is_applicable(text, get_variant(label), variant, self._asked[text], _is_percent(label))
        ]
        reviewed = [label for label in labels if label.row and label.row.source != XBRL]
        return (reviewed or labels)[-1] if labels else None


def identify_question(question: BatchQuestion) -> tuple[str, Variant]:
    return plain_question(question.text), Variant.normalize(question.type, question.concept)


def is_applicable(
    text: str, labelled: Variant, variant: Variant, asked: Collection[Variant], is_percent: bool | None = None
) -> bool:
    """Whether a label for the variant `labelled` of the question `text` answers `variant`.

    A file of labels often omits the type and the concept, and labels of earlier versions have no concept. So an empty
    one matches any other, unless `asked` has the labelled variant itself. `is_percent` describes the label's value.
    """
    if labelled == variant:
        return True
    is_conflicting = any(first and second and first != second for first, second in zip(labelled, variant, strict=True))
    if labelled in asked or is_conflicting:
        return False
    if labelled.type == variant.type:
        return True
    has_twin = any(other.type != variant.type for other in asked)
    if labelled.type and any(other.type == labelled.type for other in asked):
        return False
    is_same_question = not _changes_meaning(text, AnswerType(labelled.type or variant.type))
    if not labelled.type and is_percent is not None and (has_twin or not is_same_question):
        return is_percent == (variant.type == AnswerType.PERCENT)
    return is_same_question


def _is_percent(label: Label) -> bool | None:
    """None for a label with no value."""
    return label.row.unit == "%" if label.row and label.row.value is not None else None


@lru_cache(maxsize=1 << 12)
def _changes_meaning(text: str, answer_type: AnswerType) -> bool:
    """The same words ask for a difference as a `number`, and for a growth as a `percent`."""
    # These load the question parser, which most sheets do not need.
    from filingloop.answering.ask import read_question
    from filingloop.answering.composing.plans import read_plan

    typed, untyped = read_question(text, answer_type)[-1], read_question(text)[-1]
    return typed.change != untyped.change or read_plan(text, answer_type) != read_plan(text)
