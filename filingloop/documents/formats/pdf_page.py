"""What a viewer shows on one page of a PDF: words, and the straight lines that rule its tables."""

from contextlib import closing
from dataclasses import dataclass, field

import numpy as np
import pypdfium2 as pdfium

from filingloop.documents.formats.pdf_annotations import Annotations, lay_out_text, read_annotations
from filingloop.documents.formats.pdf_calls import Mask, call_each
from filingloop.documents.formats.pdf_encoding import find_garbled
from filingloop.documents.formats.pdf_geometry import (
    Boxes,
    create_boxes,
    get_centres,
    get_sizes,
    is_inside,
    is_inside_any,
    rotate_upright,
)
from filingloop.documents.formats.pdf_glyphs import DIAGONAL, Glyphs, build_words, find_run_starts, read_glyphs
from filingloop.documents.formats.pdf_objects import MAX_RULE_THICKNESS, find_rules, list_objects, read_graphics
from filingloop.documents.formats.pdf_pictures import has_pictured_text
from filingloop.documents.formats.pdf_strikes import find_strike_lines, find_struck
from filingloop.documents.formats.pdf_visibility import VisibilityCheck
from filingloop.documents.layout.ruled import Stroke
from filingloop.documents.layout.words import Word
from filingloop.documents.text import squeeze

_MAX_TEXT_RELOADS = 3
_FAR_TRANSLATION = np.array([1, 0, 0, 1, 100_000, 100_000], np.float32)


@dataclass
class Layer:
    """The words that run in one direction, in the coordinates of a reader who holds them upright."""

    words: list[Word]
    across: list[Stroke]
    down: list[Stroke]
    height: float


@dataclass
class PageContent:
    layers: list[Layer] = field(default_factory=list)
    diagonal_text: str = ""
    is_unreadable: bool = False  # wholly or in part
    is_garbled: bool = False
    attachment_names: list[str] = field(default_factory=list)


def read_page_content(page: pdfium.PdfPage, form: object, has_optional_xobjects: bool) -> PageContent:
    upright_turns = -page.get_rotation() // 90 % 4
    page.set_rotation(0)
    annotations = read_annotations(page, form)
    objects = list_objects(page)
    graphics = read_graphics(objects)
    rules = find_rules(objects, graphics)
    visibility = VisibilityCheck(page, objects, graphics, create_boxes(annotations.covers), has_optional_xobjects)
    glyphs = _read_visible_glyphs(page, visibility, find_strike_lines(graphics, rules), annotations)
    is_garbled = find_garbled(glyphs)
    has_picture = has_pictured_text(page, objects, graphics, create_boxes(annotations.stamps), glyphs)
    glyphs = glyphs.select(~is_garbled)
    frame = create_boxes(page.get_bbox())
    layers = [
        _build_layer(glyphs, rules, frame, turns % 4, annotations if turns == upright_turns else Annotations())
        for turns in range(upright_turns, upright_turns + 4)
        if turns == upright_turns or (glyphs.turns == turns % 4).any()
    ]
    return PageContent(
        layers,
        _join_glyphs(glyphs.select(glyphs.turns == DIAGONAL)),
        has_picture or bool(is_garbled.any()),
        bool(is_garbled.any()),
        annotations.attachment_names,
    )


def _read_visible_glyphs(
    page: pdfium.PdfPage, visibility: VisibilityCheck, strike_lines: Boxes, annotations: Annotations
) -> Glyphs:
    hidden_handles = np.zeros(0, np.int64)
    for _ in range(_MAX_TEXT_RELOADS + 1):
        # PDFium drops a text object that repeats an earlier one at the same position, even if a patch covers the
        # earlier one. So the hidden objects are moved away and deactivated, and the text is loaded again.
        call_each("FPDFPageObj_SetIsActive", hidden_handles, False)
        with closing(page.get_textpage()) as text_page:
            glyphs = read_glyphs(text_page)
            is_hidden = visibility.find_hidden(text_page, glyphs)
            is_struck = np.zeros(len(glyphs), bool)
            for turns in set(glyphs.turns[find_run_starts(glyphs.turns)].tolist()) - {DIAGONAL}:
                is_struck[glyphs.turns == turns] = find_struck(
                    text_page,
                    glyphs.select(glyphs.turns == turns),
                    turns,
                    strike_lines,
                    create_boxes(annotations.strike_outs),
                )
        if not is_hidden.any():
            break
        newly_hidden = np.setdiff1d(glyphs.handles[is_hidden], glyphs.handles[~is_hidden])
        if not len(newly_hidden):
            break
        call_each("FPDFPageObj_TransformF", newly_hidden, _FAR_TRANSLATION.ctypes.data)
        hidden_handles = np.union1d(hidden_handles, newly_hidden)
    return glyphs.select(~(is_hidden | is_struck | _find_number_remnants(glyphs, is_hidden)))


def _find_number_remnants(glyphs: Glyphs, is_hidden: Mask) -> Mask:
    """The glyphs of words that have lost digits with none printed in their place, and would read as other numbers."""
    is_lost = is_hidden & glyphs.is_digit
    if not is_lost.any():
        return is_lost
    lost_boxes = glyphs.boxes[is_lost]
    is_lost[is_lost] = ~is_inside_any(get_centres(lost_boxes), glyphs.boxes[~is_hidden])
    is_numeric = glyphs.is_digit | np.isin(glyphs.codes, list(b",.'"))
    run_ids = (find_run_starts(is_numeric) | find_run_starts(glyphs.word_ids)).cumsum()
    return np.isin(run_ids, run_ids[is_lost])


def _build_layer(glyphs: Glyphs, rules: Boxes, frame: Boxes, turns: int, annotations: Annotations) -> Layer:
    bounds = rotate_upright(frame, turns)[0]
    origin = bounds[[0, 1, 0, 1]]
    is_selected = glyphs.turns == turns
    if annotations.texts:  # a value is typed over the underscores that mark its blank
        filled = create_boxes([box for text, box in annotations.texts if text])
        is_selected &= ~((glyphs.codes == ord("_")) & is_inside_any(get_centres(glyphs.boxes), filled))
    words = build_words(glyphs.select(is_selected), turns, origin)
    for text, box in annotations.texts:
        if text and is_inside(get_centres(create_boxes(box)), frame)[0]:
            words += lay_out_text(text, *(rotate_upright(create_boxes(box), turns)[0] - origin).tolist())
    rules = rotate_upright(rules, turns) - origin
    width, height = get_sizes(rules).T
    across = rules[(height < MAX_RULE_THICKNESS) & (width > MAX_RULE_THICKNESS)].tolist()
    down = rules[(width < MAX_RULE_THICKNESS) & (height > MAX_RULE_THICKNESS)].tolist()
    return Layer(
        words,
        [Stroke((top + bottom) / 2, left, right) for left, top, right, bottom in across],
        [Stroke((left + right) / 2, top, bottom) for left, top, right, bottom in down],
        float(bounds[3] - bounds[1]),
    )


def _join_glyphs(glyphs: Glyphs) -> str:
    separators = np.where(find_run_starts(glyphs.word_ids), " ", "")
    return squeeze("".join(separator + character for separator, character in zip(separators, glyphs.text, strict=True)))
