"""A question's type and concept become part of its label's key. No earlier label or review has a concept."""

import hashlib
import json
from typing import Any

import msgspec
import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    for table in ("label", "review"):
        for name in ("type", "concept"):
            op.add_column(table, sa.Column(name, sa.String, nullable=False, server_default=""))
    connection = op.get_bind()
    labels = sa.text("""SELECT key, origin, label FROM label WHERE task = 'read' AND label LIKE '%"type":%'""")
    for key, origin, label in connection.execute(labels).all():
        connection.execute(
            sa.text("UPDATE label SET key = :new_key, type = :type WHERE key = :key AND origin = :origin"),
            {"key": key, "origin": origin, **_compute_columns(key, json.loads(label))},
        )
    # The card's own `filingloop_key` stays, as it does in Label Studio. A pull derives the new key from the card.
    for key in connection.scalars(sa.text("SELECT key FROM review WHERE task = 'read'")).all():
        card = connection.scalar(sa.text("SELECT card FROM review WHERE key = :key"), {"key": key})
        label = json.loads(json.loads(card)["data"]["filingloop"])["blank"]
        connection.execute(
            sa.text("UPDATE review SET key = :new_key, type = :type WHERE key = :key"),
            {"key": key, **_compute_columns(key, label)},
        )
    # The next pull reads every annotation again, which corrects the typed answers that earlier versions misread.
    op.execute("UPDATE project SET pulled_until = '' WHERE task = 'read'")


def _compute_columns(key: str, label: dict[str, Any]) -> dict[str, str]:
    """A copy of `store.labels.label_key` at this revision. A label with no type keeps its key."""
    if not label.get("type"):
        return {"new_key": key, "type": ""}
    source = label.get("content") or [passage["text"] for passage in label.get("passages", [])]
    question = " ".join(label.get("question", "").casefold().split())
    encoded = msgspec.json.encode(("read", source, question, label["type"], ""))
    return {"new_key": hashlib.sha256(encoded).hexdigest()[:32], "type": label["type"]}
