"""Word documents."""

import re
from collections.abc import Iterator
from posixpath import dirname, join

from lxml import etree
from lxml.etree import _Element as Element

from filingloop.documents.blocks import Block, Grid, GridCell, PageBreak, Paragraph, Unread
from filingloop.documents.formats.images import Image, measure_extent, report_images
from filingloop.documents.formats.office import (
    EMBEDDED_OBJECT,
    OfficePackage,
    get_local_name,
    get_relationship_id,
)
from filingloop.documents.formats.word_styles import WordStyles, get_attribute, is_enabled
from filingloop.documents.limits import check_width
from filingloop.documents.text import raise_mark, squeeze

_MARKS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WINGDINGS_BOXES = {"6F": "☐", "A8": "☐", "78": "☒", "FD": "☒", "FE": "☑"}
_NOTE_TYPES = {"footnoteReference": "footnote", "endnoteReference": "endnote"}
_UNREAD_REASONS = {
    "altChunk": "imported content (altChunk) was not read; open and save the document in Word",
    "subDoc": "a linked subdocument was not read",
    "object": EMBEDDED_OBJECT,
    "chart": "a chart was not read",
    "relIds": "a SmartArt diagram was not read",
}
_PAGE_NUMBER = re.compile(r"\W*(?:page\b)?[\W\d]*(?:of[\W\d]*)?", re.IGNORECASE)


def read_word(package: OfficePackage, main_part: str) -> Iterator[Block]:
    return report_images(_WordReader(package, main_part).read_document(), reports_all=True)


class _WordReader:
    def __init__(self, package: OfficePackage, main_part: str) -> None:
        self._package, self._main_part = package, main_part
        self._root = self._parse_part(main_part)
        self._styles = WordStyles(self._parse_related_part("styles"))
        self._notes = {
            (note_type, get_attribute(note, "id")): note
            for note_type in _NOTE_TYPES.values()
            if (root := self._parse_related_part(f"{note_type}s")) is not None
            for note in root.iterchildren(f"{{*}}{note_type}")
        }
        self._note_count = 0
        # The notes, text boxes and images that the current paragraph or table refers to. They are yielded after it.
        self._anchored: list[Block | Image] = []
        # Word notes where it last broke each page. Other writers leave only the breaks that the author forced.
        self._has_rendered_breaks = self._root.find(".//{*}lastRenderedPageBreak") is not None
        self._is_paper_white = next(self._root.iter("{*}background", "{*}anchor", "{*}pict"), None) is None

    def read_document(self) -> Iterator[Block | Image]:
        yield from self._read_margins("header")
        for element in _iterate_blocks(self._root):
            breaks = (
                element.findall(".//{*}lastRenderedPageBreak")
                if self._has_rendered_breaks
                else [mark for mark in element.iter("{*}br") if get_attribute(mark, "type") == "page"]
            )
            # A break at the very start of a paragraph comes before it; any other is put after.
            first = next(element.iter("{*}t", "{*}br", "{*}lastRenderedPageBreak"), None)
            if breaks and first is breaks[0]:
                yield PageBreak()
                breaks.pop(0)
            yield from self._read_block(element)
            if get_local_name(element) == "tbl":
                breaks = list({next(mark.iterancestors("{*}tr")): mark for mark in breaks}.values())
            yield from (PageBreak() for _ in breaks)
        yield from self._read_margins("footer")

    def _parse_part(self, part_name: str) -> Element:
        root = self._package.parse_part(part_name)
        for deleted_row in root.findall(".//{*}tr/{*}trPr/{*}del/../.."):
            deleted_row.clear()
        etree.strip_elements(root, "{*}del", "{*}moveFrom", "{*}Fallback")  # Fallback is a second copy of a text box
        return root

    def _parse_related_part(self, relationship_type: str) -> Element | None:
        default_name = join(dirname(self._main_part), f"{relationship_type}.xml")
        part_names = [*self._package.find_related_parts(self._main_part, relationship_type), default_name]
        return next(map(self._parse_part, filter(self._package.has_part, part_names)), None)

    def _read_margins(self, margin: str) -> Iterator[Block]:
        """Yields the text of the page headers or footers, once each. `margin` is "header" or "footer"."""
        relationships = self._package.read_relationships(self._main_part)
        has_even_pages = (settings := self._parse_related_part("settings")) is not None and is_enabled(
            settings.find("{*}evenAndOddHeaders")
        )
        seen_texts = set()
        for reference in self._root.iterfind(f".//{{*}}sectPr/{{*}}{margin}Reference"):
            has_first_page = is_enabled(reference.find("../{*}titlePg"))
            is_shown = {"first": has_first_page, "even": has_even_pages}.get(get_attribute(reference, "type"), True)
            relationship = relationships.get(get_relationship_id(reference))
            if not is_shown or not relationship:
                continue
            for block in self._read_container(self._parse_part(relationship.part_name)):
                if isinstance(block, Paragraph):
                    if block.text not in seen_texts and not _PAGE_NUMBER.fullmatch(block.text):
                        yield block
                    seen_texts.add(block.text)
                elif isinstance(block, Grid):
                    yield block

    def _read_container(self, container: Element) -> list[Block | Image]:
        return [block for element in _iterate_blocks(container) for block in self._read_block(element)]

    def _read_block(self, element: Element) -> list[Block | Image]:
        outer_anchored, self._anchored = self._anchored, []
        blocks: list[Block | Image] = []
        if get_local_name(element) == "tbl":
            blocks.append(self._read_table(element))
        elif text := squeeze(self._read_paragraph(element)):
            blocks.append(Paragraph(text, _is_heading(element)))
        blocks += self._anchored
        self._anchored = outer_anchored
        return blocks

    def _read_table(self, table: Element) -> Grid:
        rows: list[list[GridCell]] = []
        merging: dict[int, GridCell] = {}
        for row in _iterate_outermost(table, "tr"):
            column = int(get_attribute(row.find("{*}trPr/{*}gridBefore")) or 0)
            rows.append([])
            for cell in _iterate_outermost(row, "tc"):
                span = int(get_attribute(cell.find("{*}tcPr/{*}gridSpan")) or 1)
                merge = cell.find("{*}tcPr/{*}vMerge")
                if merge is not None and get_attribute(merge) != "restart" and column in merging:
                    merging[column].rows += 1
                else:
                    is_deleted = cell.find("{*}tcPr/{*}cellDel") is not None
                    paragraphs = () if is_deleted else _iterate_outermost(cell, "p", "altChunk")
                    merging[column] = GridCell(squeeze("\n".join(map(self._read_paragraph, paragraphs))), column, span)
                    rows[-1].append(merging[column])
                column += span
                check_width(column)
        return Grid(rows)

    def _read_paragraph(self, paragraph: Element) -> str:
        if get_local_name(paragraph) == "altChunk":
            self._anchored.append(Unread(_UNREAD_REASONS["altChunk"]))
        if paragraph.find("{*}subDoc") is not None:
            self._anchored.append(Unread(_UNREAD_REASONS["subDoc"]))
        flags = self._styles.resolve_paragraph_flags(paragraph)
        pieces: list[str] = []
        for run in _iterate_outermost(paragraph, "r"):
            properties = run.find("{*}rPr")
            if self._styles.is_hidden(properties, flags) or self._lacks_contrast(run, paragraph):
                continue
            text = "".join(map(self._read_run_child, run.iterchildren("*")))
            # Only a run that follows other text can be a mark. Converters shift whole cells to align them.
            is_mark = any(pieces) or (properties is not None and properties.find("{*}position") is None)
            pieces.append(raise_mark(text) if is_mark and self._styles.is_raised(properties) else text)
        return "".join(pieces)

    def _lacks_contrast(self, run: Element, paragraph: Element) -> bool:
        """Whether `run` has the colour of its background. False where a style or a shape may set the background."""
        color = get_attribute(run.find("{*}rPr/{*}color")).upper()
        highlight = get_attribute(run.find("{*}rPr/{*}highlight"))
        if highlight not in ("", "none"):
            # The automatic colour turns white on dark shading, but not on a highlight.
            return (highlight, color) in (("black", ""), ("black", "AUTO"), ("black", "000000"), ("white", "FFFFFF"))
        if color in ("", "AUTO"):
            return False
        levels = [(run, "{*}rPr", "{*}rStyle"), (paragraph, "{*}pPr", "{*}pStyle")]
        levels += [(cell, "{*}tcPr", "{*}cnfStyle") for cell in paragraph.iterancestors("{*}tc")][:1]
        levels += [(table, "{*}tblPr", "{*}tblStyle") for table in paragraph.iterancestors("{*}tbl")]
        for element, properties_tag, style_tag in levels:
            shading = element.find(f"{properties_tag}/{{*}}shd")
            if get_attribute(shading) not in ("", "clear", "nil"):
                return False  # a pattern mixes two colours
            if (fill := get_attribute(shading, "fill").upper()) not in ("", "AUTO"):
                return fill == color
            if element.find(f"{properties_tag}/{style_tag}") is not None:
                return False
        is_in_shape = next(paragraph.iterancestors("{*}txbxContent"), None) is not None
        return color == "FFFFFF" and self._is_paper_white and not is_in_shape

    def _read_run_child(self, child: Element) -> str:
        name = get_local_name(child)
        if name == "t":
            return child.text or ""
        if name == "sym" and get_attribute(child, "font") == "Wingdings":
            return _WINGDINGS_BOXES.get(get_attribute(child, "char")[-2:].upper(), "")
        if name == "fldChar" and (check_box := child.find("{*}ffData/{*}checkBox")) is not None:
            state = check_box.find("{*}checked")
            return "☒" if is_enabled(check_box.find("{*}default") if state is None else state) else "☐"
        if name == "ruby":
            return "".join(text.text or "" for text in child.iterfind("{*}rubyBase//{*}t"))
        if name in _NOTE_TYPES:
            return self._read_note(_NOTE_TYPES[name], get_attribute(child, "id"))
        if name in ("drawing", "pict", "object", "AlternateContent"):
            self._read_drawing(child)
        return _MARKS.get(name, "")

    def _read_note(self, note_type: str, note_id: str) -> str:
        """Anchors the note's blocks to the current block, and returns its reference mark."""
        note = self._notes.pop((note_type, note_id), None)
        if note is None:
            return ""
        self._note_count += 1
        mark = raise_mark(str(self._note_count))
        blocks = self._read_container(note)
        if blocks and isinstance(blocks[0], Paragraph):
            blocks[0] = Paragraph(f"{mark} {blocks[0].text}")
        self._anchored += blocks
        return mark

    def _read_drawing(self, drawing: Element) -> None:
        for text_box in _iterate_outermost(drawing, "txbxContent"):
            blocks = self._read_container(text_box)
            self._anchored += blocks
        for element in drawing.iter("{*}object", "{*}chart", "{*}relIds"):
            self._anchored.append(Unread(_UNREAD_REASONS[get_local_name(element)]))
        if next(drawing.iter("{*}pic", "{*}blip", "{*}imagedata"), None) is not None:
            self._anchored.append(_measure_image(drawing))


def _measure_image(drawing: Element) -> Image:
    extent = drawing.find(".//{*}extent")
    if extent is not None:
        return measure_extent(extent)
    shape = drawing.find(".//{*}shape")
    points = dict(re.findall(r"(width|height):(\d+)[.\d]*pt", "" if shape is None else shape.get("style", "")))
    width, height = (int(points[name]) * 4 / 3 if name in points else None for name in ("width", "height"))
    return Image(width, height)


def _iterate_blocks(parent: Element) -> Iterator[Element]:
    for element in _iterate_outermost(parent, "p", "tbl", "altChunk"):
        if get_local_name(element) == "tbl" and element.find(".//{*}tbl") is not None:
            yield from _iterate_blocks(element)  # a table that holds another is only for layout
        else:
            yield element


def _iterate_outermost(parent: Element, *names: str) -> Iterator[Element]:
    """Yields the outermost descendants with these local names. Content controls may wrap any of them."""
    for child in parent.iterchildren("*"):
        yield from [child] if get_local_name(child) in names else _iterate_outermost(child, *names)


def _is_heading(paragraph: Element) -> bool:
    style = get_attribute(paragraph.find("{*}pPr/{*}pStyle")).lower()
    runs = [run for run in _iterate_outermost(paragraph, "r") if run.findtext("{*}t", "").strip()]
    is_bold = all(is_enabled(run.find("{*}rPr/{*}b")) for run in runs)
    return is_bold or style.startswith(("heading", "title")) or paragraph.find("{*}pPr/{*}outlineLvl") is not None
