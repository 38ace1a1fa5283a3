"""A document with all that its questions share."""

from functools import cached_property

from filingloop.answering.chinese.company import own_names, without_names
from filingloop.answering.chinese.forms import Forms
from filingloop.answering.evidence import Judge
from filingloop.answering.reasoning.excerpt import Excerpts
from filingloop.documents.calendar import FiscalCalendar
from filingloop.documents.text import language_of
from filingloop.models.tokenizer import Tokenizer
from filingloop.retrieval.search import FilingSearch
from filingloop.schemas.document import Document
from filingloop.schemas.model import Language


class Filing:
    def __init__(self, document: Document, tokenizer: Tokenizer) -> None:
        self.document = document
        self.search = FilingSearch(document, tokenizer)
        self.calendar = FiscalCalendar(document.profile)
        self.excerpts = Excerpts(self.search)
        self.language = language_of(document.text)
        self.is_chinese = self.language is Language.CHINESE

    def as_asked(self, question: str) -> str:
        """Without the name of a Chinese filer."""
        return without_names(question, self._names) if self.is_chinese else question

    @cached_property
    def _names(self) -> list[str]:
        return own_names(self.document)

    @cached_property
    def forms(self) -> Forms:
        return Forms(self.document)

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.document)
