"""Joins that several jobs need."""

from typing import Any

from sqlmodel import col

from filingloop.store.tables import BatchFiling, BatchQuestion, StoredAnswer


def of_batch(query: Any, batch_id: str) -> Any:
    """Narrows a query of answers to one batch's cells."""
    is_asked = col(BatchQuestion.filing).is_(None) | (col(BatchQuestion.filing) == BatchFiling.position)
    return (
        query.join(BatchFiling, col(BatchFiling.content) == StoredAnswer.content)
        .join(BatchQuestion, col(BatchQuestion.key) == StoredAnswer.question_key)
        .where(col(BatchFiling.batch_id) == batch_id, col(BatchQuestion.batch_id) == batch_id, is_asked)
        .order_by(col(BatchFiling.position), col(BatchQuestion.position))
    )
