from pathlib import Path

import pytest

from filingloop import api
from filingloop.jobs.train import store_unlabelled
from filingloop.schemas.errors import BadInput
from filingloop.store.workspace import Workspace


@pytest.mark.parametrize(("name", "data"), [("a.zip", b"PK"), ("a.pdf", b"%PDF-1.7 cut"), ("a.csv", b"id,text\n1,")])
def test_an_unlabelled_file_that_cannot_be_read_is_named(here, name, data):
    Path(name).write_bytes(data)
    with pytest.raises(BadInput, match=name):
        store_unlabelled(Workspace(here / "workspace", create=True), [name])


def test_a_classifier_is_not_queued_without_its_unlabelled_filing(here, encoder):
    Path("labels.csv").write_text(
        "text,label\n" + "".join(f"Sales rose {n},up\nSales fell {n},down\n" for n in range(5))
    )
    Path("a.pdf").write_bytes(b"%PDF-1.7 cut")
    with pytest.raises(BadInput, match=r"a\.pdf"):
        api.train("classify", "tone", labels="labels.csv", unlabelled="a.pdf", base=str(encoder()), detach=True)
