"""PDF, with its tables rebuilt from where the glyphs and rules stand."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from filingloop.documents.blocks import Block, Grid, PageBreak, Paragraph, Unread
from filingloop.documents.dates import is_year
from filingloop.documents.formats.pdf_annotations import open_form
from filingloop.documents.formats.pdf_page import Layer, PageContent, read_page_content
from filingloop.documents.layout.aligned import read_layout
from filingloop.documents.layout.lines import Rule, TextLine
from filingloop.documents.layout.ruled import find_table_gutter, join_strokes, take_ruled_tables
from filingloop.documents.layout.words import gather_lines, part_columns
from filingloop.documents.scales import read_scale_note
from filingloop.documents.text import squeeze
from filingloop.schemas.errors import UnreadableFiling

_MARGIN = 0.1  # of the page's height, in which running headers and footers stand
_LOOK_AHEAD = 12  # pages read before the first is written, to learn which lines recur
_PAGE_NUMBER = re.compile(r"\W*(?:page |[a-z]-|第 ?)?#(?: ?(?:[-/]|of) ?#)*(?: ?页)?\W*")
_DOCUMENT_NAME = re.compile(r".*\.(?:pdf|docx?|xls[xm]?|x?html?|txt|rtf|csv|zip|msg|eml|tiff?)", re.IGNORECASE)
# PDFium has no getter for the /OC entry of an XObject. The dictionary of a stream is never compressed.
_OPTIONAL_XOBJECT = re.compile(rb"/OC\s*(?:\d+\s+\d+\s+R|<<)")
_NO_UNICODE_MAP = "a font in the PDF has no valid Unicode map, so its text cannot be decoded; run OCR on it first"
_DYNAMIC_XFA = "the PDF is a dynamic XFA form, whose content is not in its pages; print it to PDF from Adobe Acrobat"


@dataclass
class _Layout:
    """The text of one page that runs in one direction."""

    lines: list[TextLine]
    tables: list[tuple[float, Grid]]
    rules: list[Rule]
    height: float

    def in_margins(self) -> dict[int, str]:
        """The wording of the lines at its head and foot, without the numbers that change from page to page."""
        outer = {*range(min(2, len(self.lines))), *range(max(len(self.lines) - 2, 0), len(self.lines))}
        return {
            index: re.sub(r"\d+", "#", line.text.lower())
            for index in outer
            if not _MARGIN < (line := self.lines[index]).y / self.height < 1 - _MARGIN
            or (index == len(self.lines) - 1 and line.text.isdigit() and not is_year(line.text))
            if sum(phrase.is_figure for phrase in line.phrases) < 2 and "," not in line.text[-4:]
        }


def read_pdf(data: bytes) -> Iterator[Block]:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise UnreadableFiling(f"the PDF is {'password-protected' if locked else 'cut short or damaged'}") from error
    if b"%%EOF" not in data[-4096:] and b"%%EOF" not in data.rstrip(b"\0")[-4096:]:
        raise UnreadableFiling("the PDF is cut short or damaged")
    with pdf, open_form(pdf) as form:
        if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
            raise UnreadableFiling(_DYNAMIC_XFA)
        has_optional_xobjects = _OPTIONAL_XOBJECT.search(data) is not None
        recurring: Counter[str] = Counter()
        written: set[str] = set()
        waiting: list[tuple[PageContent, list[_Layout]]] = []
        for number in range(len(pdf)):
            content = _load_page(pdf, number, form, has_optional_xobjects)
            layouts = [layout for layer in content.layers for layout in _build_layouts(layer)]
            waiting.append((content, layouts))
            recurring.update({wording for layout in layouts for wording in layout.in_margins().values()})
            if len(waiting) > _LOOK_AHEAD:
                yield from _read_page_blocks(*waiting.pop(0), recurring, written)
        for content, layouts in waiting:
            yield from _read_page_blocks(content, layouts, recurring, written)
        yield from _report_attachments(pdf.get_attachment(index).get_name() for index in range(pdf.count_attachments()))


def _load_page(pdf: pdfium.PdfDocument, number: int, form: object, has_optional_xobjects: bool) -> PageContent:
    try:
        with closing(pdf[number]) as page:
            return read_page_content(page, form, has_optional_xobjects)
    except pdfium.PdfiumError:
        return PageContent(is_unreadable=True)


def _build_layouts(layer: Layer) -> Iterator[_Layout]:
    across, down = join_strokes(layer.across), join_strokes(layer.down)
    rules = [Rule(stroke.start, stroke.end, stroke.at) for stroke in across]
    tables, words = take_ruled_tables(layer.words, across, down)
    gutter = find_table_gutter(layer.words, across, down) if tables else None
    if gutter is None:
        yield _Layout(gather_lines(words), tables, rules, layer.height)
        return
    # A title or paragraph that crosses the gutter stays whole, on the left.
    crossing_heights = [
        (line.y - line.size / 2, line.y + line.size / 2)
        for line in gather_lines(words)
        if any(phrase.left < gutter < phrase.right for phrase in line.phrases)
    ]
    right_words = {
        word
        for word in layer.words
        if word.left > gutter and not any(top < word.y < bottom for top, bottom in crossing_heights)
    }
    for is_right in (False, True):
        side_words = [word for word in layer.words if (word in right_words) == is_right]
        side_across = [stroke for stroke in across if (stroke.start > gutter) == is_right]
        side_down = [stroke for stroke in down if (stroke.at > gutter) == is_right]
        tables, side_words = take_ruled_tables(side_words, side_across, side_down)
        yield _Layout(gather_lines(side_words), tables, rules, layer.height)


def _read_page_blocks(
    content: PageContent, layouts: list[_Layout], recurring: Counter[str], written: set[str]
) -> Iterator[Block]:
    for layout in layouts:
        yield from _blocks(layout, recurring, written)
    if content.diagonal_text and content.diagonal_text not in written:  # a watermark is kept once
        written.add(content.diagonal_text)
        yield Paragraph(content.diagonal_text)
    if content.is_garbled:
        yield Unread(_NO_UNICODE_MAP)
    yield from _report_attachments(content.attachment_names)
    yield PageBreak(content.is_unreadable)


def _report_attachments(names: Iterable[str]) -> Iterator[Unread]:
    """The files of a portfolio are attachments of its cover page."""
    if documents := [squeeze(name) for name in names if _DOCUMENT_NAME.fullmatch(name)]:
        listed = ", ".join(documents[:5]) + (f" and {len(documents) - 5} more" if len(documents) > 5 else "")
        yield Unread(f"files attached to the PDF were not read ({listed}); save them as separate filings")


def _blocks(page: _Layout, recurring: Counter[str], written: set[str]) -> Iterator[Block]:
    furniture = set()
    for index, wording in page.in_margins().items():
        if _PAGE_NUMBER.fullmatch(wording) or (wording in written and _is_running(wording, recurring[wording])):
            furniture.add(index)
        written.add(wording)  # a running header is kept once, as it may be all that names the company
    lines = [line for index, line in enumerate(page.lines) if index not in furniture]
    margin = max((line.right for line in lines), default=0)
    for top, grid in [*sorted(page.tables, key=lambda table: table[0]), (float("inf"), None)]:
        above, lines = [line for line in lines if line.y < top], [line for line in lines if line.y >= top]
        columns = list(part_columns(above))
        for column in filter(None, columns):
            yield from read_layout(
                column, page.rules, margin if len(columns) == 1 else max(line.right for line in column)
            )
        if grid:
            yield grid


def _is_running(wording: str, pages: int) -> bool:
    """Scale notes and column headings recur too, and the table under them needs them."""
    needed = read_scale_note(wording).amounts is not None or re.fullmatch(
        r"[#\s,]+|.*(?:ended|as of|statements? of|balance sheet).*", wording
    )
    return pages >= 3 and not needed
