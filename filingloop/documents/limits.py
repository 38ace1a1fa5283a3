"""The sizes past which a file is refused. Each is well above the largest real filing; docs/filings.md states them."""

from filingloop.schemas.errors import UnreadableFiling

MEGABYTE = 1_000_000
FILE_BYTES = 500 * MEGABYTE  # one filing, as stored or once unpacked
ARCHIVE_DEPTH = 3  # archives within archives
ARCHIVE_RATIO = 200  # unpacked to packed; filings reach about 25
TABLE_COLUMNS = 1_000  # EDGAR's widest tables have about 150, spacers included
LIST_BYTES = 200 * MEGABYTE  # a questions file, a sheet or a gold file
QUESTION_CHARACTERS = 1_500
MARKUP_DEPTH = 50_000  # old filings leave thousands of <font> tags open


def check_size(size: int) -> None:
    if size > FILE_BYTES:
        raise UnreadableFiling(f"the file holds more than the limit of {FILE_BYTES // MEGABYTE} MB")


def check_unpacked(size: int, packed: int) -> None:
    if size > max(FILE_BYTES, ARCHIVE_RATIO * packed):
        raise UnreadableFiling(f"the archive unpacks to more than the limit of {ARCHIVE_RATIO} times its size")


def check_width(columns: int) -> None:
    if columns > TABLE_COLUMNS:
        raise UnreadableFiling(f"a table is wider than the limit of {TABLE_COLUMNS:,} columns")
