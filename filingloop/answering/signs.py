"""The sign of a figure as the question means it, which is not always the sign that is printed."""

import re
from decimal import Decimal

from filingloop.answering.ask import Ask
from filingloop.answering.evidence import Candidate, is_statement
from filingloop.answering.line_items import shipped_items
from filingloop.answering.naming import names_owners, without_asides
from filingloop.documents.numbers import last_place
from filingloop.documents.text import fold, has_chinese
from filingloop.retrieval.terms import by_glossary

_OUTGOING = re.compile(
    r"\b(?:expenses?|costs?|expenditures?|spending|purchases?|repurchase[sd]?|payments?|paid|dividends|provision"
    r"|tax(?:es|ation)|additions|repayments?|acquisitions?|acquired|depreciation|amortization|allowances?|research"
    r"|selling|administrative|marketing)\b"
)
_EITHER_WAY = re.compile(
    r"\b(?:income(?! tax)|benefit|gains?|proceeds|recover\w*|net cash|earnings|profit|loss|deferred|changes?|increase"
    r"|decrease|accrued|prepaid|payable)\b|^other\b"
)
_DEDUCTED = re.compile(  # balances that are printed in brackets only because they are taken from another
    r"^(?:less\W* )?(?:the )?(?:(?:current|short-term) (?:portion|maturities)|(?:common |ordinary )?(?:stock "
    r"|shares )?(?:held )?(?:in )?treasury)"
)
_SIZES = re.compile(  # of concepts' names
    r"Payments(?!ToAcquireBusinesses)|Repayments|InterestExpense|OperatingLeasePayments|StockRepurchased|Allowance"
    r"|AccumulatedDepreciation|\w+(?:AccumulatedAmortization|ValuationAllowance|TaxBenefitFromCompensation)"
)
_CHINESE_COST = re.compile("(?:成本|费用|开支|支出|管理费|税金及附加|所得税|税项)(?:合计|总额)?$")
_LOSS_AS_NEGATIVE = re.compile(r"损失 ?\(损失以")  # the notes give the same loss as positive
_NEGATIVE = re.compile(r"\b(?:negative|minus)\s*$|(?:亏损额?[为达了]?|为负|净流出)(?:人民币)? ?$")
_EXPENSE = r"(?:expenses?|provision|costs?|charges?)"
_ASKS_EXPENSE = re.compile(rf"\b(?:{_EXPENSE}|tax(?:es|ation)?)\b")
_EXPENSE_IN_BRACKETS = re.compile(rf"^(?!.*\bbefore\b).*\({_EXPENSE}(?: for)?\)")
_CASH = re.compile(r"(?:less\W* )?cash(?: and cash equivalents| at bank)")
_CREDIT = r"(?:benefits?|credits?|recovery|recoveries)"
_TAX_CREDIT = re.compile(rf"\b{_CREDIT}\b|\btax income\b|[(/]income\b")
_TAX_LINE = re.compile(
    rf"(?=.*\btax)(?:\W|\b(?:total|income|tax(?:es|ation)?|for|from|on|of|{_EXPENSE}|{_CREDIT})\b|\(note \d+\))+"
)
_INCOME_IN_BRACKETS = re.compile(r"^(?:net |operating )?loss ?/?\((?:income|earnings|profit)\)")
_TAX_BENEFIT = re.compile(r"\btax benefit\b|\bbenefit (?:from|for) income taxes\b")
_SHORTFALL = r"(?:net|operating|comprehensive) loss|loss (?:from operations|per|before|for the)|accumulated deficit"
_SHORTFALL = rf"\b(?:{_SHORTFALL}|cash (?:flows? )?used (?:in|for|by)|activities used)\b"
_SURPLUS = r"\b(?:income(?! tax)|earnings|profit|provided|generated)\b"


def signed(ask: Ask, candidate: Candidate) -> Decimal | None:
    """None where a negative expense could be either a deduction or a credit."""
    table, row, cell = candidate
    label, opposite = fold(row.label), -cell.value or cell.value
    if has_chinese(label):
        return _signed_in_chinese(label, candidate)
    if _DEDUCTED.search(label) and cell.period and not cell.period.start:
        return abs(cell.value)
    if (
        cell.value < 0
        and _CASH.match(label)
        and cell.period
        and not cell.period.start
        and not is_statement(table.title)
    ):
        return None  # deducted from borrowings, or net of overdrafts
    if _TAX_LINE.fullmatch(label) and _TAX_CREDIT.search(f"{label} {ask.subject}"):
        expense = _read_tax_expense(label, candidate)
        asks_credit = _TAX_CREDIT.search(ask.subject) and not re.match(rf"[^(/]*\b{_EXPENSE}", ask.subject)
        return -expense or expense if expense is not None and asks_credit else expense
    if _asks_size(ask) and not re.search(r"\b(?:proceeds|income|net (?:\w+ )?\()|/", label):
        return abs(cell.value)
    is_payment = re.search(r"\b(?:dividends?|distributions?|payments?|purchases?)\b", label)
    if re.search("controlling|minority", label) and not re.search("before|including", label) and not is_payment:
        above = table.rows[table.rows.index(row) - 1].label  # after the owners' share, it is added and not taken away
        is_taken = cell.period and cell.period.start and not names_owners(above) and _is_deduction(candidate)
        return opposite if is_taken else cell.value
    if _EXPENSE_IN_BRACKETS.search(label):
        # "Benefit (provision) for income taxes" prints the expense as negative.
        return opposite if _asks_expense(ask) and not _EXPENSE_IN_BRACKETS.search(ask.subject) else cell.value
    if _INCOME_IN_BRACKETS.search(label):
        return opposite
    printed = [other.value for other in row.cells if other.unit == cell.unit]
    if _is_only_tax_benefit(ask, label) and (min(printed) >= 0 or max(printed) <= 0):
        return -abs(cell.value) or cell.value
    if _OUTGOING.search(without_asides(label)) and not _EITHER_WAY.search(re.sub(r",? net of .*", "", label)):
        is_deduction = _is_deduction(candidate)
        if is_deduction is None and min(printed) < 0 < max(printed):
            return None
        return opposite if is_deduction or (is_deduction is None and max(printed) <= 0) else cell.value
    name = f"{fold(row.group)} {label}" if re.match("basic|diluted", label) else label
    return opposite if min(printed) >= 0 and _is_only_shortfall(name) else cell.value


def _read_tax_expense(label: str, candidate: Candidate) -> Decimal | None:
    """The income tax line as an expense. The statement's arithmetic outranks the label, whose brackets vary."""
    _, row, cell = candidate
    opposite = -cell.value or cell.value
    is_deduction = _is_deduction(candidate)
    if is_deduction is not None:
        return opposite if is_deduction else cell.value
    expense, credit = re.search(rf"\b{_EXPENSE}\b", label), _TAX_CREDIT.search(label)
    if expense and credit:
        # The word in brackets names the negative figures. Without brackets, the first word names the positive ones.
        if re.search(rf"\({_EXPENSE}", label):
            return opposite
        return cell.value if "(" in label or expense.start() < credit.start() else opposite
    values = [other.value for other in row.cells if other.unit == cell.unit]
    if min(values) < 0 < max(values):
        return None
    return -abs(cell.value) or cell.value if credit else abs(cell.value)


def _signed_in_chinese(label: str, candidate: Candidate) -> Decimal:
    """Most statements print a cost as positive, so that a negative one is a credit. Some bracket every cost."""
    table, row, cell = candidate
    costs = [each.cells[0].value for each in table.rows if _CHINESE_COST.search(fold(each.label))]
    are_deductions = len(costs) > 1 and 2 * sum(value < 0 for value in costs) > len(costs)
    if (are_deductions and _CHINESE_COST.search(label)) or _LOSS_AS_NEGATIVE.search(label):
        return -cell.value or cell.value
    is_loss = re.fullmatch(r"\w*亏损", label) and min(each.value for each in row.cells) >= 0
    return -cell.value or cell.value if is_loss else cell.value


def signed_in_prose(ask: Ask, value: Decimal, lead_in: str) -> Decimal | None:
    """`lead_in` is the sentence up to the figure. None where it speaks of both a loss and a profit."""
    words = fold(lead_in)
    if value <= 0:
        return value
    if _NEGATIVE.search(words) or _is_only_shortfall(words) or _is_only_tax_benefit(ask, words):
        return -value
    return None if re.search(_SHORTFALL, words) else value


@by_glossary
def _asks_size(ask: Ask) -> bool:
    """For a usual item that is never negative, however it is printed."""
    meant = [each.item for each in shipped_items().guesses(ask) if each.is_explained]
    return bool(meant) and all(_SIZES.match(each.concepts[0]) for each in meant)


def _asks_expense(ask: Ask) -> bool:
    return bool(_ASKS_EXPENSE.search(ask.subject)) and not re.search(r"\bincome(?:/| or | and )expense", ask.subject)


def _is_only_shortfall(name: str) -> bool:
    return bool(re.search(_SHORTFALL, name)) and not re.search(rf"{_SURPLUS}|carry-?forward", name)


def _is_only_tax_benefit(ask: Ask, name: str) -> bool:
    is_benefit = _TAX_BENEFIT.search(name) and not re.search(rf"\b(?:{_EXPENSE}|before)\b", name)
    return bool(is_benefit) and "tax_expense" in ask.terms and "benefit" not in ask.subject


def _is_deduction(candidate: Candidate) -> bool | None:
    """Whether the row is added to the one above to give the one below, or taken from it, if it is either."""
    table, row, cell = candidate
    index = table.rows.index(row)
    same_column = (
        [other.value for other in each.cells if (other.heading, other.period) == (cell.heading, cell.period)]
        for each in table.rows[max(index - 1, 0) : index + 2 : 2]
    )
    values = [found[0] for found in same_column if found]
    if not index or len(values) < 2 or not cell.value or not re.search("(?i)tax|controlling|minority", row.label):
        return None
    # Rounded figures may miss their total by one unit of the last digit.
    tolerance = min(map(last_place, (*values, cell.value)))
    matches = [sign > 0 for sign in (1, -1) if abs(values[0] + sign * cell.value - values[1]) <= tolerance]
    return matches[0] if len(matches) == 1 else None
