"""Gathers a batch's readings into the rows of its sheet."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from filingloop.annotation.classes import uniform
from filingloop.jobs.export import filings_in_parts
from filingloop.jobs.models import record_of
from filingloop.jobs.predict import Read, request_of, stored_readings
from filingloop.jobs.status import check_finished
from filingloop.jobs.texts import load_texts
from filingloop.reports.readings import reading_rows, to_frame
from filingloop.reports.sheet import PART_ROWS, Sheet, SheetRow
from filingloop.schemas.label import REVIEWED
from filingloop.schemas.prediction import Reading, Split, Text
from filingloop.store import registry
from filingloop.store.database import in_parts
from filingloop.store.labels import label_key, text_key, text_labels
from filingloop.store.tables import Batch, BatchFiling
from filingloop.store.workspace import Workspace

_AT_A_TIME = 20  # filings, or parts of tables


def predicted_sheet(workspace: Workspace, batch: Batch) -> Sheet:
    check_finished(workspace, batch)
    return Sheet(map(partial(to_frame, request_of(batch)), in_parts(_rows(workspace, batch), PART_ROWS)))


def _rows(workspace: Workspace, batch: Batch) -> Iterator[SheetRow]:
    """A text that has a label in the workspace gets that, in place of the model's reading."""
    request = request_of(batch)
    with workspace.database.reading() as session:
        serving = registry.serving(session, request.subject)
        labels = uniform(text_labels(session, request.subject), record_of(serving).classes if serving else ())
        reviewed = {label_key(label): label.reading for label in labels}
        for filings in filings_in_parts(session, batch, _AT_A_TIME):
            stored = stored_readings(session, batch.readings, {filing.content for filing, _ in filings})
            for filing, cause in filings:
                why = "it has no text outside its tables" if filing.content in stored else cause
                for text, reading in stored.get(filing.content) or _unread(workspace, filing, why):
                    label = reviewed.get(text.key or text_key(request.subject, [text.text])) if reviewed else None
                    place = filing.path if text.start is None else f"{filing.path}#{text.start}"
                    named = text if filing.texts else replace(text, id=place)
                    yield from reading_rows(
                        filing.path, named, label or reading, REVIEWED if label else request.model.name
                    )


def _unread(workspace: Workspace, filing: BatchFiling, why: str) -> Read:
    texts = load_texts(workspace, filing.content, Split.FILING) if filing.texts else [Text("")]
    return [(text, Reading(note=why)) for text in texts]
