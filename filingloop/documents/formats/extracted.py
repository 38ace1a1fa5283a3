"""The JSON Lines that FinGLM's extractor makes of a PDF, in which Chinese annual reports are widely passed around."""

import ast
import json
from collections.abc import Iterator
from itertools import groupby

from filingloop.documents.blocks import Block, PageBreak, Paragraph
from filingloop.documents.formats.rows import grid_from_rows
from filingloop.documents.text import squeeze

_HEADER_AND_FOOTER = ("页眉", "页脚")


def is_extracted(start: str) -> bool:
    return start.startswith("{") and '"allrow"' in start and '"inside"' in start


def read_extracted(text: str) -> Iterator[Block]:
    records = (record for line in text.split("\n") if line.strip() and (record := json.loads(line)))
    page = 1
    for (number, kind), run in groupby(records, key=lambda record: (record["page"], record["type"])):
        yield from (PageBreak() for _ in range(min(number - page, 100)))
        page = max(page, number)
        contents = [record["inside"] for record in run]
        if kind == "excel":
            yield grid_from_rows([str(cell or "") for cell in ast.literal_eval(row)] for row in contents)
        elif kind not in _HEADER_AND_FOOTER:
            yield from (Paragraph(paragraph) for content in contents if (paragraph := squeeze(content)))
