"""Submitting, cancelling, retrying and removing batches."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlmodel import select

from filingloop import api
from filingloop.jobs import submit
from filingloop.jobs.cards import make_reviews
from filingloop.jobs.select import choose
from filingloop.schemas.errors import BadInput, FilingloopError
from filingloop.schemas.model import Task
from filingloop.schemas.secrets import hidden, remember_secrets
from filingloop.schemas.selection import PushRequest
from filingloop.store.tables import Unit
from filingloop.store.workspace import Workspace
from tests.helpers import EXAMPLES, HARBORLINE, cells, filingloop

pytestmark = pytest.mark.usefixtures("here", "models")
QUESTIONS = EXAMPLES / "questions.csv"


def test_a_cancelled_batch_keeps_what_was_done_and_a_retry_does_only_the_rest(batch):
    Path("new.html").write_text(HARBORLINE.read_text().replace("1,284,600", "1,284,700"))
    more = api.submit([EXAMPLES / "filings", "new.html"], QUESTIONS)
    status = api.status(more)
    assert (status.done, [(each.stage, each.waiting) for each in status.stages]) == (27, [("ingest", 9), ("answer", 9)])
    with pytest.raises(BadInput, match="cancel"):
        api.remove([more])
    assert (api.cancel(more).state, api.status(more).cancelled) == ("cancelled", 9)
    assert api.export(more).sheet.tail(9).select("status", "note").unique().rows() == [("failed", "it was cancelled")]
    assert filingloop("retry", more).returncode == 0
    assert cells(more)["new.html", "revenue"]["value"] == 1_284_700_000
    watched = json.loads(filingloop("status", more, "--watch", "--json").stdout)
    assert (watched["state"], watched["stages"][1]["done"]) == ("done", 9)


def test_a_submission_that_is_cut_short_goes_on_and_queues_nothing_twice(monkeypatch):
    Path("in").mkdir()
    for number in range(1_100):
        Path(f"in/{number:04}.txt").write_text(f"It had {number} employees.")
    units_of = submit._units

    def failing(batch, asked, session, inputs):
        if inputs[0][0]:
            raise KeyboardInterrupt
        return units_of(batch, asked, session, inputs)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(submit, "_units", failing)
        api.submit("in", QUESTIONS)
    (half,) = api.batches()
    assert (half.state, half.done) == ("submitting", 0)
    with pytest.raises(FilingloopError, match="submit it again"):
        api.export(half.batch)
    assert (api.cancel(half.batch).state, api.status(half.batch).left) == ("cancelled", 0)
    assert api.submit("in", QUESTIONS) == api.submit("in", QUESTIONS) == half.batch
    with Workspace(Path("filingloop-data")).database.reading() as session:
        contents = session.exec(select(Unit.content)).all()
    assert len(contents) == len(set(contents)) == 1_100
    api.cancel(half.batch)
    for name in ("sheet.csv", "sheet.parquet", "sheet.jsonl"):
        api.export(half.batch, name)
    rows = Path("sheet.csv").read_text(encoding="utf-8-sig").splitlines()[1:]
    assert [row[:11] for row in rows] == [f"in/{number:04}.txt" for number in range(1_100) for _ in range(9)]


def test_removal_spares_labels_their_filings_and_what_other_batches_share(batch):
    Path("labels.csv").write_text(f"document,question,answer\n{HARBORLINE},Who is the auditor?,Pell & Wren\n")
    api.import_labels("labels.csv")
    other = api.submit(EXAMPLES / "filings/nordvik*", QUESTIONS)
    sheet = api.export(other).sheet
    assert api.remove(older_than=1_000).batches == []
    assert api.remove([batch]).files == 2  # Tessellate's, and its parsed form
    assert api.export(other).sheet.equals(sheet)
    with (workspace := Workspace(Path("filingloop-data"))).database.reading() as session:
        chosen, _ = choose(workspace, session, PushRequest(), 50)
    assert len(make_reviews(workspace, Task.READ, chosen)) > 9
    assert api.remove(older_than=0).batches == [other]
    (kept,) = (path for path in Path("filingloop-data/stored-filings").rglob("*") if path.is_file())
    assert kept.read_bytes() == HARBORLINE.read_bytes()
    assert (api.batches(), api.export_labels("out.csv").exported) == ([], 1)


@pytest.mark.parametrize(
    ("name", "address"),
    [
        ("DATABASE", "postgresql://user:hun@ter22@127.0.0.1/filings"),
        ("DATABASE", "postgresql://user:hun/ter22@127.0.0.1/filings"),
        ("DATABASE", "mysql://user:hunter22@127.0.0.1/filings"),
        ("BROKER", "redis://:hun#ter22@127.0.0.1"),
        ("BROKER", "user:hunter22@127.0.0.1"),
        ("STORE", "s3://key:hunter22@bucket"),
    ],
)
def test_an_address_that_could_be_misread_is_refused_without_its_password(monkeypatch, name, address):
    monkeypatch.setenv(f"FILINGLOOP_{name}", address)
    with pytest.raises(BadInput, match=f"FILINGLOOP_{name}") as refusal:
        api.batches()
    assert "ter22" not in str(refusal.value)


@given(st.text("xyz019-.", min_size=4).map("Q{}Q".format))
def test_a_password_is_hidden_with_its_url_or_without(password):
    remember_secrets(url := f"amqp://user:{password}@host/")
    assert hidden(f"{url} refused '{password}'") == "amqp://user:***@host/ refused '***'"
