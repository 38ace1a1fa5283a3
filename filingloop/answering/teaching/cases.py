"""A label, placed in its filing."""

from collections.abc import Callable, Iterable
from functools import cached_property

from filingloop.answering.ask import read_question
from filingloop.answering.evidence import Candidate
from filingloop.answering.filing import Filing
from filingloop.answering.places import cell_at, marked_places
from filingloop.answering.served import topic
from filingloop.schemas.document import Range
from filingloop.schemas.label import Label, Verdict


class Case:
    def __init__(self, filing: Filing, label: Label) -> None:
        self.filing, self.label = filing, label
        self.ask = read_question(filing.as_asked(label.question), label.type)[0]
        self.topic = topic(label.question)

    @cached_property
    def places(self) -> list[Range]:
        return marked_places(self.filing.document, self.label)

    @cached_property
    def cells(self) -> list[Candidate]:
        """The table figures that are its answer, or that its answer is worked out from."""
        is_figure = self.label.row and self.label.row.value is not None
        return list(filter(None, (cell_at(self.filing.document, place) for place in self.places))) if is_figure else []

    @property
    def spans(self) -> list[Range]:
        """Its answers in prose."""
        return [] if self.cells or self.label.typed else self.places

    def rules_out(self, place: Range) -> bool:
        """Whether the label shows that the answer is not there. An answer often recurs where nobody marked it."""
        text = self.filing.document.slice(place)
        if self.label.verdict is Verdict.NOT_IN_PASSAGES:
            return any(text in passage.text for passage in self.label.passages)
        if self.label.verdict is Verdict.NOT_IN_FILING:
            return True
        touches = any(each.start < place.end and place.start < each.end for each in self.places)
        return bool(self.places) and not touches and not any(map(text.__contains__, self._marked))

    @cached_property
    def _marked(self) -> list[str]:
        return [self.filing.document.slice(place) for place in self.places]


Cases = Callable[[], Iterable[Case]]  # gone through anew at each call, since the filings may not all fit in memory
