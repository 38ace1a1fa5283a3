"""Other wordings of a question, for training. Passages are never reworded: accounting terms are not interchangeable."""

import re
from random import Random

from filingloop.documents.text import HAN_CHARACTER
from filingloop.retrieval.terms import by_glossary, other_names

_REWORDINGS = 6
_FRAMES = ("{}", "{}", "In this filing, {}", "According to the document, {}", "Question: {}")
_CHINESE_FRAMES = ("{}", "请问{}", "根据本文，{}", "文中{}")
_SPARE = re.compile(r"\b(?:the|an?|that|any|please)\s|(?<![标目])的")  # figures and negations always stay


@by_glossary
def wordings(question: str) -> tuple[str, ...]:
    """The question itself comes first."""
    random, found = Random(question), [question]
    for _ in range(_REWORDINGS):
        text = question
        if (names := other_names(question)) and random.random() < 0.7:
            name, others = random.choice(names)
            text = re.sub(re.escape(name), random.choice(others), text, count=1, flags=re.IGNORECASE)
        text = _SPARE.sub(lambda spare: spare[0] * (random.random() < 0.6), text)
        text = text.rstrip("?？") if random.random() < 0.3 else text
        frame = random.choice(_CHINESE_FRAMES if HAN_CHARACTER.search(question) else _FRAMES)
        found.append(frame.format(text[:1].lower() + text[1:]))
    return tuple(dict.fromkeys(found))
