"""How often the table reader, which sees only the page, agrees with the filer's XBRL tags."""

from bisect import bisect_right
from collections import Counter

from benchmarks.shared import report, share, tagged_filings
from benchmarks.tag_questions import HELD_OUT
from filingloop.documents.parse import parse_filing
from filingloop.schemas.document import Document

AGREEMENTS = ("value", "period")


def agreement(document: Document) -> Counter[str]:
    """Over every numeric tag that stands in a table. One that was not read as a cell is a miss."""
    cells = [cell for table in document.tables for row in table.rows for cell in row.cells]
    labels = [(row.start, row.start + len(row.label)) for table in document.tables for row in table.rows]
    count: Counter[str] = Counter()
    for fact in document.facts:
        in_table = any(table.start <= fact.start < table.end for table in document.tables)
        if fact.value is None or not in_table or any(start <= fact.start < end for start, end in labels):
            continue  # a figure within a label, such as a par value, is prose
        cell = cells[bisect_right(cells, fact.start, key=lambda cell: cell.start) - 1]
        is_cell = cell.start <= fact.start and fact.end <= cell.end
        # A tag's sign follows its concept and not the page, so only the size is compared.
        count.update(
            figures=1,
            value=is_cell and abs(cell.value) == abs(fact.value),
            period=is_cell and cell.period == fact.period,
        )
    return count


def main() -> None:
    counts = {path.name: agreement(parse_filing(path.read_bytes())) for path in tagged_filings()}
    held_out = sum((count for name, count in counts.items() if name.startswith(HELD_OUT)), Counter())
    for name, count in (counts | {"held out": held_out, "all": sum(counts.values(), Counter())}).items():
        report(name, figures=count["figures"], **{what: share(count[what], count["figures"]) for what in AGREEMENTS})


if __name__ == "__main__":
    main()
