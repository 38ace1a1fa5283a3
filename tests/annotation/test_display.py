"""What a reviewer sees, and the way back from it to the filing."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop.annotation.aligned import PAGE_WIDTH
from filingloop.annotation.display import Display, lay_out
from filingloop.annotation.pages.card import marks
from filingloop.schemas.document import Range
from filingloop.schemas.label import InvalidLabel
from tests.helpers import ANNUAL, html, table


def shown(*rows):
    document = html(ANNUAL, "<p>Results (in millions)</p>", table(*rows))
    return document, lay_out(document, [document.tables[0].rows[0]], in_context=True)[0]


def test_a_figure_stands_under_its_own_heading_in_a_row_with_gaps():
    _, display = shown("|2024|Change|2023", "Net sales|$1,200|9%|$1,100", "Margin|31%||30%")
    assert display.text.splitlines()[2:] == [
        "             2024  Change    2023",
        "Net sales  $1,200      9%  $1,100",
        "Margin        31%             30%",
    ]


@given(
    labels=st.lists(st.text("abc 营业收入", min_size=1, max_size=90).filter(str.strip), min_size=2, max_size=5),
    figures=st.lists(st.integers(1_000, 10**12), min_size=2, max_size=12),
)
def test_any_table_fits_the_page_and_each_figure_leads_back_to_its_cell(labels, figures):
    headings = "|".join(["", *(str(2024 - number) for number in range(len(figures)))])
    document, display = shown(headings, *("|".join([label, *(f"{each:,}" for each in figures)]) for label in labels))
    assert max(map(len, display.text.splitlines())) <= PAGE_WIDTH
    for cell in (cell for row in document.tables[0].rows for cell in row.cells):
        place = display.shown_at(cell)
        assert display.text[place.start : place.end] == document.slice(cell)
        number, mark = display.mark(place.start - 1, place.end)  # a drag that takes in a space
        assert display.passages[number].start + mark.start == cell.start
        assert display.passages[number].text[mark.start : mark.end] == document.slice(cell)


def test_a_span_may_not_run_from_one_passage_into_the_next():
    document = html(*(f"<p>Paragraph {number} {'goes on. ' * 60}</p>" for number in range(9)))
    display, _ = lay_out(document, [Range(0, 11), document.paragraphs[-1]], in_context=True)
    with pytest.raises(InvalidLabel, match="one passage into another"):
        display.mark(display.text.index("Paragraph 0"), len(display.text))


def test_line_breaks_in_a_span_are_checked_as_the_browser_spells_them():
    text = "🏭 年报\r\nsecond line"
    span = {"type": "labels", "value": {"start": 2, "end": 12, "text": "年报\\n\\nsecond"}}
    ((_, mark),) = marks(Display.of_text(text), [span])
    assert text[mark.start : mark.end] == "年报\r\nsecond"
