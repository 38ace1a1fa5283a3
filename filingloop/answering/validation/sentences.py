"""Checks that a number in a sentence measures the subject of the question, and not a part or a neighbour of it."""

import re
from collections.abc import Iterable

from filingloop.answering.amounts import with_value
from filingloop.answering.ask import Ask, Expected
from filingloop.answering.filing import Filing
from filingloop.answering.findings import Finding
from filingloop.answering.modifiers import find_modifiers, find_question_modifiers
from filingloop.answering.naming import required_terms
from filingloop.answering.prose import Passage
from filingloop.answering.timing import Wanted, without_time
from filingloop.answering.validation.coverage import describe_added_terms, describe_missing_terms, find_requested_terms
from filingloop.documents.sentences import split_sentences
from filingloop.documents.text import fold
from filingloop.retrieval.terms import find_terms, label_terms
from filingloop.schemas.document import Range

_CLAUSE_END = re.compile(
    r"[(),;:•$\d]+|\b(?:was|were|is|are|ha[sd]|have|total(?:l?ed)|amounted|in|to|at|with|by|that|which|we|and)\b"
)
# A capitalized word directly after "the" or a possessive, as in "the Lakeside revolving credit facility"
_PROPER_NAME = re.compile(r"(?:\b[Tt]he|\bour|['’]s) ((?:[A-Z][\w&]+ )+)(?=([a-z]+))")


def check_sentence(filing: Filing, ask: Ask, finding: Finding) -> str:
    """Return why the sentence that `finding` cites is not about the subject of `ask`, or an empty string."""
    document, sentence = filing.document, finding.evidence
    required = required_terms(ask, document)
    missing = required - set(find_terms(sentence, loose=True))
    if finding.value is None:
        return describe_missing_terms(ask, missing & find_question_modifiers(ask.question))
    if missing:
        return describe_missing_terms(ask, missing)
    requested = find_requested_terms(filing, ask).union(label_terms(document.profile.company))
    for phrase in _CLAUSE_END.split(without_time(fold(sentence))):
        if required.intersection(find_terms(phrase, loose=True)) and (added := find_modifiers(phrase) - requested):
            return describe_added_terms(sentence, added)
    for name, noun in _PROPER_NAME.findall(sentence):
        added = frozenset(label_terms(name)) - requested - set(label_terms("company registrant group corporation"))
        if added and required.intersection(label_terms(noun)):
            return describe_added_terms(sentence, added)
    return ""


def check_other_sentences(
    filing: Filing, ask: Ask, period: Wanted | None, finding: Finding, passages: Iterable[Passage]
) -> str:
    """Return a cause if another sentence of `passages` passes the same checks with a different number."""
    document = filing.document
    if finding.value is None or ask.expected is Expected.COUNT:  # `prose.find_passages` orders rival counts by size
        return ""
    requested = find_requested_terms(filing, ask)
    for passage in passages:
        for sentence in split_sentences(document.text, passage.place.start, passage.place.end):
            evidence = document.slice(sentence)
            spans = [span for span in passage.choices if sentence.start <= span.start < sentence.end]
            # A modifier anywhere in the sentence, such as "subsidiary", may explain the difference.
            if len(spans) != 1 or evidence in finding.evidence or find_modifiers(evidence) - requested:
                continue
            unread = Finding(document.slice(spans[0]), 0, spans[0], evidence)
            other, is_valid = with_value(document, ask, period, unread, Range(sentence.start, sentence.end))
            differs = other.value is not None and abs(other.value - finding.value) > abs(finding.value) / 50
            # An undated sentence, such as a regulation's threshold, does not contradict a dated one.
            is_comparable = other.unit == finding.unit and (other.period is not None or finding.period is None)
            if is_valid and differs and is_comparable and not check_sentence(filing, ask, other):
                return f"another sentence gives {other.text} (page {document.page_at(other.place.start)})"
    return ""
