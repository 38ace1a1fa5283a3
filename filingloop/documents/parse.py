"""From a file's bytes to a Document. The format is told by the content, since names are often wrong."""

import gzip
import re
import zlib
from collections.abc import Iterable
from io import BytesIO
from json import JSONDecodeError
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from lxml.etree import XMLSyntaxError

from filingloop.documents import limits
from filingloop.documents.assemble import assemble
from filingloop.documents.blocks import Block
from filingloop.documents.formats.extracted import is_extracted, read_extracted
from filingloop.documents.formats.html import read_html
from filingloop.documents.formats.office import OfficePackage
from filingloop.documents.formats.plain import read_plain
from filingloop.documents.formats.report_package import is_report_package, read_report_package
from filingloop.documents.formats.submission import is_submission, read_submission
from filingloop.documents.formats.word import read_word
from filingloop.documents.text import decode
from filingloop.schemas.document import Document
from filingloop.schemas.errors import UnreadableFiling

_UNKNOWN = "the format or encoding is unknown; filings must be HTML, PDF, DOCX, XLSX, Markdown or plain text"
_HTML = re.compile(r"<(?:!doctype html|html|frameset|body|div|p|td|h\d?|br|font|span)(?:\s[^<>]*)?/?>", re.IGNORECASE)
_CLOSING_TAG = re.compile("</html|</body", re.IGNORECASE)
_TYPED_TABLE = re.compile(r"<S>\s+<C>")
_OTHER_MARKUP = re.compile(r"\{\\rtf|<\?xml|%!PS|[{\[]\s*[{\"]")
_ENCRYPTED_OFFICE = "EncryptedPackage".encode("utf-16-le")
_CONTROL = re.compile("[\x01-\x08\x0e-\x19\x1c-\x1f]")


def parse_filing(data: bytes, *, markdown: bool = False) -> Document:
    try:
        return assemble(_read(data, markdown))
    except (BadZipFile, zlib.error, XMLSyntaxError, ParseError, JSONDecodeError) as error:
        raise UnreadableFiling("the file is cut short or damaged") from error


def _read(data: bytes, markdown: bool) -> Iterable[Block]:
    limits.check_size(len(data))
    if data.startswith(b"\x1f\x8b"):
        data = _gunzip(data)
    if not data or data.isspace():
        raise UnreadableFiling("the file is empty")
    if b"%PDF-" in data[:1024] and not is_submission(data[:100].decode("latin-1")):
        from filingloop.documents.formats.pdf import read_pdf  # its libraries are slow to load, as are those below

        return read_pdf(data)
    if data.startswith(b"PK\x03\x04"):
        return _read_zip(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        old = "it is in an old Office format; save it as DOCX or XLSX"
        raise UnreadableFiling("the file is password-protected" if _ENCRYPTED_OFFICE in data else old)
    text = decode(data)
    if text is None or len(_CONTROL.findall(text, 0, 2_000)) > 0.02 * min(len(text), 2_000):
        raise UnreadableFiling(_UNKNOWN)
    if markdown:
        from filingloop.documents.formats.markdown import read_markdown

        return read_markdown(text)
    if is_submission(text[:100]):
        return read_submission(text, _read_text)
    start = text[:4_000].lstrip()
    if is_extracted(start):
        return read_extracted(text)
    if _OTHER_MARKUP.match(start) and not _HTML.search(text, 0, 100_000):
        raise UnreadableFiling(_UNKNOWN)
    return _read_text(text)


def _read_text(text: str) -> Iterable[Block]:
    is_markup = len(_HTML.findall(text, 0, 100_000)) > (0 if text[:200].lstrip().startswith("<") else 2)
    # The oldest filings are typed text in a thin HTML wrapper.
    if not is_markup or (_TYPED_TABLE.search(text) and not re.search(r"<t[dr]\b", text, re.IGNORECASE)):
        return read_plain(text)
    tail = text[-2_000:].lower()
    is_closed = _CLOSING_TAG.search(tail) or _CLOSING_TAG.search(text)  # the tail spares a scan of the whole text
    if tail.rfind("<") > tail.rfind(">") or (re.search("<html", text[:4_000], re.IGNORECASE) and not is_closed):
        raise UnreadableFiling("the file is cut short: its HTML never ends")
    return read_html(text)


def _gunzip(data: bytes) -> bytes:
    try:
        unpacked = gzip.GzipFile(fileobj=BytesIO(data)).read(limits.FILE_BYTES + 1)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UnreadableFiling("the gzip file is cut short or damaged") from error
    limits.check_size(len(unpacked))
    return unpacked


def _read_zip(data: bytes) -> Iterable[Block]:
    archive = ZipFile(BytesIO(data))
    limits.check_size(sum(member.file_size for member in archive.infolist()))
    if is_report_package(archive):
        return read_report_package(archive)
    package = OfficePackage(archive)
    main_part = package.find_main_part() or ""
    root_name = main_part and package.read_root_name(main_part)
    if root_name == "document":
        return read_word(package, main_part)
    if root_name == "workbook":
        from filingloop.documents.formats.workbook import read_workbook

        return read_workbook(data, package, main_part)
    raise UnreadableFiling(_UNKNOWN)
