"""Finds the corrections in a `predict` sheet, by comparing its rows with the stored predictions."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import replace
from sqlmodel import col, select

from filingloop.annotation.classes import normalize_name
from filingloop.annotation.formats.entry import Entry
from filingloop.documents.text import fold, squeeze
from filingloop.jobs.predict import request_of, stored_readings
from filingloop.schemas.errors import BadInput
from filingloop.schemas.label import REVIEWED, Label
from filingloop.schemas.model import Task
from filingloop.schemas.prediction import PredictionRequest, Reading
from filingloop.store.database import in_parts
from filingloop.store.tables import Batch, BatchFiling, Stage
from filingloop.store.workspace import Workspace

_MIN_FORMATTED_ROWS = 10
_ADVICE = f"set `source` to {REVIEWED} in the rows that you have checked"


class _Prediction(NamedTuple):
    request: PredictionRequest
    reading: Reading


def select_corrected_entries(workspace: Workspace, entries: Sequence[Entry]) -> list[Entry]:
    """The texts whose label differs from the prediction, or whose `source` is `reviewed`."""
    groups: dict[tuple[str, str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        row = entry.predicted_row or {}
        groups[row.get("document", ""), row.get("id", ""), squeeze(row.get("text", ""))].append(entry)
    predictions = _load_predictions(workspace, {path for path, _, _ in groups}, {text for _, _, text in groups})
    if not predictions and not any(map(_is_confirmed, entries)):
        raise BadInput(
            "this is a `predict` sheet, and this workspace has none of its predictions, so corrections cannot be told"
            f" from guesses; import it into the workspace that it came from, or {_ADVICE}"
        )
    score_precision = _get_score_precision(entries)
    return [
        entry
        for (_, _, text), group in groups.items()
        for entry in _select_group(group, predictions.get(text, []), score_precision)
    ]


def _select_group(group: Sequence[Entry], predictions: Sequence[_Prediction], precision: float) -> Iterator[Entry]:
    """`group` holds the rows of one text: one for each entity, or else a single row."""
    rows = [entry.predicted_row or {} for entry in group]
    labels = [entry.label for entry in group if entry.label]
    is_confirmed = any(map(_is_confirmed, group))
    has_guess = any(row.get("source") or row.get("confidence") for row in rows)
    if not is_confirmed and not has_guess and not any(row.get("label") for row in rows):
        return  # the model could not read the text, and nobody labelled it
    if len(labels) < len(group):
        yield from (entry for entry in group if not entry.label)  # the text's other entities alone would be wrong
        return
    sources = {row.get("source") for row in rows}
    predictions = [prediction for prediction in predictions if prediction.request.task is labels[0].task]
    predictions = [prediction for prediction in predictions if prediction.request.model.name in sources] or predictions
    if not is_confirmed and any(_is_unchanged(labels, prediction.reading, precision) for prediction in predictions):
        return
    if not is_confirmed and has_guess and not predictions:
        yield Entry(group[0].place, None, f"no prediction has this text, so it may be an unchecked guess; {_ADVICE}")
        return
    names = {prediction.request.name for prediction in predictions}
    model = names.pop() if len(names) == 1 else ""
    yield from (entry._replace(label=replace(label, model=model)) for entry, label in zip(group, labels, strict=True))


def _is_confirmed(entry: Entry) -> bool:
    return fold((entry.predicted_row or {}).get("source", "")) == REVIEWED


def _is_unchanged(labels: Sequence[Label], reading: Reading, score_precision: float) -> bool:
    if labels[0].task is Task.TAG:
        marks = {
            (mark.start, mark.end, normalize_name(mark.tag)) for label in labels for mark in label.passages[0].marks
        }
        return marks == {(entity.start, entity.end, normalize_name(entity.tag)) for entity in reading.entities}
    if labels[0].task is Task.SCORE:
        score = reading.score
        return score is not None and all(abs((label.score or 0) - score) <= score_precision for label in labels)
    predicted = set(map(normalize_name, reading.classes))
    return all(set(map(normalize_name, label.classes)) == predicted for label in labels)


def _get_score_precision(entries: Sequence[Entry]) -> float:
    """Excel saves a column as it displays it, so its largest number of decimal places bounds the rounding error."""
    scores = [entry.label.score for entry in entries if entry.label and entry.label.score is not None]
    decimal_places = max((-int(Decimal(repr(score)).normalize().as_tuple().exponent) for score in scores), default=0)
    # A few round scores are what a person typed, and no evidence of a column format.
    min_decimal_places = 0 if len(scores) >= _MIN_FORMATTED_ROWS else 2
    return 0.5001 * 10.0 ** -min(max(decimal_places, min_decimal_places), 6)


def _load_predictions(
    workspace: Workspace, paths: Collection[str], texts: Collection[str]
) -> dict[str, list[_Prediction]]:
    """By text. If the `document` column was deleted, `paths` holds an empty path, and every batch is searched."""
    predictions: dict[str, list[_Prediction]] = defaultdict(list)
    with workspace.database.reading() as session:
        for batch in session.exec(select(Batch).where(col(Batch.stage) == Stage.PREDICT)).all():
            request = request_of(batch)
            query = select(BatchFiling.path, BatchFiling.content).where(BatchFiling.batch_id == batch.id)
            filings = session.exec(query).all()
            for contents in in_parts({content for path, content in filings if path in paths or "" in paths}, 20):
                for readings in stored_readings(session, batch.readings, contents).values():
                    for text, reading in readings:
                        if (key := squeeze(text.text)) in texts:
                            predictions[key].append(_Prediction(request, reading))
    return predictions
