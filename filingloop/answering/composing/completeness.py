"""Whether a row that was found for an operand is all of that item in its filing."""

import re

from filingloop.answering.composing.definitions import usual_formulas
from filingloop.answering.composing.grammar import Line, lists_items
from filingloop.answering.evidence import is_statement
from filingloop.answering.findings import Finding
from filingloop.answering.naming import mentioned_terms, naming_terms, without_asides
from filingloop.answering.places import cell_at
from filingloop.documents.numbers import PERCENT
from filingloop.documents.text import fold, has_chinese
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.document import Document, Row

_FULL_SET = 3  # statements: income, balance sheet and cash flows
_PARTIAL_COST = 'the filing prints no total cost of revenue, and "{}" may be only a part of it; name the rows to use'
_PARTIAL_CAPEX = 'the filing has several rows of capital expenditure, and "{}" is only one; name the rows to use'
_NETTED_INTEREST = '"{}" is net of interest income, so it is only a part of interest expense; name the row to use'
_AMOUNT_FOR_RATIO = "it asks for a ratio, and only an amount was found; say in the question which rows to divide"
_ONE_OF_SEVERAL = 'it lists several items, and "{}" is not all of them; join them with "plus", or ask for each'
_GROSS_DEBT = "the figure that was found is debt before cash is deducted"
_OUTSIDE_STATEMENTS = 'the usual formula needs {}, and "{}" is in no consolidated statement; name the rows to use'

_TOTAL_COST = re.compile(r"total cost of (?:net )?(?:revenues?|sales|goods|products|services)")
_GENERAL_COST = re.compile(r"costs? of (?:net )?(?:revenues?|sales)\W*(?:\w\W*)*$")  # with no more than footnote marks
_OWN_COST = re.compile(r"(?:costs? of (?:net )?(?:revenues?|sales|goods|products?|merchandise|services)|merchandise)")
_OTHER_DIRECT_COST = re.compile(
    r"\bcosts? of\b|\b(?:medical|patient|benefits and|claims|losses and|policy|fuel|purchased|reimburs\w+|occupancy"
    r"|production|direct|(?:store|restaurant|hotel|facility) operating|operati\w+ and maintenance|financial (?:products"
    r"|services))\b"
)
_NET_OF_INCOME = re.compile(r"\bnet\b(?! of (?:\w+ )?capitali)|\bincome\b")
_PARENT_ONLY = re.compile(r"\bparent (?:company|only)\b|\binformation of registrant\b")
_LEAVES_OUT = re.compile(r"\bexclu(?:ding|sive|des)\b")
_SALES = re.compile(r"(?:net )?(?:(?:product|service)s?(?: (?:sales|revenues?))?|sales)\W*$")
_ASSET_PURCHASE = re.compile(
    r"capital expenditures?|(?:purchases?|additions?|payments?|acquisitions?|expenditures|investments?|cost)\b.*"
    r"\b(?:property|plant|equipment|aircraft|real estate)|(?:property|equipment|plant) (?:additions|purchases)"
)
_NOT_A_PAYMENT = re.compile(
    r"proceeds|\bsales?\b|dispos|accrued|payable|unpaid|non-?cash|not yet paid|liabilit|financ|\bbusiness"
)


def check_operand(document: Document, line: Line, finding: Finding) -> str:
    """Returns why `finding` may not be the whole of the item that `line` names, or "" if nothing suggests that."""
    terms = set(label_terms(line.subject)) - {"total"}
    candidate = cell_at(document, finding.place)
    label = candidate.row.label if candidate else finding.text
    if has_chinese(finding.evidence):
        return ""  # the regulator prescribes one row for each of these items
    formula = usual_formulas().get(line.subject.removesuffix(" ratio")) or usual_formulas().get(line.subject)
    if formula and re.search("/|percentage", formula.words) and finding.unit not in ("", PERCENT):
        return _AMOUNT_FOR_RATIO
    if candidate and lists_items(line.subject):
        printed_terms = mentioned_terms(f"{candidate.row.group} {label}")
        if not naming_terms(line.subject) <= printed_terms:
            return _ONE_OF_SEVERAL.format(label)
    if terms == {"net", "debt"}:
        return "" if "net debt" in fold(finding.evidence) else _GROSS_DEBT
    if terms == {"interest_expense"}:  # many filings give it only in a note
        is_netted = line.is_implied and _NET_OF_INCOME.search(fold(finding.evidence))
        return _NETTED_INTEREST.format(label) if is_netted else ""
    is_parent_only = candidate and _PARENT_ONLY.search(fold(candidate.table.title))
    if line.is_implied and (is_parent_only or not _is_in_statement(document, finding)):
        return _OUTSIDE_STATEMENTS.format(line.subject, label)
    if candidate and terms == {"cost_of_revenue"} and not _is_whole_cost(candidate.table.rows, candidate.row):
        return _PARTIAL_COST.format(label)
    is_capex = terms == set(label_terms("capital expenditures"))
    if candidate and is_capex and not _is_whole_capex(candidate.table.rows, candidate.row):
        return _PARTIAL_CAPEX.format(label)
    return ""


def _is_in_statement(document: Document, finding: Finding) -> bool:
    """Whether a primary statement has the value of `finding`. An excerpt with no statements passes."""
    statements = [table for table in document.tables if is_statement(table.title)]
    if len(statements) < _FULL_SET:
        return True
    size = abs(finding.value or 0)
    return any(abs(cell.value) == size for table in statements for row in table.rows for cell in row.cells)


def _is_whole_cost(rows: tuple[Row, ...], row: Row) -> bool:
    """Whether `row` holds the cost of all the revenue in the statement `rows`."""
    index, label = rows.index(row), fold(row.label)
    following = rows[index + 1 : index + 2]
    if any("gross_profit" in label_terms(other.label) for other in following) and _is_only_cost(rows[:index], row):
        return True
    if _LEAVES_OUT.search(label):
        return False
    if _TOTAL_COST.match(label) or (label in ("", "total") and _OWN_COST.match(fold(row.group))):
        return True
    others = [other for other in _get_operating_rows(rows) if other is not row]
    if not _OWN_COST.match(label) or any(map(_is_direct_cost, others)):
        return False
    # The rows before a revenue total are its parts. A retailer's cost of sales does not cover its membership fees.
    revenue_parts = [fold(other.label) for other in rows[: max(index - 1, 0)]]
    return not revenue_parts or (bool(_GENERAL_COST.match(label)) and all(map(_SALES.match, revenue_parts)))


def _is_only_cost(rows_above: tuple[Row, ...], row: Row) -> bool:
    is_total = not row.label or fold(row.label).startswith("total")
    return is_total or not any(map(_is_direct_cost, rows_above))


def _is_direct_cost(row: Row) -> bool:
    return bool(_OTHER_DIRECT_COST.search(without_asides(row.label)))


def _get_operating_rows(rows: tuple[Row, ...]) -> tuple[Row, ...]:
    """Returns the rows above the first profit line."""
    profits = {"operating_income", "pretax_income", "net_income"}
    end = next((index for index, row in enumerate(rows) if not profits.isdisjoint(label_terms(row.label))), len(rows))
    return rows[:end]


def _is_whole_capex(rows: tuple[Row, ...], row: Row) -> bool:
    if not row.label or fold(row.label).startswith("total"):
        return True
    labels = [fold(other.label) for other in rows if other is not row and other.group == row.group]
    if fold(row.label) == "capital expenditures":  # the filer's own total, unless it has several of that name
        return not any("capital expenditures" in label for label in labels if not _NOT_A_PAYMENT.search(label))
    return not any(_ASSET_PURCHASE.search(label) and not _NOT_A_PAYMENT.search(label) for label in labels)
