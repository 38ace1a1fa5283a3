import shutil

import pytest

from filingloop import api
from tests import news


@pytest.fixture(scope="session")
def _topics_trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("topics")
    labels = news.write(folder / "labels.csv", news.topics(24, among=("audit", "deals")))
    texts = news.write(folder / "texts.csv", [{"text": row["text"]} for row in news.topics(150, seed=1)])
    return api.train("classify", "topics", labels=labels, unlabelled=texts, workspace=folder / "workspace"), folder


@pytest.fixture
def topics(_topics_trained, here):
    """A classifier in the test's own workspace, whose first round of labels had no dividend."""
    shutil.copytree(_topics_trained[1] / "workspace", "filingloop-data")
    return _topics_trained[0]
