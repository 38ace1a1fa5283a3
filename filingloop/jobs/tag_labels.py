"""Labels from a filing's inline XBRL: each tagged figure answers a question about its concept and its period."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from filingloop.answering import tags
from filingloop.answering.findings import in_full
from filingloop.answering.line_items import shipped_items
from filingloop.documents.formats.submission import is_submission
from filingloop.documents.records import file_kind, read_bytes
from filingloop.schemas.document import Document, Period
from filingloop.schemas.label import Label, Mark, Passage
from filingloop.schemas.model import Task

_MOST_WORDS = 7  # of a concept's name; nobody would ask for a longer one by it
_FILINGS = (".htm", ".html", ".xhtml", ".nc", ".xbri", ".zip", ".tar", ".tgz")
_LENGTHS = {3: "three", 6: "six", 9: "nine"}


def is_tagged_filings(path: Path) -> bool:
    """A page, an EDGAR submission, or a folder, glob or archive of them; and not a file of labels."""
    if file_kind(path) == ".txt" and path.is_file():
        return is_submission(read_bytes(path)[:100].decode("latin-1"))
    is_glob = not path.exists() and any(mark in str(path) for mark in "*?[")
    return path.is_dir() or is_glob or file_kind(path) in _FILINGS


def tag_labels(document: Document, content: str, path: str) -> Iterator[Label]:
    """For the whole company's figures. A question that its tags answer in two ways is left out."""
    wholes = [
        fact
        for fact in document.facts
        if fact.value is not None and fact.period and not fact.dimensions and fact.start < fact.end
    ]
    subjects, asked = _subjects({fact.concept for fact in wholes}), defaultdict(list)
    for fact in wholes:
        if fact.period and (subject := subjects.get(fact.concept)):
            asked[f"{subject} {_when(fact.period)}?"].append(fact)
    for question, facts in asked.items():
        if best := tags.most_exact(facts):
            finding = tags.of_fact(document, best)
            start = document.text.rfind(finding.evidence, 0, finding.place.start + len(finding.evidence))
            passage = Passage(finding.evidence, start, (Mark(finding.place.start - start, finding.place.end - start),))
            row = replace(in_full(document, finding), confidence=1.0)
            yield Label(
                task=Task.READ,
                question=question,
                content=content,
                document=path,
                passages=(passage,),
                row=row,
                is_from_file=True,
            )


def _subjects(concepts: set[str]) -> dict[str, str]:
    """Of two concepts for one usual item, such as revenues and revenue from contracts, only the first has its name."""
    names = {concept.rpartition(":")[2] for concept in concepts}
    subjects = {}
    for concept in concepts:
        item, words = shipped_items().of_concept(concept), tags.words_of(concept)
        if item and concept.rpartition(":")[2] == next((each for each in item.concepts if each in names), None):
            subjects[concept] = item.question
        elif len(words.split()) <= _MOST_WORDS:
            subjects[concept] = f"What was {words}"
    return subjects


def _when(period: Period) -> str:
    day = f"{period.end:%B} {period.end.day}, {period.end.year}"
    if not period.start:
        return f"as of {day}"
    if period.months == 12:
        return f"for the fiscal year ended {day}"
    return f"for the {_LENGTHS.get(period.months, period.months)} months ended {day}"
