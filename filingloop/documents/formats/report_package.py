"""XBRL report packages: zip files with one top directory, which holds META-INF and the inline XBRL under reports."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from zipfile import ZipFile

from filingloop.documents.blocks import Block, Part
from filingloop.documents.formats.html import read_html_documents
from filingloop.documents.text import decode
from filingloop.schemas.errors import UnreadableFiling

_MANIFEST = re.compile(r"(?:[^/]+/)?META-INF/(?:reportPackage\.json|taxonomyPackage\.xml)")
_REPORT = re.compile(r"(?!__MACOSX/)(?:[^/]+/)?reports/(?:(?P<directory>[^/]+)/)?.*\.(?:xhtml|html?)", re.IGNORECASE)


def is_report_package(archive: ZipFile) -> bool:
    return any(map(_MANIFEST.fullmatch, archive.namelist()))


def read_report_package(archive: ZipFile) -> Iterator[Block]:
    """A file directly under reports is one report, and so are all the files of a subdirectory together."""
    reports = defaultdict(list)
    for name in sorted(archive.namelist()):
        if match := _REPORT.fullmatch(name):
            reports[match["directory"] or PurePosixPath(name).stem].append(name)
    if not reports:
        raise UnreadableFiling("the XBRL package has no inline XBRL report in its reports directory")
    sheet_names = [name for name in archive.namelist() if name.lower().endswith(".css")]
    linked_sheets = {PurePosixPath(name).name: archive.read(name).decode(errors="replace") for name in sheet_names}
    for title, names in reports.items():
        if len(reports) > 1:
            yield Part(title)
        yield from read_html_documents([_read_document(archive, name) for name in names], linked_sheets)


def _read_document(archive: ZipFile, name: str) -> str:
    markup = decode(archive.read(name))
    if not markup:
        raise UnreadableFiling(f"the report {name} is empty, or its encoding is unknown")
    return markup
