"""A PDF page's annotations: form field values, typed text, strike-outs, and whatever may cover the page's own text."""

import ctypes
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from filingloop.documents.formats.pdf_calls import read_string
from filingloop.documents.layout.words import Word
from filingloop.documents.text import squeeze

Box = tuple[float, float, float, float]  # left, bottom, right, top
_NOT_DISPLAYED = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_NEVER_COVERING = {raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_TEXT}
_CHECKABLE = {raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON}
_CHOICES = {raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX}
_SHOWN_STRING = re.compile(r"\(((?:[^\\()]|\\.)*)\)\s*Tj")
_LINE_HEIGHT = 11.5  # points; the layout of an annotation's text is estimated from its rectangle
_CHARACTER_WIDTH = 5.0
_MAX_CELL_CHARACTERS = 30


@dataclass
class Annotations:
    texts: list[tuple[str, Box]] = field(default_factory=list)
    covers: list[Box] = field(default_factory=list)
    stamps: list[Box] = field(default_factory=list)
    strike_outs: list[Box] = field(default_factory=list)
    attachment_names: list[str] = field(default_factory=list)


@contextmanager
def open_form(pdf: pdfium.PdfDocument) -> Iterator[Any]:
    """A form handle. `PdfDocument.init_forms` gives none when merging has dropped the catalog's AcroForm entry."""
    configuration = raw.FPDF_FORMFILLINFO(version=2)
    form = raw.FPDFDOC_InitFormFillEnvironment(pdf.raw, configuration)
    try:
        yield form
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(form)


def read_annotations(page: pdfium.PdfPage, form: Any) -> Annotations:
    annotations = Annotations()
    handles = [raw.FPDFPage_GetAnnot(page.raw, index) for index in range(raw.FPDFPage_GetAnnotCount(page.raw))]
    has_fields = any(raw.FPDFAnnot_GetSubtype(handle) == raw.FPDF_ANNOT_WIDGET for handle in handles)
    if has_fields:
        raw.FORM_OnAfterLoadPage(page.raw, form)
    for handle in handles:
        subtype = raw.FPDFAnnot_GetSubtype(handle)
        if handle and subtype not in _NEVER_COVERING and not raw.FPDFAnnot_GetFlags(handle) & _NOT_DISPLAYED:
            _add_annotation(annotations, handle, subtype, form)
        raw.FPDFPage_CloseAnnot(handle)
    if has_fields:
        raw.FORM_OnBeforeClosePage(page.raw, form)
    return annotations


def _add_annotation(annotations: Annotations, handle: Any, subtype: int, form: Any) -> None:
    rectangle = raw.FS_RECTF()
    raw.FPDFAnnot_GetRect(handle, rectangle)
    box = _bound_points([rectangle.left, rectangle.right], [rectangle.bottom, rectangle.top])
    match subtype:
        case raw.FPDF_ANNOT_STRIKEOUT:
            annotations.strike_outs += _read_quadrilaterals(handle) or [box]
        case raw.FPDF_ANNOT_FILEATTACHMENT:
            attachment = raw.FPDFAnnot_GetFileAttachment(handle)
            annotations.attachment_names.append(read_string("FPDFAttachment_GetName", attachment))
        case raw.FPDF_ANNOT_WIDGET:
            annotations.texts.append((_read_field(form, handle), box))
        case raw.FPDF_ANNOT_FREETEXT:
            annotations.texts.append((read_string("FPDFAnnot_GetStringValue", handle, b"Contents"), box))
        case raw.FPDF_ANNOT_STAMP:
            annotations.stamps.append(box)
        case raw.FPDF_ANNOT_SQUARE if _is_opaque(handle):
            annotations.texts = [entry for entry in annotations.texts if not _has_centre_in(entry[1], box)]
    annotations.covers.append(box)


def _is_opaque(shape: Any) -> bool:
    opacity = ctypes.c_float(1)
    raw.FPDFAnnot_GetNumberValue(shape, b"CA", opacity)
    return bool(raw.FPDFAnnot_HasKey(shape, b"IC")) and opacity.value == 1


def _has_centre_in(box: Box, cover: Box) -> bool:
    return cover[0] <= (box[0] + box[2]) / 2 <= cover[2] and cover[1] <= (box[1] + box[3]) / 2 <= cover[3]


def _bound_points(xs: list[float], ys: list[float]) -> Box:
    return min(xs), min(ys), max(xs), max(ys)


def _read_quadrilaterals(handle: Any) -> list[Box]:
    boxes, points = [], raw.FS_QUADPOINTSF()
    for index in range(raw.FPDFAnnot_CountAttachmentPoints(handle)):
        raw.FPDFAnnot_GetAttachmentPoints(handle, index, ctypes.byref(points))
        boxes.append(
            _bound_points([points.x1, points.x2, points.x3, points.x4], [points.y1, points.y2, points.y3, points.y4])
        )
    return boxes


def _read_field(form: Any, widget: Any) -> str:
    """The text that a viewer shows in the form field of `widget`."""
    field_type = raw.FPDFAnnot_GetFormFieldType(form, widget)
    if field_type in _CHECKABLE:
        return "☒" if raw.FPDFAnnot_IsChecked(form, widget) else "☐"
    value = read_string("FPDFAnnot_GetFormFieldValue", form, widget)
    if field_type in _CHOICES:  # the value of an option may be a code that differs from its label
        options = range(raw.FPDFAnnot_GetOptionCount(form, widget))
        selected = [index for index in options if raw.FPDFAnnot_IsOptionSelected(form, widget, index)]
        return ", ".join(read_string("FPDFAnnot_GetOptionLabel", form, widget, index) for index in selected) or value
    is_password = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
    if field_type != raw.FPDF_FORMFIELD_TEXTFIELD or is_password:
        return ""
    if read_string("FPDFAnnot_GetFormAdditionalActionJavaScript", form, widget, raw.FPDF_ANNOT_AACTION_FORMAT):
        # A format script shows 0.05 as "5%", and only the appearance stream holds its result.
        stream = read_string("FPDFAnnot_GetAP", widget, raw.FPDF_ANNOT_APPEARANCEMODE_NORMAL)
        shown = re.sub(r"\\([()\\])", r"\1", "".join(_SHOWN_STRING.findall(stream)))
        if value and re.search(r"\d", shown) and "\\" not in shown:
            return shown
    return value


def lay_out_text(text: str, left: float, top: float, right: float, bottom: float) -> Iterator[Word]:
    """One word for each line of `text`, within an annotation's rectangle in upright coordinates."""
    width, height = right - left, bottom - top
    lines = [line for line in map(squeeze, text.splitlines()) if line]
    if height >= 2 * _LINE_HEIGHT:
        columns = max(int(width / _CHARACTER_WIDTH), _MAX_CELL_CHARACTERS)
        lines = [part for line in lines for part in textwrap.wrap(line, columns, break_long_words=False)]
    if not lines:
        return
    if height < 3 * _LINE_HEIGHT and len(lines) == 1:
        top += (height - _LINE_HEIGHT) / 2
    for index, line in enumerate(lines):
        # The alignment in the field is unknown, so a figure takes the field's width and so matches its column.
        is_cell = line[-1] in "0123456789)%" and len(line) <= _MAX_CELL_CHARACTERS
        end = right if is_cell else min(left + len(line) * _CHARACTER_WIDTH, right)
        y = top + index * _LINE_HEIGHT
        yield Word(
            line, left + 1, max(end - 1, left + 2), y, y + _LINE_HEIGHT, after_space=True, bold=False, is_whole=True
        )
