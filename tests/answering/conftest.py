import pytest

from filingloop.schemas.answer import Question
from tests.answering.filings import DOCUMENTS


@pytest.fixture
def ask(answerer):
    def one(document, text, **options):
        document = DOCUMENTS.get(document, document) if isinstance(document, str) else document
        return answerer.predict([(document, [Question(id="q", text=text, **options)])])[0][0].answer

    return one
