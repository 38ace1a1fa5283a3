"""The collection of filings that is searched, and what a search finds."""

from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from filingloop.schemas.model import Language
from filingloop.schemas.status import Failure


class Collected(Struct, frozen=True, kw_only=True):
    """A filing, or a part of a corpus of passages."""

    content: str
    document: str  # its path, as it was given
    company: str = ""
    form: str = ""
    year: int | None = None  # the fiscal year that it reports on
    language: Language = Language.ENGLISH
    names: tuple[str, ...] = ()  # that a question may call its company
    pages: int = 1
    passages: int = 0
    is_dense: bool = False  # its passages have vectors


class IngestRequest(Struct, frozen=True, kw_only=True):
    folder: str  # that relative paths start from
    is_dense: bool


class Ingested(Struct, frozen=True, kw_only=True):
    batch: str
    filings: int  # in the collection, as are its passages
    passages: int
    is_dense: bool
    failures: list[Failure]


class Step(StrEnum):
    """What a search does beside BM25."""

    FEEDBACK = "feedback"
    DENSE = "dense"
    RERANK = "rerank"


class Filters(Struct, frozen=True, kw_only=True):
    companies: tuple[str, ...] = ()
    forms: tuple[str, ...] = ()
    years: tuple[int, ...] = ()
    is_literal: bool = False  # what the question names narrows nothing


class Hit(Struct, frozen=True, kw_only=True):
    document: str  # a filing's path, or the id of a corpus's passage
    page: int | None
    score: float
    text: str
    title: str = ""
    start: int | None = None  # of `text`, in the filing
    company: str = ""
    form: str = ""
    year: int | None = None
    # The rest are as in a sheet, where the passage has an answer.
    status: str = ""
    answer: str = ""
    value: Decimal | None = None
    unit: str = ""
    period: str = ""
    candidate: str = ""
    confidence: float | None = None
    formula: str = ""
