"""Reads one file as a batch would, without storing anything."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from filingloop.documents.parse import parse_filing
from filingloop.documents.sources import Locations, fetch, is_markdown
from filingloop.jobs.models import choose_ranker
from filingloop.models.tokenizer import Tokenizer
from filingloop.retrieval.search import FilingSearch
from filingloop.schemas.document import Document, Range
from filingloop.schemas.errors import BadInput, UnreadableFiling
from filingloop.schemas.model import Task


class Inspection(NamedTuple):
    document: Document
    windows: list[Range]


def read_one(file: str) -> Document:
    sources = list(islice((source for location in Locations([file]) for source in fetch(location)), 2))
    if len(sources) > 1:
        raise BadInput(f"{file} holds several filings; name one")
    path, data, error = sources[0]
    try:
        if error:
            raise UnreadableFiling(error)
        return parse_filing(data, markdown=is_markdown(path))
    except UnreadableFiling as cause:
        raise BadInput(f"{path}: {cause}") from cause


def inspect(file: str, ranker: str | None, workspace_directory: Path) -> Inspection:
    """Without a `ranker`, the windows are cut by the one that serves in the workspace."""
    document = read_one(file)
    tokenizer = Tokenizer.load(choose_ranker(workspace_directory, ranker), Task.RANK)
    return Inspection(document, FilingSearch(document, tokenizer).windows)
