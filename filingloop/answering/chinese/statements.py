"""What is particular to the tables of Chinese filings."""

import re
from collections.abc import Container, Sequence

from filingloop.answering.ask import Ask
from filingloop.answering.line_items import Guess, LineItem
from filingloop.documents.tables.periods import is_balance
from filingloop.documents.text import fold, has_chinese
from filingloop.schemas.document import Document, Row, Table

_PARENTS_NOTES = re.compile("母公司(?:财务|会计)?报表.*(?:注释|附注)")
_CHANGE_COLUMN = re.compile("增减|变动[比幅率额]|增[长幅速]|[同环]比|比上[年期]")
_FIRM = re.compile("有限(?:责任)?公司")


def prescribed_line(ask: Ask, name: str, rows: Sequence[Row]) -> Guess:
    """China prescribes the names in its statements, so each line there is as sure as a usual English line item."""
    on_a_day = is_balance(ask.subject)
    if on_a_day is None:
        on_a_day = not any(cell.period and cell.period.start for cell in rows[0].cells)
    return Guess(LineItem((), ask.subject, on_a_day, (name,), "", {name: 1.0}, ()), 1, True)


def is_of_another(document: Document, table: Table, unconsolidated: Container[str]) -> bool:
    """Whether its figures are the parent's alone, or those of a firm that its title names."""
    others = fold(table.title).replace(fold(document.profile.company) or "\0", "")
    is_in_parents_notes = any(_PARENTS_NOTES.search(fold(each)) for each in document.section_at(table.start))
    return table.title in unconsolidated or is_in_parents_notes or bool(_FIRM.search(others) and "事务所" not in others)


def is_change_column(heading: str) -> bool:
    return has_chinese(heading) and bool(_CHANGE_COLUMN.search(fold(heading)))
