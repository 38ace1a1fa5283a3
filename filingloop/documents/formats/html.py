"""HTML of any age, and inline XBRL, as a desktop browser displays them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

from filingloop.documents import limits
from filingloop.documents.blocks import Block, Grid, GridCell, PageBreak, Paragraph, Unread
from filingloop.documents.formats.cascade import STYLING_ATTRIBUTES, Cascade, parse_markup
from filingloop.documents.formats.css import Style, TextStyle, inherit_text_style
from filingloop.documents.formats.html_table import HtmlTable
from filingloop.documents.formats.images import Image, report_images
from filingloop.documents.formats.plain import read_plain
from filingloop.documents.formats.positioned import arrange_text_boxes
from filingloop.documents.formats.text_box import Content, Frame, TextBox, has_absolute_position, open_frame
from filingloop.documents.formats.xbrl import ELEMENT_NAMES, InlineXbrl
from filingloop.documents.numbers import is_figure
from filingloop.documents.text import raise_mark, squeeze
from filingloop.schemas.document import Fact
from filingloop.schemas.errors import UnreadableFiling

_STRUCTURE_ROLES = {"table", "tr", "td", "th", "pre"}
_BLOCKS = _STRUCTURE_ROLES | {
    "h", "h1", "h2", "h3", "h4", "h5", "h6", "p", "div", "li", "ul", "ol", "dl", "dt", "dd", "center", "blockquote",
    "hr", "section", "article", "header", "footer", "caption", "address", "body", "text",
}  # fmt: skip
_ROLES_BY_DISPLAY = {"table": "table", "table-row": "tr", "table-cell": "td", "block": "div", "inline": "span"}
_EMBEDDING_TAGS = {"iframe", "frame", "embed", "object"}
_UNSEEN = _EMBEDDING_TAGS | {"title", "script", "style", "template", "noscript", "noframes", "datalist", "rt", "desc"}
_SPECIAL_TAGS = _UNSEEN | {"br", "img", "image", "input"}
_OPTIONAL_TAGS = {"header", "dialog", "option"}  # their attributes decide whether they are displayed
_PAGE_COMMENT = re.compile(r"\s*(?:page ?break|/?page)\s*", re.IGNORECASE)
_MIN_PAGE_HEIGHT = 500  # in pixels
_MIN_SCRIPTED_TEXT_LENGTH = 200  # a page that loads a script and has less text is the shell of an application
_MIN_LOOSE_ROWS = 3
_MIN_LOOSE_ROWS_PER_TABLE = 0.25  # a long report has a few stray figures, such as the labels of its charts


@dataclass(slots=True)
class _Rendering:
    """How an element is displayed. It depends only on the tag, the style and the parent's text style, and is cached."""

    role: str  # the tag, or the tag whose behaviour `display` gives the element
    xbrl_name: str  # the local name, for an element of `ELEMENT_NAMES`
    style: Style
    text_style: TextStyle
    is_block: bool
    is_removed: bool  # it has no box, and neither have its descendants
    has_frame: bool
    is_spaced: bool
    is_plain: bool  # it only sets the text style and, as a block, ends the paragraph


@dataclass(slots=True)
class _Anchor:
    """The displayed text of a fact: a range of `pieces`, which are those of the first paragraph that has any of it."""

    key: str
    pieces: list[str]
    start: int
    end: int | None = None


class _Page:
    """Takes the parser's events and keeps no tree, so that memory follows the text and not the markup."""

    def __init__(self, cascade: Cascade, xbrl: InlineXbrl) -> None:
        self.blocks: list[Content] = []
        self._cascade, self._xbrl = cascade, xbrl
        self._has_style_rules = cascade.has_rules
        self._text_style = TextStyle()
        self._renderings: dict[tuple[str, Style | str, TextStyle], _Rendering] = {}
        self._open: list[tuple[_Rendering, TextStyle]] = []  # each open element, and the text style to go back to
        self._path = [-1]  # the index of each open element among its siblings, and that of the last child
        self._removed: list[str] = []  # the XBRL names of the open elements, from the outermost removed one
        self._outer: list[tuple[list[Content], GridCell | None]] = []  # where blocks went before this cell opened
        self._tables: list[HtmlTable] = []
        self._frame = Frame(self, self._text_style)
        self._outer_frames: list[tuple[Frame, int]] = []  # with the index in `blocks` at which the next one opened
        self._preformatted = False
        self._pieces: list[str] = []
        self._all_bold = True
        self._open_anchors: list[_Anchor] = []
        self._anchors: list[_Anchor] = []  # those of the current paragraph
        self._backdrop: Image | None = None  # the image that faint text would be the transcript of
        self._unread_reasons: list[str] = []
        self._has_script = self._loads_script = self._is_in_script = self._has_scripted_table = False
        self._has_css_layout = cascade.has_missing_sheet  # blocks may stand side by side without a table
        self._removed_length = 0
        self._counts_removed_text = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._removed:
            self._start_removed(tag, attributes)
            return
        parent_style = self._text_style
        # Most filings have only inline styles, whose text is then a cheaper cache key than the cascade's result.
        style_key: Style | str = ""
        if self._has_style_rules:
            self._path[len(self._open) :] = [self._path[len(self._open)] + 1, -1]
            style_key = self._cascade.compute_style(tag, attributes, self._path[:-1])
        elif type(attributes) is dict:  # the parser passes a slow empty mapping for an element without attributes
            is_inline = STYLING_ATTRIBUTES.isdisjoint(attributes)
            style_key = attributes.get("style", "") if is_inline else self._cascade.compute_style(tag, attributes, ())
        rendering = self._renderings.get((tag, style_key, parent_style))
        if rendering is None:
            rendering = self._renderings[tag, style_key, parent_style] = self._render(tag, attributes)
        if rendering.is_removed or (tag in _OPTIONAL_TAGS and _is_removed_by_attribute(tag, attributes)):
            self._counts_removed_text, self._is_in_script = tag not in _UNSEEN, tag == "script"
            self._report_embedded(tag, attributes, rendering)
            self._start_removed(tag, attributes)
            return
        self._open.append((rendering, parent_style))
        self._text_style = rendering.text_style
        if len(self._open) > limits.MARKUP_DEPTH:
            raise UnreadableFiling(f"the markup is nested deeper than the limit of {limits.MARKUP_DEPTH:,}")
        if not rendering.is_plain:
            self._start_element(rendering, attributes)
        elif rendering.is_block:
            if self._pieces:
                self._flush()
            if rendering.role in _STRUCTURE_ROLES:
                self._start_block(rendering.role, attributes)

    def data(self, text: str) -> None:
        style = self._text_style
        if self._removed or not style.is_concealed:
            self._xbrl.add_text(text)
        if self._removed:
            self._removed_length += len(text.strip()) if self._counts_removed_text else 0
            self._has_scripted_table = self._has_scripted_table or (self._is_in_script and _has_table_markup(text))
            return
        if (style.is_hidden or style.is_concealed or style.is_faint) and not self._keeps_invisible_text(text):
            return
        if self._all_bold and not style.is_bold and not style.is_raised and not text.isspace():
            self._all_bold = False
        if self._backdrop and not style.is_faint and not self._frame.is_absolute and not text.isspace():
            self._backdrop = None
        if style.is_raised:
            text = raise_mark(text)
        if self._outer_frames:
            self._frame.add_text(text, style)
        if text != "\n" or self._preformatted:
            self._pieces.append(text)
        elif self._pieces:
            self._pieces.append(" \n")  # not to be taken for a <br>

    def end(self, tag: str) -> None:
        if self._removed:
            if self._removed.pop():
                self._xbrl.end_element()
            return
        rendering, self._text_style = self._open.pop()
        if not rendering.is_plain:
            self._end_element(rendering)
        elif rendering.is_block:
            if self._pieces:
                self._flush()
            if rendering.role in _STRUCTURE_ROLES:
                self._end_block(rendering.role)

    def comment(self, text: str) -> None:
        if _PAGE_COMMENT.fullmatch(text) and not self._outer:
            self._break_page()

    def close(self) -> list[Block]:
        self._flush()
        blocks = list(report_images(arrange_text_boxes(self.blocks)))
        if self._has_script:
            text_length = sum(len(container.text) for container in _iterate_text_containers(blocks))
            is_shell = self._loads_script and text_length < _MIN_SCRIPTED_TEXT_LENGTH
            is_mostly_removed = self._removed_length > max(text_length, _MIN_SCRIPTED_TEXT_LENGTH)
            if is_shell or is_mostly_removed or self._has_scripted_table:
                self._unread_reasons.append("content that only a script displays was not read; print the page to PDF")
        table_count = sum(isinstance(block, Grid) for block in blocks)
        min_loose_rows = max(_MIN_LOOSE_ROWS, _MIN_LOOSE_ROWS_PER_TABLE * table_count)
        if self._has_css_layout and _count_loose_rows(blocks) >= min_loose_rows:
            self._unread_reasons.append("figures that only CSS arranges could not be assigned to rows and columns")
        return [*blocks, *map(Unread, self._unread_reasons)]

    def _render(self, tag: str, attributes: Mapping[str, str]) -> _Rendering:
        style = self._cascade.compute_style(tag, attributes, self._path[:-1])
        prefix, _, local_name = tag.rpartition(":")
        xbrl_name = local_name if local_name in ELEMENT_NAMES else ""
        is_absolute = has_absolute_position(style)
        if is_absolute or "float" in style.properties or style.display.endswith(("flex", "grid", "inline-block")):
            self._has_css_layout = True
        self._has_css_layout = self._has_css_layout or tag == "svg"  # its `text` elements have coordinates
        role = tag
        if tag in ("div", "span") and "float" not in style.properties:
            role = "div" if is_absolute else _ROLES_BY_DISPLAY.get(style.display, tag)
            if style.display == "inline-block" and self._text_style.is_positioned and not is_absolute:
                role = "span"  # a spacer within a line
        is_block = role in _BLOCKS or (is_absolute and tag not in _SPECIAL_TAGS)
        is_removed = style.display == "none" or tag in _UNSEEN or (bool(prefix) and local_name == "header")
        is_container = style.position in ("relative", "absolute") and role not in ("table", "tr")
        has_frame = is_block and (is_absolute or is_container)
        is_spaced = style.is_spaced or self._text_style.is_flex_container
        has_inline_effect = not is_block and (is_spaced or _has_inline_extent(style))
        has_signs = "content-before" in style.properties or "content-after" in style.properties
        is_special = has_frame or tag in _SPECIAL_TAGS or xbrl_name or style.hidden_fact_id or has_signs
        text_style = inherit_text_style(self._text_style, style, is_block, self._cascade.has_missing_sheet)
        is_plain = not (is_special or has_inline_effect or style.break_before or style.break_after)
        return _Rendering(role, xbrl_name, style, text_style, is_block, is_removed, has_frame, is_spaced, is_plain)

    def _start_removed(self, tag: str, attributes: Mapping[str, str]) -> None:
        local_name = tag.rpartition(":")[2]
        self._removed.append(local_name if local_name in ELEMENT_NAMES else "")
        if self._removed[-1]:
            self._xbrl.start_element(local_name, attributes)
            self._counts_removed_text = False

    def _report_embedded(self, tag: str, attributes: Mapping[str, str], rendering: _Rendering) -> None:
        if tag == "script" and "json" not in attributes.get("type", ""):
            self._has_script = True
            self._loads_script = self._loads_script or "src" in attributes
        elif tag in _EMBEDDING_TAGS and rendering.style.display != "none" and not rendering.text_style.is_hidden:
            source = attributes.get("src") or attributes.get("data") or attributes.get("srcdoc") or "about:blank"
            if source != "about:blank" and not _measure_image(attributes, rendering).is_tiny:
                self._unread_reasons.append("content in a frame or an embedded object was not read; give its own file")

    def _start_element(self, rendering: _Rendering, attributes: Mapping[str, str]) -> None:
        style = rendering.style
        if style.break_before:
            self._break_page()
        if rendering.is_block:
            self._flush()
            self._start_block(rendering.role, attributes)
            if rendering.has_frame:
                self._start_frame(rendering)
        elif rendering.role in _SPECIAL_TAGS:
            self._add_replaced_element(rendering, attributes)
        else:
            if rendering.is_spaced:
                self._pieces.append(" ")
            if self._outer_frames:
                self._frame.start_inline(style, rendering.text_style)
        self._add_generated_sign(rendering, "content-before")
        if rendering.xbrl_name:
            self._start_anchor(self._xbrl.start_element(rendering.xbrl_name, attributes))
        elif style.hidden_fact_id:
            self._start_anchor(f"#{style.hidden_fact_id}")

    def _end_element(self, rendering: _Rendering) -> None:
        style = rendering.style
        if rendering.xbrl_name:
            self._xbrl.end_element()
        if rendering.xbrl_name or style.hidden_fact_id:
            anchor = self._open_anchors.pop()
            if anchor.pieces is self._pieces:
                anchor.end = len(self._pieces)
        self._add_generated_sign(rendering, "content-after")
        if rendering.is_block:
            self._flush()
            if rendering.has_frame:
                self._end_frame()
            self._end_block(rendering.role)
        elif self._outer_frames and rendering.role not in _SPECIAL_TAGS:
            self._frame.end_inline(style, rendering.text_style)
        if style.break_after:
            self._break_page()

    def _add_generated_sign(self, rendering: _Rendering, property_name: str) -> None:
        """Before a list item or a paragraph, a generated dash is a bullet."""
        sign, style = rendering.style.properties.get(property_name), rendering.text_style
        if sign and rendering.role not in ("li", "p", "div") and not (style.is_hidden or style.is_concealed):
            self._pieces.append(sign)

    def _start_anchor(self, key: str) -> None:
        self._open_anchors.append(_Anchor(key, self._pieces, len(self._pieces)))
        if key:
            self._anchors.append(self._open_anchors[-1])

    def _start_block(self, role: str, attributes: Mapping[str, str]) -> None:
        if role == "td" or role == "th":
            self._outer.append((self.blocks, self._tables[-1].place(attributes) if self._tables else None))
            self.blocks = []
        elif role == "tr" and self._tables:
            self._tables[-1].add_row()
        elif role == "table":
            self._tables.append(HtmlTable())
        elif role == "pre":
            self._preformatted = True

    def _end_block(self, role: str) -> None:
        if role == "td" or role == "th":
            contents = self.blocks
            self.blocks, cell = self._outer.pop()
            if cell is None:
                self.blocks += contents
            elif contents:
                self._tables[-1].rows[-1].append((cell, contents))
        elif role == "table":
            self.blocks += self._tables.pop().blocks()
        elif role == "pre":
            self._preformatted = False

    def _start_frame(self, rendering: _Rendering) -> None:
        self._outer_frames.append((self._frame, len(self.blocks)))
        self._frame = open_frame(self._frame, rendering.style, rendering.text_style)

    def _end_frame(self) -> None:
        frame = self._frame
        self._frame, first_index = self._outer_frames.pop()
        if not frame.is_absolute and not frame.has_text_boxes:
            return
        self._frame.has_text_boxes = True
        contents = self.blocks[first_index:]
        paragraphs = [block for block in contents if isinstance(block, Paragraph)]
        others = [block for block in contents if not isinstance(block, Paragraph)]
        is_text_only = paragraphs and all(isinstance(block, TextBox | Image) for block in others)
        if is_text_only and not frame.has_flow_children and (text_box := frame.build_text_box(paragraphs)):
            self.blocks[first_index:] = [text_box, *others]
        elif paragraphs:
            self._frame.has_flow_children = True
        if frame.page is not self._frame.page and (frame.height or 0) >= _MIN_PAGE_HEIGHT and len(others) > 1:
            self._break_page()

    def _add_replaced_element(self, rendering: _Rendering, attributes: Mapping[str, str]) -> None:
        if rendering.role == "br":
            if not self._outer and not self._preformatted and (self._all_bold or self._pieces[-1:] == ["\n"]):
                self._flush()
            self._pieces.append("\n")
            if self._outer_frames:
                self._frame.break_line()
            self._xbrl.add_text("\n")
        elif rendering.role in ("img", "image"):
            image = _measure_image(attributes, rendering)
            if not (image.is_decoration or rendering.text_style.is_hidden or rendering.text_style.is_concealed):
                self.blocks.append(image)
                self._backdrop = image
        elif rendering.role == "input":
            input_type = attributes.get("type", "text").lower()
            if input_type in ("checkbox", "radio"):
                self.data(" ☒ " if "checked" in attributes else " ☐ ")
            elif input_type in ("text", "number", "date", "email", "tel", "url"):
                self.data(f" {attributes.get('value', '')} ")

    def _keeps_invisible_text(self, text: str) -> bool:
        """Invisible spaces still separate words, and faint text at an image is what the image shows."""
        style = self._text_style
        if self._backdrop and not (style.is_hidden or style.is_concealed or text.isspace()):
            self._backdrop.has_text_layer = True
            return True
        return text.isspace()

    def _flush(self) -> None:
        if not self._pieces:
            return
        text = "".join(self._pieces)
        if self._preformatted:
            self.blocks += read_plain(text)
        elif text := squeeze(text):
            self.blocks.append(Paragraph(text, self._all_bold, self._locate_facts(text) if self._anchors else ()))
            if self._backdrop and self._frame.is_absolute and len(text) > 20:
                self._backdrop.has_text_layer = True
        self._pieces, self._all_bold = [], True
        self._xbrl.add_text("\n")
        if self._outer_frames:
            self._frame.break_line()
        if self._anchors:
            # A fact around whole paragraphs is displayed from the first of them that has text.
            self._anchors = [anchor for anchor in self._anchors if anchor.end is None]
            for anchor in self._anchors:
                anchor.pieces, anchor.start = self._pieces, 0

    def _locate_facts(self, text: str) -> list[Fact]:
        """Returns a placeholder for each fact in `text`, with the key for `InlineXbrl.resolve_fact` as its concept."""
        anchor = self._anchors[0]
        if len(self._anchors) == len(self._pieces) == anchor.end == 1 and anchor.start == 0:  # most cells
            return [Fact(0, len(text), anchor.key, None, "", None, ())]
        # Squeezing moves everything, but keeps the count of characters other than spaces.
        counts = [0, *accumulate(len(squeeze(piece).replace(" ", "")) for piece in self._pieces)]
        offsets = [offset for offset, character in enumerate(text) if character != " "]
        facts = []
        for anchor in self._anchors:
            first, stop = counts[anchor.start], counts[-1 if anchor.end is None else anchor.end]
            if first < stop:
                facts.append(Fact(offsets[first], offsets[stop - 1] + 1, anchor.key, None, "", None, ()))
                anchor.end = len(self._pieces)
        return facts

    def _break_page(self) -> None:
        self._flush()
        self._backdrop = None
        # One break is often marked twice: after a page and before the next.
        if self.blocks and not isinstance(self.blocks[-1], PageBreak):
            self.blocks.append(PageBreak())


def read_html(markup: str) -> list[Block]:
    return read_html_documents([markup], {})


def read_html_documents(documents: Sequence[str], linked_sheets: Mapping[str, str]) -> list[Block]:
    """Reads `documents` as one report, whose facts may refer to contexts and continuations in any of them."""
    xbrl = InlineXbrl()
    blocks: list[Block] = []
    for markup in documents:
        xbrl.add_namespaces(markup)
        if blocks and not isinstance(blocks[-1], PageBreak):
            blocks.append(PageBreak())
        blocks += parse_markup(markup, _Page(Cascade(markup, linked_sheets), xbrl))
    for container in _iterate_text_containers(blocks):
        if container.facts:
            facts = (xbrl.resolve_fact(fact.concept, fact.start, fact.end) for fact in container.facts)
            container.facts = [fact for fact in facts if fact]
    return [*xbrl.read_metadata(), *blocks]


def _iterate_text_containers(blocks: Iterable[Block]) -> Iterator[Paragraph | GridCell]:
    for block in blocks:
        if isinstance(block, Paragraph):
            yield block
        elif isinstance(block, Grid):
            for row in block.rows:
                yield from row


def _count_loose_rows(blocks: Iterable[Block]) -> int:
    """Counts the runs of paragraphs that are each one figure, which is what a table that was not recognised leaves."""
    row_count = run_length = 0
    for block in blocks:
        is_loose = isinstance(block, Paragraph) and 2 < len(block.text) < 20 and is_figure(block.text)
        run_length = run_length + 1 if is_loose else 0
        if run_length % 2 == 0 and is_loose:
            row_count += 1
    return row_count


def _is_removed_by_attribute(tag: str, attributes: Mapping[str, str]) -> bool:
    if tag == "header":  # `ix:header`, where inline XBRL is the default namespace
        return "inlineXBRL" in attributes.get("xmlns", "")
    return (tag == "dialog" and "open" not in attributes) or (tag == "option" and "selected" not in attributes)


def _has_table_markup(script: str) -> bool:
    return "<td" in script or "<TD" in script


def _has_inline_extent(style: Style) -> bool:
    return bool(style.properties.get("width") or style.properties.get("margin-left"))


def _measure_image(attributes: Mapping[str, str], rendering: _Rendering) -> Image:
    def measure(name: str) -> float | None:
        if length := rendering.style.properties.get(name):
            return None if length.fraction else float(length.resolve())
        digits = re.fullmatch(r"(\d{1,6})[.\d]*(?:px)?", attributes.get(name, "").strip())
        return int(digits[1]) if digits else None

    source = attributes.get("src", "")
    file_name = "" if source.startswith("data:") else source
    alternative_text = attributes.get("alt", "").removeprefix("LOGO")  # one filing agent gives it to every image
    return Image(measure("width"), measure("height"), f"{file_name} {alternative_text}")
