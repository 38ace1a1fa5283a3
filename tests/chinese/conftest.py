import pytest

from filingloop.documents.parse import parse_filing
from filingloop.schemas.answer import Question
from tests.helpers import CHENGWAN

REPORT = parse_filing(CHENGWAN.read_bytes(), markdown=True)


@pytest.fixture
def ask(answerer):
    return lambda text, document=REPORT: answerer.predict([(document, [Question(id="q", text=text)])])[0][0].answer
