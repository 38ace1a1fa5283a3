"""Rebuilds the paragraphs and tables of HTML pages with absolutely positioned text, as converters from PDF write."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from statistics import median_low

from msgspec.structs import replace

from filingloop.documents.blocks import Block, Grid, GridCell, Paragraph
from filingloop.documents.formats.images import Image
from filingloop.documents.formats.text_box import BoxWord, Content, TextBox, count_glyphs
from filingloop.documents.layout.aligned import read_layout
from filingloop.documents.layout.words import Word, gather_lines, part_columns
from filingloop.documents.numbers import is_figure
from filingloop.documents.text import squeeze

type _Position = tuple[float, float]  # the bottom and the left edge

_MIN_PROSE_WORDS, _MIN_WORDS_PER_LINE = 16, 4
_MAX_COLUMNS, _MAX_LABEL_LINES = 6, 5
_WIDTH_FACTORS = [factor / 100 for factor in sorted(range(76, 121, 2), key=lambda factor: abs(factor - 100))]
_RESIDUAL_ERROR = 0.08  # of an estimated width, once the font's width factor is known


def arrange_text_boxes(contents: Sequence[Content]) -> Iterator[Block | Image]:
    """Replaces each run of text boxes in `contents` with the paragraphs and tables that they form."""
    boxes: list[TextBox] = []
    for content in contents:
        if isinstance(content, TextBox):
            boxes.append(content)
            continue
        if boxes and not isinstance(content, Image):
            yield from _arrange_run(boxes)
            boxes = []
        yield content
    yield from _arrange_run(boxes)


def _arrange_run(boxes: list[TextBox]) -> Iterator[Block]:
    for page in _split_pages(boxes):
        if len(page) == 1:
            yield from page[0].paragraphs
        else:
            for region in _split_regions(page):
                yield from _arrange_region(region)


def _split_pages(boxes: list[TextBox]) -> list[list[TextBox]]:
    """Groups the boxes by origin. Consecutive containers of one line each are the rows of one page, and are stacked."""
    pages: list[list[TextBox]] = []
    row_bottom = None
    for _, group in groupby(boxes, key=lambda box: id(box.page)):
        page = list(group)
        words = [word for box in page for word in box.words]
        size, bottom = max(word.size for word in words), max(word.bottom for word in words)
        is_row = bottom - min(word.bottom for word in words) < 0.5 * size
        if is_row and row_bottom is not None:
            row_bottom += 1.6 * size
            for word in words:
                word.bottom += row_bottom - bottom
            pages[-1] += page
        else:
            row_bottom = bottom if is_row else None
            pages.append(page)
    return pages


def _split_regions(page: list[TextBox]) -> list[list[TextBox]]:
    """Separates the columns of prose from each other and from the rest, in the source order of their first boxes."""
    figures = sorted((box.words[0].bottom, box.words[0].left) for box in page if _is_figure_box(box))
    prose = [stretch for stretch in _chain_lines(page, figures) if _is_prose(stretch, figures)]
    stretches = {id(box): stretch for stretch in prose for box in stretch}
    regions: list[list[TextBox]] = []
    rest: list[TextBox] = []
    for box in page:
        stretch = stretches.get(id(box))
        if stretch is None:
            if not rest:
                regions.append(rest)
            rest.append(box)
        elif box is stretch[0]:
            regions.append(stretch)
            if any(_overlaps_horizontally(box, other) for other in rest[-_MAX_COLUMNS * 5 :]):
                rest = []  # the prose stands below it, and not beside it
    return regions


def _chain_lines(page: list[TextBox], figures: list[_Position]) -> list[list[TextBox]]:
    """Groups the boxes that are not in a row of figures into stretches of consecutive lines of one column."""
    stretches: list[list[TextBox]] = []
    for box in page:
        bottom = box.words[-1].bottom
        if _has_column_gap(box) or _has_figure(figures, bottom - 2, bottom + 2, box.words[0].left):
            continue
        continued = (stretch for stretch in reversed(stretches[-_MAX_COLUMNS:]) if _continues_stretch(stretch, box))
        if stretch := next(continued, None):
            stretch.append(box)
        else:
            stretches.append([box])
    return stretches


def _has_figure(figures: list[_Position], min_bottom: float, max_bottom: float, min_left: float) -> bool:
    band = figures[bisect_left(figures, (min_bottom,)) : bisect_left(figures, (max_bottom,))]
    return any(left >= min_left for _, left in band)


def _is_figure_box(box: TextBox) -> bool:
    return len(box.words) < 3 and is_figure(" ".join(word.text for word in box.words))


def _continues_stretch(stretch: list[TextBox], box: TextBox) -> bool:
    first, last = box.words[0], stretch[-1].words[-1]
    step = first.bottom - last.bottom
    if abs(step) < 0.5 * first.size:  # the next fragment of the same line
        return abs(first.left - last.right) < 2 * first.size and first.left > stretch[-1].words[0].left
    return 0 < step < 2.6 * first.size and abs(first.left - stretch[0].words[0].left) < 3 * first.size


def _is_prose(stretch: list[TextBox], figures: list[_Position]) -> bool:
    line_count = len({round(word.bottom / 4) for box in stretch for word in box.words})
    word_count = sum(len(box.words) for box in stretch)
    last, right = stretch[-1].words[-1], max(box.words[-1].right for box in stretch)
    if line_count <= _MAX_LABEL_LINES and _has_figure(figures, last.bottom, last.bottom + 3 * last.size, right):
        return False  # the wrapped label of a row, or a caption
    return line_count > 1 and word_count >= max(_MIN_PROSE_WORDS, _MIN_WORDS_PER_LINE * line_count)


def _overlaps_horizontally(box: TextBox, other: TextBox) -> bool:
    return box.words[0].left < other.words[-1].right and other.words[0].left < box.words[-1].right


def _has_column_gap(box: TextBox) -> bool:
    return any(word.left - previous.right > 2 * word.size for previous, word in pairwise(box.words))


def _ends_in_column(box: TextBox) -> bool:
    """Whether the box is a line that has a gap, and ends in a figure whose position is estimated."""
    return box.words[-1].estimate > 0 and is_figure(box.words[-1].text) and _has_column_gap(box)


def _arrange_region(boxes: list[TextBox]) -> list[Block]:
    _align_right_edges([box for box in boxes if _ends_in_column(box)])
    _resolve_overlaps(boxes)
    words = [
        Word(text, word.left, word.right, word.bottom - 1.1 * word.size, word.bottom, True, word.is_bold)
        for box in boxes
        for word in box.words
        if (text := squeeze(word.text))
    ]
    blocks: list[Block] = []
    for column in filter(None, part_columns(gather_lines(words))):
        blocks += read_layout(column, [], max(line.right for line in column))
    if any(paragraph.facts for box in boxes for paragraph in box.paragraphs):
        _attach_facts(boxes, blocks)
    return blocks


def _align_right_edges(rows: list[TextBox]) -> None:
    """Corrects the estimated glyph widths of table rows that are one box each, so that their last figures align."""
    if len(rows) < 2:
        return
    tolerance = rows[0].words[-1].size / 2

    def list_edges(factor: float) -> list[float]:
        return sorted(row.words[-1].right + (factor - 1) * row.words[-1].right_estimate for row in rows)

    def count_aligned_pairs(factor: float) -> int:
        edges = list_edges(factor)
        return sum(bisect_right(edges, edge + tolerance) - index for index, edge in enumerate(edges))

    factor = max(_WIDTH_FACTORS, key=count_aligned_pairs)
    edges = list_edges(factor)
    for row in rows:
        for word in row.words:
            word.left += (factor - 1) * word.estimate
            word.right += (factor - 1) * word.right_estimate
        last = row.words[-1]
        error = _RESIDUAL_ERROR * last.right_estimate + 0.01
        nearby = edges[bisect_left(edges, last.right - error) : bisect_right(edges, last.right + error)]
        shift = median_low(nearby) - last.right
        is_past_label = row.words[0].text[0].isdigit()
        for previous, word in pairwise(row.words):
            is_past_label = is_past_label or word.left - previous.right > word.size
            if is_past_label:
                word.left, word.right = word.left + shift, word.right + shift


def _resolve_overlaps(boxes: list[TextBox]) -> None:
    """Narrows a box whose estimated width reaches into the next box of its line."""
    lines = defaultdict(list)
    for box in boxes:
        if box.words[0].bottom == box.words[-1].bottom:
            lines[round(box.words[0].bottom / 3)].append(box)
    for line in lines.values():
        for box, following in pairwise(sorted(line, key=lambda box: box.words[0].left)):
            first, last, neighbor = box.words[0], box.words[-1], following.words[0]
            is_column = len(following.words) == 1 and is_figure(neighbor.text) and last.text[-1].isalnum()
            left, limit = first.left, neighbor.left - (0.8 if is_column else 0.25) * neighbor.size
            if last.right > limit > left + (last.right - left) / 2:
                factor = (limit - left) / (last.right - left)
                for word in box.words:
                    word.left, word.right = left + factor * (word.left - left), left + factor * (word.right - left)


def _attach_facts(boxes: list[TextBox], blocks: list[Block]) -> None:
    """Finds each fact of `boxes` in `blocks`: the n-th occurrence of its first word, from the top left, is the same."""
    targets: list[Paragraph | GridCell] = []
    for block in blocks:
        if isinstance(block, Paragraph):
            targets.append(block)
        elif isinstance(block, Grid):
            targets += [cell for row in block.rows for cell in row]
    words = sorted((word for box in boxes for word in box.words), key=lambda word: (word.bottom, word.left))
    ranks = {id(word): rank for rank, word in enumerate(_sort_lines(words))}
    for box in boxes:
        word_ends = list(accumulate(len(word.text) for word in box.words))
        glyphs, offset = "".join(word.text for word in box.words), 0
        for paragraph in box.paragraphs:
            for fact in paragraph.facts:
                start, end = (offset + count_glyphs(paragraph.text, index) for index in (fact.start, fact.end))
                word_index = min(bisect_right(word_ends, start), len(box.words) - 1)
                word = box.words[word_index]
                pattern = re.compile(rf"(?<![\w.,]){re.escape(word.text)}(?![.,]?\w)")
                earlier = (other for other in words if ranks[id(other)] < ranks[id(word)] and word.text in other.text)
                occurrence = sum(len(pattern.findall(other.text)) for other in earlier)
                matches = [
                    (target, match.start())
                    for target in targets
                    if word.text in target.text
                    for match in pattern.finditer(target.text)
                ]
                if matches:
                    target, word_start = matches[min(occurrence, len(matches) - 1)]
                    first = word_start + start - (word_ends[word_index] - len(word.text))
                    last = _skip_glyphs(target.text, first, glyphs[start:end])
                    if first < last:
                        target.facts = [*target.facts, replace(fact, start=first, end=last)]
            offset += count_glyphs(paragraph.text, len(paragraph.text))


def _sort_lines(words: list[BoxWord]) -> list[BoxWord]:
    """Sorts `words`, which are in order of `bottom`, from the left within each line."""
    lines: list[list[BoxWord]] = []
    for word in words:
        if not lines or word.bottom - lines[-1][0].bottom > 0.45 * word.size:
            lines.append([])
        lines[-1].append(word)
    return [word for line in lines for word in sorted(line, key=lambda word: word.left)]


def _skip_glyphs(text: str, start: int, glyphs: str) -> int:
    """Returns the end of the longest prefix of `glyphs` that `text` has at `start`, apart from spaces."""
    end = start
    for glyph in glyphs:
        index = end + 1 if text[end : end + 1] == " " else end
        if text[index : index + 1] != glyph:
            break
        end = index + 1
    return end
