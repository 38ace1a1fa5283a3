"""EDGAR's full submissions (.txt and .nc): a header, then the form and its exhibits."""

import math
import re
from binascii import a2b_uu
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from filingloop.documents.blocks import Block, Grid, Paragraph, Part, Unread
from filingloop.documents.dates import find_dates
from filingloop.schemas.document import Profile
from filingloop.schemas.errors import UnreadableFiling

_START = re.compile(
    r"\s*(?:<SEC-DOCUMENT>|<SEC-HEADER>|<IMS-DOCUMENT>|<SUBMISSION>|<DOCUMENT>|-+BEGIN PRIVACY)", re.IGNORECASE
)
_DOCUMENT = re.compile(r"<DOCUMENT>\s*<TYPE>([^\r\n<]*)(.{0,2000}?)<TEXT>", re.DOTALL | re.IGNORECASE)
_WRAPPER = re.compile("<(SEC-DOCUMENT|SUBMISSION)>")
_TEXT_END = re.compile(r"</TEXT>\s*</DOCUMENT>", re.IGNORECASE)
# Pictures and archives, and the data files and renderings that repeat what the form itself shows
_SKIPPED = re.compile(r"GRAPHIC|ZIP|EXCEL|XML|JSON|EX-10[01]\..*", re.IGNORECASE)
_GENERATED_FILE = re.compile(r".*\.(?:jpe?g|gif|png)|.*-xbrl\.zip|Financial_Report\.xlsx?", re.IGNORECASE)
_BINARY = re.compile(r"\s*(?:<PDF>\s*)?begin [0-7]{3} ([^\r\n]*)", re.IGNORECASE)
_XML = re.compile(r"\s*<XML>", re.IGNORECASE)
_COPY_DESCRIPTION = re.compile(r"<DESCRIPTION>[^\r\n]*(?:courtesy|unofficial|pdf (?:copy|version))", re.IGNORECASE)
_WORD = re.compile(r"\w+(?:[.,]\d+)*")
_MAX_COVER_LENGTH = 50_000  # characters of markup; a shorter document may only introduce the PDF
_MIN_COPY_OVERLAP = 0.9  # the fraction of a PDF's distinct words and figures that the text documents have too
_DOUBLED_DOT_LINE_LENGTH = 22  # "." encodes a length of 14 bytes, which take 20 characters


class _Document(NamedTuple):
    type: str
    content: str
    is_binary: bool
    file_name: str  # of a binary document
    is_labelled_copy: bool  # by its type or description


def is_submission(start: str) -> bool:
    return _START.match(start) is not None


def read_submission(text: str, read: Callable[[str], Iterable[Block]]) -> Iterator[Block]:
    """`read` reads one document, which may be HTML or plain text."""
    document = _DOCUMENT.search(text)
    header = text[: document.start() if document else 5_000]
    if document and (wrapper := _WRAPPER.search(header)) and f"</{wrapper[1]}>" not in text[-2_000:]:
        raise UnreadableFiling("the submission is cut short")
    yield _profile(header)
    if not document:
        yield from read(text)  # copies exist with the tags stripped
    is_first = True
    for part, blocks in _read_documents(list(_split_documents(text)), read):
        if not is_first:
            yield Part(part.type)
        yield from blocks
        is_first = False


def _split_documents(text: str) -> Iterator[_Document]:
    start = _DOCUMENT.search(text)
    while start:
        document_type, end = start[1].strip(), _TEXT_END.search(text, start.end())
        if not end:
            raise UnreadableFiling(f"the submission is cut short, inside its {document_type or 'last'} document")
        binary = _BINARY.match(text, start.end())
        file_name = binary[1].strip() if binary else ""
        if not _SKIPPED.fullmatch(document_type) and not _GENERATED_FILE.fullmatch(file_name):
            is_copy = document_type.upper() == "PDF" or _COPY_DESCRIPTION.search(start[2]) is not None
            yield _Document(
                document_type, text[(binary or start).end() : end.start()], bool(binary), file_name, is_copy
            )
        start = _DOCUMENT.search(text, end.end())


def _read_documents(
    documents: list[_Document], read: Callable[[str], Iterable[Block]]
) -> Iterator[tuple[_Document, Iterable[Block]]]:
    """The blocks of each document, except for unofficial PDF copies of the text documents."""
    texts = [document for document in documents if not document.is_binary]
    words: set[str] | None = None
    for document in documents:
        if not document.is_binary:
            yield document, read(document.content)
            continue
        originals = [
            text
            for text in texts
            if (document.is_labelled_copy or text.type == document.type) and not _XML.match(text.content)
        ]
        if document.is_labelled_copy and any(len(text.content) > _MAX_COVER_LENGTH for text in originals):
            continue
        try:
            blocks = _read_binary(document)
        except UnreadableFiling as error:
            blocks = [Unread(f"the submission's {document.type} document {document.file_name} was not read: {error}")]
        if words is None:
            words = _collect_words(block for text in texts for block in read(text.content))
        own_words = _collect_words(blocks)
        if own_words:
            is_copy = len(own_words & words) >= (_MIN_COPY_OVERLAP if originals else 1) * len(own_words)
        else:
            is_copy = document.is_labelled_copy and bool(originals)
        if not is_copy:
            yield document, blocks


def _read_binary(document: _Document) -> list[Block]:
    data = _uudecode(document.content)
    if b"%PDF-" not in data[:1024]:
        raise UnreadableFiling("it is neither text nor a PDF; save it as a separate filing")
    from filingloop.documents.formats.pdf import read_pdf  # its libraries are slow to load

    return list(read_pdf(data))


def _uudecode(content: str) -> bytes:
    """`content` starts after the "begin" line."""
    chunks = []
    for line in content.splitlines():
        if line.strip() == "end":
            break
        # Mail transport doubles a leading dot, and a privacy-enhanced wrapper escapes a leading dash.
        if line.startswith("- -"):
            line = line[2:]
        elif line.startswith("..") and len(line) == _DOUBLED_DOT_LINE_LENGTH:
            line = line[1:]
        if line:
            byte_count = (ord(line[0]) - 32) % 64
            try:
                # Some encoders pad the last group with arbitrary characters, which `a2b_uu` rejects.
                chunks.append(a2b_uu(line[: 1 + math.ceil(4 * byte_count / 3)]))
            except ValueError as error:
                raise UnreadableFiling("its uuencoding is damaged") from error
    return b"".join(chunks)


def _collect_words(blocks: Iterable[Block]) -> set[str]:
    words: set[str] = set()
    for block in blocks:
        if isinstance(block, Paragraph):
            words.update(_WORD.findall(block.text.lower()))
        elif isinstance(block, Grid):
            words.update(word for row in block.rows for cell in row for word in _WORD.findall(cell.text.lower()))
    return words


def _profile(header: str) -> Profile:
    def field(names: str) -> str:
        match = re.search(rf"(?:{names})[ \t]*([^\r\n]*)", header)
        return match[1].strip() if match else ""

    period = field("CONFORMED PERIOD OF REPORT:|<PERIOD>")
    return Profile(
        company=field("COMPANY CONFORMED NAME:|<CONFORMED-NAME>"),
        cik=field("CENTRAL INDEX KEY:|<CIK>"),
        form=field("CONFORMED SUBMISSION TYPE:|<TYPE>"),
        period_end=next(find_dates(f"{period[:4]}-{period[4:6]}-{period[6:8]}"), None),
    )
