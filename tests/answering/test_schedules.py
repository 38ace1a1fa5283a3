from decimal import Decimal

import pytest

from filingloop.schemas.answer import Status
from tests.answering.filings import FILLER
from tests.helpers import ANNUAL, html, table

DEBT = "<h3>Note 7. Debt</h3><p>Annual maturities of long-term debt are as follows (in millions):</p>" + table(
    "Year|Amount", "2025|$120", "2026|340", "2027|95", "2028|410", "2029|60", "Thereafter|1,450", "Total|$2,475"
)
LEASES = "<h3>Note 8. Leases</h3><p>Maturities of lease liabilities are as follows (in millions):</p>" + table(
    "|Operating Leases|Finance Leases",
    "Fiscal 2025|$71|$9",
    "Fiscal 2026|66|8",
    "Fiscal 2027|58|7",
    "Thereafter|240|15",
)
FILING = html(ANNUAL, FILLER, DEBT, LEASES)


@pytest.mark.parametrize(
    ("question", "expected", "period"),
    [
        ("How much debt matures in 2026?", "340000000", "2026-01-01/2026-12-31"),
        ("How much long-term debt matures in the next fiscal year?", "120000000", "2025-01-01/2025-12-31"),
        ("How much debt is due in year three?", "95000000", "2027-01-01/2027-12-31"),
        ("How much long-term debt matures after five years?", "1450000000", ""),
        ("How much debt matures after 2029?", "1450000000", ""),
        ("What finance lease payments are due in 2026?", "8000000", "2026-01-01/2026-12-31"),
    ],
)
def test_schedule_row_is_answered(ask, question, expected, period):
    answer = ask(FILING, question)
    assert (answer.status, answer.value, answer.period) == (Status.ANSWERED, Decimal(expected), period)


@pytest.mark.parametrize(
    "question",
    [
        "How much debt matures after 2027?",
        "How much debt matures by the end of 2027?",
        "How much secured debt matures in 2026?",
        "What lease payments are due in 2026?",
        "What operating lease payments are due after five years?",
    ],
)
def test_question_that_no_single_row_answers_is_uncertain(ask, question):
    assert ask(FILING, question).status is Status.UNCERTAIN


def test_conflicting_schedules_are_uncertain(ask):
    filing = html(ANNUAL, FILLER, DEBT, DEBT.replace("340", "275"))
    assert ask(filing, "How much debt matures in 2026?").status is Status.UNCERTAIN
