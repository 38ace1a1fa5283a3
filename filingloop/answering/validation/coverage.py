"""Checks that an answer accounts for every content word of the question, and narrows it by no word of its own.

Each check returns the cause of a mismatch, or an empty string.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

from filingloop.answering.ask import CHANGE_WORDS, Ask
from filingloop.answering.evidence import Candidate, Signals
from filingloop.answering.filing import Filing
from filingloop.answering.findings import Finding
from filingloop.answering.line_items import caption_of, shipped_items
from filingloop.answering.modifiers import find_modifiers, find_question_modifiers
from filingloop.answering.naming import mentioned_terms, naming_terms, required_terms, without_asides
from filingloop.answering.places import cell_at
from filingloop.answering.tags import words_of
from filingloop.documents.numbers import SHARES
from filingloop.documents.text import fold, has_chinese
from filingloop.retrieval.terms import find_terms, label_terms

# Tables that repeat a line item's name for another measure of it: its tax effect, its undiscounted payments, the
# year's additions, or the amount held by a pension plan or an investee. A question must match the same pattern.
_OTHER_MEASURES = [
    re.compile(pattern)
    for pattern in (
        r"deferred (?:\w+ )?tax (?:assets?|liabilit)|temporary differences|valuation allowance|\bdtas?\b",
        r"contractual (?:cash )?(?:obligations|commitments|requirements)|payments due|undiscounted|future|\bdue\b",
        r"in (?:the )?exchange for|obtained",
        r"pension|plan assets|benefit (?:plan|obligation|cost)|service cost",
        r"in excess of",
        r"summari[sz]ed (?:statement|financial|balance)|investees?\b|equity[- ]method",
    )
]
_PRETAX_INCOME = re.compile(r"(?:income|earnings|loss\)?) before (?:\w+ ){0,3}tax|pre-?tax")
_TOTAL = re.compile("total|consolidated|net ")
_EXPENSE = re.compile(r"\b(?:expenses?|charges?|cost(?= of))\b")
# Labels that have the same terms as a line item and measure something else, each with the questions that it misfits.
_OTHER_ROWS = [
    (re.compile(label), re.compile(question))
    for label, question in (
        (r"\b(?:less|net of|excluding) current\b", r"^(?!.*(?:current|long[- ]term)).*\btotal\b"),
        (r"\b(?:excluding|before) (?:adjusting|exceptional|special|non-underlying)", r"^(?!.*(?:exclud|before))"),
        (r"^equity attributable to (?:the )?(?:owners|equity holders|shareholders)", r"\btotal equity(?! attrib)"),
        (r"^cash (?:generated )?from operations", r"\bnet cash\b"),  # IFRS: before interest and tax
        (r"\bnet of refunds\b", r"^(?!.*\b(?:pa[iy]|cash|refund))"),
        (r"^total fixed assets$|^fixed assets $", r"^(?!.*fixed)"),  # UK GAAP: with investments and intangibles
    )
]
# The table model consumes these as operators, so its evidence need not repeat them.
_OPERATORS = frozenset(
    find_terms(
        "average sum difference ratio percentage percent proportion % respective respectively between higher highest "
        "lower lowest larger largest smaller smallest greater greatest most least more less than exceed year years "
        "components types compared plus minus divided"
    )
)


def check_table_cell(filing: Filing, ask: Ask, candidate: Candidate, signals: Signals) -> str:
    """Compare `ask` with the label, caption, heading and title of the cell that the figure route chose."""
    if has_chinese(candidate.row.label):
        return ""  # `figures.as_finding` requires an exact name there
    if not signals.is_known and (missing := _find_missing_terms(filing, ask, candidate)):
        return describe_missing_terms(ask, missing)
    table, row, cell = candidate
    if signals.label_adds and not signals.is_known and not signals.is_named:
        added = naming_terms(row.label) - set(ask.terms) - set(label_terms(filing.document.profile.company))
        if added:
            return describe_added_terms(row.label, added)
    label, question = fold(row.label) or f"{fold(row.group)} ", fold(ask.question)
    for label_pattern, question_pattern in _OTHER_ROWS:
        if (match := label_pattern.search(label)) and question_pattern.search(question):
            return f'the best match says "{match[0].strip()}", which may be another measure'
    if ask.when.is_balance and cell.unit == SHARES and cell.period and cell.period.start:
        return "the best match counts shares over a period, and the question asks for them on a date"
    if signals.in_statement:
        # "Expense" is optional in a question for a flow, but goodwill expense is not goodwill.
        expense = _EXPENSE.search(ask.subject)
        is_balance = bool(cell.period and not cell.period.start)
        if expense and is_balance and not re.search("expense|charge|cost|accrued|prepaid", fold(row.label)):
            return f'the best match is a balance, and the question asks for "{expense[0]}"'
        return ""
    if signals.is_known and not signals.all_covered and signals.label_adds:
        return describe_missing_terms(ask, _find_missing_terms(filing, ask, candidate))
    caption = caption_of(row)
    if added := find_modifiers(without_asides(caption)) - find_requested_terms(filing, ask):
        return describe_added_terms(caption, added)
    context = fold(f"{table.title[-120:]} {caption}")
    for pattern in _OTHER_MEASURES:
        match = pattern.search(context)
        if match and not pattern.search(question):
            return f'the best match is in a table about "{match[0]}", which the question does not mention'
    return _check_tax_component(candidate, signals, context) if "tax_expense" in ask.terms else ""


def _check_tax_component(candidate: Candidate, signals: Signals, context: str) -> str:
    """A tax note splits both pre-tax income and the expense by jurisdiction, under the same labels and either sign."""
    if not signals.is_known and _PRETAX_INCOME.search(context):
        return "the best match is in a table of pre-tax income"
    totals = candidate.table.rows[-1].cells
    if totals and all(total.value < 0 for total in totals):
        return "the table's total is negative in every period, so it may print an expense as a negative benefit"
    return ""


def check_table_model(filing: Filing, ask: Ask, finding: Finding) -> str:
    """Compare `ask` with the evidence of the table model, which chooses an answer for any question."""
    document = filing.document
    required = required_terms(ask, document) - _OPERATORS - set(find_terms(" ".join(CHANGE_WORDS.findall(ask.subject))))
    context = finding.evidence
    if candidate := cell_at(document, finding.place):
        table, row, cell = candidate
        body = document.slice(table) if finding.formula else f"{row.group} {cell.heading}"
        context = f"{context} {table.title} {body}"
    return describe_missing_terms(ask, required - set(find_terms(context, loose=True)))


def check_tagged_fact(filing: Filing, ask: Ask, finding: Finding, concept: str) -> str:
    """Compare `ask` with the name, members and printed context of the XBRL fact that `concept` selected."""
    document = filing.document
    item = shipped_items().of_concept(concept)
    if any(guess.item is item and guess.is_explained for guess in shipped_items().guesses(ask)):
        return ""
    facts = [fact for fact in document.facts if fact.start < finding.place.end and finding.place.start < fact.end]
    names = [concept, *(member for fact in facts for member in fact.dimensions)]
    context = [*map(words_of, names), item.question if item else "", finding.evidence]
    if candidate := cell_at(document, finding.place):
        context += [candidate.row.group, candidate.cell.heading]
    required = required_terms(ask, document)
    missing = required.difference(*(find_terms(text, loose=True) for text in context))
    # A question that shares no term with its concept is only a column name for it.
    is_column_name = missing == required and not find_question_modifiers(ask.question)
    return "" if is_column_name else describe_missing_terms(ask, missing)


def find_requested_terms(filing: Filing, ask: Ask) -> frozenset[str]:
    """Return the terms of `ask` and of the wordings of each line item that it means."""
    wordings = (wording for guess in filing.judge.guesses(ask) if guess.is_explained for wording in guess.item.wordings)
    return frozenset(label_terms(ask.question, loose=True)).union(*map(str.split, wordings))


def describe_missing_terms(ask: Ask, terms: Iterable[str]) -> str:
    words = _quote_words(ask.question, terms)
    return f"the best match does not account for {words} in the question" if words else ""


def describe_added_terms(text: str, terms: Iterable[str]) -> str:
    words = _quote_words(text, terms)
    return f"the best match is qualified by {words}, which the question does not mention" if words else ""


def _find_missing_terms(filing: Filing, ask: Ask, candidate: Candidate) -> frozenset[str]:
    """Return the required terms of `ask` that describe neither the cell nor its whole table."""
    table, row, cell = candidate
    required = required_terms(ask, filing.document)
    remaining = required - mentioned_terms(row.label) - mentioned_terms(row.group) - mentioned_terms(cell.heading)
    if not remaining:
        return remaining
    title = label_terms(table.title)
    # A title lists the parts of its table, so a term that names another row or column does not describe this cell.
    others = {other.label for other in table.rows if not _TOTAL.match(fold(other.label))}
    others |= {other.heading for other in row.cells}
    sibling_terms = {term for text in others if len(terms := naming_terms(text)) <= 2 for term in terms}
    # A modifier in a title may modify anything, unless it is next to another term of the question.
    adjacent = {term for pair in pairwise(title) if required.issuperset(pair) for term in pair}
    detached = find_question_modifiers(ask.question) - adjacent
    is_named_by_title = not naming_terms(row.label)
    in_title = mentioned_terms(table.title) - detached - (set() if is_named_by_title else sibling_terms)
    return remaining - in_title


def _quote_words(text: str, terms: Iterable[str]) -> str:
    """Return the words of `text` that produced `terms`, in quotation marks."""
    words = {term: word for word in re.findall(r"[\w&.'-]+\b", text) for term in label_terms(word)}
    quoted = (f'"{words.get(term, term.replace("_", " "))}"' for term in sorted(terms))
    return ", ".join(dict.fromkeys(quoted))
