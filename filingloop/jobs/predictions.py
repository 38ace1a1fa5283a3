"""The stored predictions, as a frame that is small enough to hold a million of."""

from collections import defaultdict

import polars as pl
from sqlalchemy import Select, func
from sqlmodel import Session, col, select

from filingloop.annotation.parts import Part, part_of
from filingloop.jobs.cell_labels import is_applicable
from filingloop.schemas.model import Task
from filingloop.store.labels import Variant, plain_question
from filingloop.store.queries import of_batch
from filingloop.store.tables import Batch, BatchQuestion, LabelState, Review, StoredAnswer, StoredLabel

CELL = ["content", "question"]
VARIANT = ["type", "plain_concept"]
_AT_A_TIME = 50_000


def stored_cells(session: Session, batch_id: str | None = None) -> pl.DataFrame:
    """One row for each filing, question and variant, with its newest prediction; in the sheet's order for one batch.

    `question` is the plain form, and `text` is as it was asked.
    """
    columns = col(BatchQuestion.key), col(BatchQuestion.text), col(BatchQuestion.type), col(BatchQuestion.concept)
    asked = select(*columns).add_columns(func.max(Batch.submitted)).join(Batch).group_by(*columns)
    schema = dict.fromkeys(("key", "text", "type", "concept"), pl.String)
    questions = _frame(session, asked, **schema, submitted=pl.Float64).with_columns(
        question=pl.col("text").map_elements(plain_question, pl.String),
        plain_concept=pl.col("concept").map_elements(lambda name: Variant.normalize("", name).concept, pl.String),
    )
    query = select(StoredAnswer.content, StoredAnswer.question_key, StoredAnswer.chance, StoredAnswer.rival)
    query = (of_batch(query, batch_id) if batch_id else query).where(col(StoredAnswer.chance).is_not(None))
    cells = _frame(session, query, content=pl.String, key=pl.String, chance=pl.Float32, rival=pl.Float32)
    cells = cells.join(questions, on="key", maintain_order="left")
    cells = cells.sort("submitted", descending=True, maintain_order=True).unique(
        CELL + VARIANT, keep="first", maintain_order=True
    )
    held_out = [content for content in cells["content"].unique() if part_of(content) is not Part.TRAINING]
    return cells.with_columns(is_held_out=pl.col("content").is_in(held_out))


def taken_cells(session: Session, task: Task) -> pl.DataFrame:
    """Those that have been sent for review, or have a label."""
    sent = select(Review.content, Review.question, Review.type, Review.concept).add_columns(col(Review.key))
    labelled = select(StoredLabel.content, StoredLabel.question, StoredLabel.type, StoredLabel.concept)
    queries = (
        sent.where(col(Review.task) == task),
        labelled.add_columns(col(StoredLabel.key)).where(
            col(StoredLabel.task) == task, col(StoredLabel.state) == LabelState.VALID
        ),
    )
    schema = dict.fromkeys((*CELL, "label_type", "label_concept", "label_key"), pl.String)
    return pl.concat(_frame(session, query, **schema) for query in queries).unique()


def join_label_keys(cells: pl.DataFrame, taken: pl.DataFrame, task: Task) -> pl.DataFrame:
    """Adds `label_key`, of the review or label that covers each cell. It is null for a cell that is not taken."""
    if task is not Task.READ:
        cells = cells.unique(CELL, keep="first", maintain_order=True)
        return cells.join(taken.select(*CELL, "label_key").unique(CELL), on=CELL, how="left", maintain_order="left")
    asked: dict[str, set[Variant]] = defaultdict(set)
    for question, *variant in cells.select("question", *VARIANT).unique().iter_rows():
        asked[question].add(Variant(*variant))
    pairs = cells.select(CELL + VARIANT).join(taken, on=CELL)
    columns = ["question", *VARIANT, "label_type", "label_concept"]
    combinations = pairs.select(columns).unique()
    is_covered = [
        is_applicable(question, Variant(label_type, label_concept), Variant(answer_type, concept), asked[question])
        for question, answer_type, concept, label_type, label_concept in combinations.iter_rows()
    ]
    covered = pairs.join(combinations.filter(pl.Series(is_covered, dtype=pl.Boolean)), on=columns, how="semi")
    keys = covered.select(*CELL, *VARIANT, "label_key").sort("label_key").unique(CELL + VARIANT, keep="first")
    return cells.join(keys, on=CELL + VARIANT, how="left", maintain_order="left")


def _frame(session: Session, query: Select, **columns: type[pl.DataType]) -> pl.DataFrame:  # type: ignore[type-arg]
    parts = session.connection().execute(query).partitions(_AT_A_TIME)
    frames = [pl.DataFrame(list(zip(*rows, strict=True)), columns, orient="col") for rows in parts]
    return pl.concat([pl.DataFrame(schema=columns), *frames])
