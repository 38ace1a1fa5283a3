"""What a route found."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal

from filingloop.schemas.answer import Answer, Route, Status
from filingloop.schemas.document import Document, Period, Range

# These are a route's own confidences, before calibration.
NO_ANSWER_BELOW = 0.08
PLAIN = 0.9  # from which no other route or passage is tried
DOUBTED = 0.35  # what is left of the confidence in an answer that failed a check


@dataclass(frozen=True)
class Finding:
    text: str  # empty where the best guess is "no answer"
    confidence: float  # that this is the answer
    place: Range
    evidence: str
    value: Decimal | None = None
    unit: str = ""
    period: Period | None = None
    formula: str = ""
    source: str = ""
    is_doubted: bool = False  # it failed a check, so it is never `answered`
    note: str = ""  # why it needs a person
    mismatch: str = ""  # the check that it failed; becomes the note unless the cell is `no_answer`
    rival: float = 0  # the chance that another figure or span is the answer
    support: float = 0  # how sure another route is of the same answer; negative if it is of another
    row: str = ""  # the name of the table row that it stands in
    is_named: bool = False  # that row has just the name that was asked for
    route: Route | None = Route.PROSE  # None where there is nothing to estimate a confidence from
    clues: tuple[float, ...] = ()  # for its route's calibration

    @property
    def is_plain(self) -> bool:
        return bool(self.text) and self.confidence >= PLAIN and not self.is_doubted

    @property
    def weight(self) -> float:
        """Against another route's finding."""
        return min(self.confidence, 0.5) * 0.8 if self.is_doubted else self.confidence

    def with_mismatch(self, mismatch: str) -> Finding:
        """Return it as doubted if `mismatch`, the result of a validation check, is not empty."""
        return replace(self, is_doubted=True, mismatch=mismatch) if mismatch else self

    def is_same_as(self, other: Finding) -> bool:
        return self.value == other.value and (
            self.value is not None or set(self.text.split("; ")) == set(other.text.split("; "))
        )


def likeliest(findings: Iterable[Finding | None]) -> Finding | None:
    return max(filter(None, findings), key=lambda finding: (finding.weight, finding.confidence), default=None)


def in_full(document: Document, finding: Finding) -> Answer:
    """As the sheet shows it if it is answered."""
    is_placed = bool(finding.evidence)
    return Answer(
        status=Status.ANSWERED,
        answer=finding.text,
        value=finding.value,
        unit=finding.unit,
        period=str(finding.period or ""),
        confidence=round(finding.confidence, 3),
        page=document.page_at(finding.place.start) if is_placed else None,
        start=finding.place.start if is_placed else None,
        end=finding.place.end if is_placed else None,
        evidence=finding.evidence,
        formula=finding.formula,
        source=finding.source,
        note=finding.note,
    )
