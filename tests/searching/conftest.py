import shutil

import pytest

from filingloop import api
from tests.helpers import CHENGWAN, EXAMPLES


@pytest.fixture(scope="session")
def _ingested(tmp_path_factory, models):
    workspace = tmp_path_factory.mktemp("collection")
    api.ingest([EXAMPLES / "filings", CHENGWAN], dense=False, workspace=workspace)
    return workspace


@pytest.fixture
def collection(_ingested, here):
    """The examples, ingested in the test's own workspace."""
    return shutil.copytree(_ingested, here / "filingloop-data")
