"""What openpyxl's streaming reader omits: hidden rows and columns, formulas, rich text runs and drawings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import BytesIO
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element as Element
from openpyxl.utils.cell import coordinate_to_tuple

from filingloop.documents.blocks import Block, Paragraph, Unread
from filingloop.documents.formats.images import Image, measure_extent
from filingloop.documents.formats.office import (
    EMBEDDED_OBJECT,
    OfficePackage,
    get_local_name,
    get_relationship_id,
)
from filingloop.documents.text import raise_mark, squeeze

_TRUE = ("1", "true")
_LAST_COLUMN = 16_384
_MARGIN_CODE = re.compile(r'&(?:"[^"]*"|K\w{6}|\d+|[A-Z])')  # a font, a colour, a size or a field


class TextRun(NamedTuple):
    text: str
    is_struck: bool | None  # None for a run that has the cell's font


@dataclass(slots=True)
class SheetDetails:
    """Rows and columns are counted from 1, and cells are keyed by row and column."""

    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: set[int] = field(default_factory=set)
    uncalculated_cells: set[tuple[int, int]] = field(default_factory=set)
    rich_text: dict[tuple[int, int], list[TextRun]] = field(default_factory=dict)
    has_indirect_fills: bool = False  # table styles and conditional formats fill cells whose own style has no fill
    margin_texts: list[str] = field(default_factory=list)  # the sections of the printed header and footer
    drawn_blocks: list[Block | Image] = field(default_factory=list)


class WorkbookXml:
    def __init__(self, package: OfficePackage, main_part: str) -> None:
        self._package = package
        root, relationships = package.parse_part(main_part), package.read_relationships(main_part)
        self._part_names = {
            sheet.get("name"): relationships[get_relationship_id(sheet)].part_name
            for sheet in root.iterfind("{*}sheets/{*}sheet")
            if get_relationship_id(sheet) in relationships
        }
        # A writer that cannot calculate stores 0, and asks for a calculation on load. Excel clears that request.
        self._has_placeholders = any(
            settings.get("fullCalcOnLoad") in _TRUE
            or (settings.get("calcMode") == "manual" and not package.find_related_parts(main_part, "calcChain"))
            for settings in root.iterfind("{*}calcPr")
        )
        self._shared_runs = {
            str(index): runs
            for part_name in package.find_related_parts(main_part, "sharedStrings")
            for index, string in enumerate(self._stream_elements(part_name, "si"))
            if (runs := _read_runs(string))
        }

    def read_details(self, sheet_name: str) -> SheetDetails:
        part_name, details, row_number = self._part_names[sheet_name], SheetDetails(), 0
        names = "col", "row", "tablePart", "cfRule", "oleObject", "oddHeader", "oddFooter"
        for element in self._stream_elements(part_name, *names):
            match get_local_name(element):
                case "col" if _is_hidden(element, "width"):
                    first, last = int(element.get("min", "1")), int(element.get("max", "1"))
                    details.hidden_columns.update(range(first, min(last, _LAST_COLUMN) + 1))
                case "row":
                    row_number = int(float(element.get("r", row_number + 1)))
                    if _is_hidden(element, "ht"):
                        details.hidden_rows.add(row_number)
                    else:
                        self._read_cells(element, row_number, details)
                case "tablePart" | "cfRule":
                    details.has_indirect_fills = True
                case "oleObject":
                    details.drawn_blocks.append(Unread(EMBEDDED_OBJECT))
                case "oddHeader" | "oddFooter":
                    sections = re.split(r"&[LCR]|\n", element.text or "")
                    details.margin_texts += [squeeze(_MARGIN_CODE.sub("", section)) for section in sections]
        if self._package.find_related_parts(part_name, "comments"):
            # A comment may be a reviewer's remark or a superseded figure, so it is not a source of answers.
            details.drawn_blocks.append(Unread("cell comments were not read"))
        for drawing_name in self._package.find_related_parts(part_name, "drawing"):
            details.drawn_blocks += _read_drawing(self._package.parse_part(drawing_name))
        return details

    def _read_cells(self, row: Element, row_number: int, details: SheetDetails) -> None:
        column = 0
        for cell in row.iterchildren("{*}c"):
            column = coordinate_to_tuple(reference)[1] if (reference := cell.get("r")) else column + 1
            children = {get_local_name(child): child for child in cell}
            value = (children["v"].text or "") if "v" in children else None
            if "f" in children:
                is_missing = not value and not (value == "" and cell.get("t") == "str")
                if is_missing or (self._has_placeholders and value in ("0", "0.0")):
                    details.uncalculated_cells.add((row_number, column))
            elif cell.get("t") == "s" and value in self._shared_runs:
                details.rich_text[row_number, column] = self._shared_runs[value]
            elif "is" in children and (runs := _read_runs(children["is"])):
                details.rich_text[row_number, column] = runs

    def _stream_elements(self, part_name: str, *names: str) -> Iterator[Element]:
        source, tags = BytesIO(self._package.read_part(part_name)), [f"{{*}}{name}" for name in names]
        for _, element in etree.iterparse(source, tag=tags, resolve_entities=False):
            yield element
            element.clear()


def _is_hidden(element: Element, size_attribute: str) -> bool:
    return element.get("hidden") in _TRUE or float(element.get(size_attribute) or 1) == 0


def _read_runs(string: Element) -> list[TextRun]:
    runs = []
    for run in string.iterchildren("{*}r"):
        is_struck = any(strike.get("val", "1") in _TRUE for strike in run.iterfind("{*}rPr/{*}strike"))
        text = run.findtext("{*}t", "")
        if run.find("{*}rPr/{*}vertAlign[@val='superscript']") is not None:
            text = raise_mark(text)
        runs.append(TextRun(text, None if run.find("{*}rPr") is None else is_struck))
    return runs


def _read_drawing(drawing: Element) -> Iterator[Block | Image]:
    etree.strip_elements(drawing, "{*}Fallback")
    for shape in drawing.iter("{*}sp", "{*}pic"):
        if any(properties.get("hidden") in _TRUE for properties in shape.iter("{*}cNvPr")):
            continue
        if get_local_name(shape) == "pic":
            yield _measure_picture(shape)
        for paragraph in shape.iter("{*}p"):
            runs = [run for run in paragraph.iter("{*}r", "{*}br") if not _is_struck(run)]
            if text := squeeze("".join(run.findtext("{*}t", " ") for run in runs)):
                yield Paragraph(text)


def _is_struck(run: Element) -> bool:
    return any(properties.get("strike", "noStrike") != "noStrike" for properties in run.iterchildren("{*}rPr"))


def _measure_picture(picture: Element) -> Image:
    extents = picture.xpath("(*/*/*|../*)[local-name() = 'ext' and @cx > 0]")
    return measure_extent(extents[0]) if extents else Image()
