"""Keeps an output from replacing a file that an earlier command read."""

from pathlib import Path

from sqlmodel import select

from filingloop.documents import limits
from filingloop.documents.records import read_records
from filingloop.documents.sources import is_sheet_or_report
from filingloop.documents.text import squeeze
from filingloop.jobs.fingerprints import content_key
from filingloop.jobs.originals import is_original
from filingloop.schemas.errors import BadInput
from filingloop.store.tables import BatchQuestion
from filingloop.store.workspace import Workspace

# A larger table is a sheet or an export of labels, and reading it would slow every export.
_MAX_QUESTIONS_BYTES = 5 * limits.MEGABYTE
# Besides `question`, each table that filingloop writes has one of these sets of columns.
_OUTPUT_COLUMNS = ({"question_id", "status"}, {"task", "answer"}, {"task", "context"}, {"passage", "relevant"})


def check_overwrite(workspace: Workspace, output: Path) -> None:
    """Raises BadInput if the file at `output` is a filing, a questions file or a part of the workspace."""
    if workspace.owns_path(output):
        raise BadInput(f"the output would overwrite {output}, which is part of the workspace")
    if _is_stored_filing(workspace, output) or is_original(workspace, output):
        raise BadInput(f"the output would overwrite {output}, which is one of the inputs of a batch")
    if _is_questions_file(workspace, output):
        raise BadInput(f"the output would overwrite {output}, which is a questions file")


def _is_stored_filing(workspace: Workspace, path: Path) -> bool:
    if not 0 < path.stat().st_size <= limits.FILE_BYTES:
        return False
    return workspace.filings.contains(content_key(path.read_bytes(), path.name))


def _is_questions_file(workspace: Workspace, path: Path) -> bool:
    """Decided by content, so that a file is protected wherever it is, and after it has been edited."""
    if path.stat().st_size > _MAX_QUESTIONS_BYTES or is_sheet_or_report(path):
        return False
    try:
        records = read_records(path, "question", bare=True)
    except BadInput:
        return False
    columns = {column for record in records for column in record.fields}
    if any(output_columns <= columns for output_columns in _OUTPUT_COLUMNS):
        return False
    with workspace.database.reading() as session:
        question_texts = set(session.exec(select(BatchQuestion.text).distinct()))
    questions = {squeeze(record.get("question")) for record in records}
    return not question_texts.isdisjoint(questions) or any(question.endswith(("?", "？")) for question in questions)
