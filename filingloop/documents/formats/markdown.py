"""Markdown, by way of HTML."""

from markdown_it import MarkdownIt

from filingloop.documents.blocks import Block, Grid
from filingloop.documents.formats.html import read_html
from filingloop.documents.formats.rows import spread_headings


def read_markdown(text: str) -> list[Block]:
    blocks = read_html(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))
    return [spread_headings(block) if isinstance(block, Grid) else block for block in blocks]
