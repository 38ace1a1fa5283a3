import resource
import shutil
import stat
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import pytest

from filingloop import api
from filingloop.api.options import check_not_an_input
from filingloop.reports.sheet import write_sheet
from filingloop.schemas.errors import BadInput, FilingloopError
from tests.helpers import EXAMPLES, HARBORLINE, filingloop

SUFFIXES = [".csv", ".xlsx", ".parquet", ".jsonl"]


def write_workbook(path, rows):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    workbook.save(path)


@contextmanager
def limit_file_size(size):
    """A write past `size` bytes fails as it does on a full disk. Python ignores the SIGXFSZ signal."""
    previous = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous)


def test_export_does_not_overwrite_a_questions_file(batch):
    shutil.copy(EXAMPLES / "questions.csv", "questions.csv")
    Path("link.csv").symlink_to("questions.csv")
    write_workbook("questions.xlsx", [["Who is the auditor?"]])
    for name in ("questions.csv", "link.csv", "questions.xlsx"):
        with pytest.raises(BadInput, match="questions file"):
            api.export(batch, name)


def test_export_does_not_overwrite_a_filing_that_was_copied_or_edited(batch):
    write_workbook("filing.xlsx", [["Revenue", 5]])
    api.submit("filing.xlsx", "What was revenue?")
    shutil.copy("filing.xlsx", "copy.xlsx")
    write_workbook("filing.xlsx", [["Revenue", 6]])
    for name in ("filing.xlsx", "copy.xlsx"):
        with pytest.raises(BadInput, match="one of the inputs"):
            api.export(batch, name)


def test_run_does_not_overwrite_a_filing_in_an_input_directory(here, models):
    write_workbook("filing.xlsx", [["Revenue", 5]])
    with pytest.raises(BadInput, match="one of the inputs"):
        api.run(f"file://{here}", "What was revenue?", "filing.xlsx")


def test_no_output_overwrites_the_database(batch):
    with pytest.raises(BadInput, match="part of the workspace"):
        check_not_an_input(Path("filingloop-data/filingloop.db"))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_earlier_sheet_is_replaced_and_keeps_its_mode(batch, suffix):
    api.export(batch, path := Path(f"sheet{suffix}"))
    for mode in (0o600, 0o664):
        path.chmod(mode)
        api.export(batch, path)
        assert stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_failed_write_names_the_sheet_and_keeps_the_earlier_one(batch, here, suffix):
    sheet, path = api.export(batch).stored, Path(f"sheet{suffix}")
    path.write_text("earlier")
    with pytest.raises(FilingloopError, match=f"{path} cannot be written"), limit_file_size(1_000):
        write_sheet(sheet, path)
    assert path.read_text() == "earlier"
    assert {entry.name for entry in here.iterdir()} == {"filingloop-data", path.name}


def test_a_detached_run_refuses_a_report(here):
    questions = EXAMPLES / "questions.csv"
    result = filingloop("run", HARBORLINE, "-q", questions, "-o", "sheet.csv", "--report", "page.html", "--detach")
    assert (result.returncode, "filingloop report" in result.stderr) == (2, True)
    assert not list(here.iterdir())
