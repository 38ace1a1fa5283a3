"""Detects images that take the place of text, such as scanned pages, in formats that have no fixed pages."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from lxml.etree import _Element as Element

from filingloop.documents.blocks import Block, Grid, PageBreak, Paragraph, Part, Unread

_MIN_CONTENT_WIDTH, _MIN_CONTENT_HEIGHT = 350, 150  # in CSS pixels; logos and signatures are smaller
_MIN_PAGE_WIDTH, _MIN_PAGE_HEIGHT = 500, 700
_MAX_STAMP_LENGTH = 100  # characters of text on a scanned page: an exhibit number, a header, a page number
_EMUS_PER_PIXEL = 9_525  # Office drawings are measured in English Metric Units
_DECORATION = re.compile(r"logo|signature|spacer|icon|banner|badge", re.IGNORECASE)
_ILLUSTRATION = re.compile(r"\b(?:graph|chart|diagram|map|photo(?:graph)?)s?\b", re.IGNORECASE)
_STATEMENT_TITLE = re.compile(
    r"\b(?:balance sheets?|(?:income|cash flows?|financial) statements?|profit and loss account"
    r"|statements? of (?:operations|income|earnings|profit|comprehensive|financial position|cash))\b"
    r"|[负負][债債]表|利[润潤]表|[损損]益表|流量表",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Image:
    width: float | None = None  # in CSS pixels, or None where the file does not state it
    height: float | None = None
    description: str = ""  # the file name and the alternative text
    has_text_layer: bool = False  # text that is drawn over or under it transcribes it

    @property
    def is_decoration(self) -> bool:
        if self.width is None and self.height is None:
            return bool(_DECORATION.search(self.description))
        is_narrow = self.width is not None and self.width < _MIN_CONTENT_WIDTH
        return is_narrow or (self.height is not None and self.height < _MIN_CONTENT_HEIGHT)

    @property
    def is_tiny(self) -> bool:
        return any(size is not None and size <= 1 for size in (self.width, self.height))

    @property
    def is_page_sized(self) -> bool:
        return (self.width or _MIN_PAGE_WIDTH) >= _MIN_PAGE_WIDTH and (self.height or 0) >= _MIN_PAGE_HEIGHT


def measure_extent(extent: Element) -> Image:
    """Returns an image of the size that the DrawingML element `extent` states."""
    return Image(int(extent.get("cx", "0")) / _EMUS_PER_PIXEL, int(extent.get("cy", "0")) / _EMUS_PER_PIXEL)


def report_images(blocks: Iterable[Block | Image], *, reports_all: bool = False) -> Iterator[Block]:
    """Yields `blocks` without the images, and an `Unread` if any image appears to be a page or a statement.

    With `reports_all`, any image counts that is not a decoration or an illustration. It suits Office files, which have
    native charts and into which tables are pasted as pictures.
    """
    page: list[Block | Image] = []
    has_unread_image = False
    for block in blocks:
        if isinstance(block, PageBreak | Part):
            has_unread_image = has_unread_image or _has_unread_image(page, reports_all)
            page = []
        elif isinstance(block, Paragraph | Grid) or (isinstance(block, Image) and not block.is_decoration):
            page.append(block)
        if not isinstance(block, Image):
            yield block
    if has_unread_image or _has_unread_image(page, reports_all):
        yield Unread("pages or statements that are images were not read; run OCR on them first")


def _has_unread_image(page: list[Block | Image], reports_all: bool) -> bool:
    images = {
        index: block
        for index, block in enumerate(page)
        if isinstance(block, Image) and not block.has_text_layer and not _is_illustration(page, index)
    }
    if not images or reports_all:
        return bool(images)
    text_length = sum(len(block.text) for block in page if isinstance(block, Paragraph))
    if text_length < _MAX_STAMP_LENGTH and not any(isinstance(block, Grid) for block in page):
        return True
    for index, image in images.items():
        is_unsized_sequence = image.height is None and index + 1 in images
        if image.is_page_sized or is_unsized_sequence or _replaces_statement(page, index):
            return True
    return False


def _is_illustration(page: list[Block | Image], index: int) -> bool:
    """Whether the paragraph before the image at `index` introduces it as a graph or a map."""
    previous = page[index - 1] if index else None
    return isinstance(previous, Paragraph) and bool(_ILLUSTRATION.search(previous.text))


def _replaces_statement(page: list[Block | Image], index: int) -> bool:
    """Whether the image at `index` follows the title of a financial statement, and no table follows that title."""
    if any(isinstance(block, Grid) for block in page[max(index - 2, 0) : index + 4]):
        return False
    titles = [block.text for block in page[max(index - 3, 0) : index] if isinstance(block, Paragraph)]
    return any(len(title) < 80 and _STATEMENT_TITLE.search(title) for title in titles)
