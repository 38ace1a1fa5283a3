"""Modifiers: words that turn a line item into a neighbouring one, such as "adjusted", "gross" or "foreign".

Line items are matched as bags of words, and a bag that has "gross" somewhere does not make revenue gross revenue. So
a modifier in a question must be matched exactly, and one in an answer must have been requested.
"""

import re

from filingloop.documents.text import fold
from filingloop.retrieval.terms import by_glossary, label_terms

# These are matched before stemming, which would confuse "secured" with "securities" and "planned" with "plans".
_BASES = (
    "adjusted|core|underlying|comparable|organic|normali[sz]ed|forma|statutory|constant|tangible|fair|face|gross"
    "|paid|accrued|deferred|prepaid|capitali[sz]ed|accumulated|projected|expected|planned|budget(?:ed)?"
    "|unrecogni[sz]ed"
)
_PARTS = (
    "(?:non-?)?current|(?:long|short)-term|restricted|preferred|(?:un)?secured|recurring|discontinued|qualified"
    r"|foreign|domestic|international|overseas|u\.s|united states|federal|subsidiar(?:y|ies)"
)
_MODIFIER = re.compile(rf"\b(?:{_BASES}|{_PARTS})\b|[境国海][内外]|[内外]销|出口")
# These are too common in filings to describe an answer, so they count only in a question. "Net" and "cash" are
# usually redundant ("net sales", "cash paid"), but net assets are not assets.
_QUESTION_MODIFIER = re.compile(
    r"\b(?:other|non|acquired|before|average|remaining|state|local)\b"
    r"|\bnet(?= (?:current |tangible |financial )?(?:assets|liabilities|debt|borrowings|interest|investments?)\b)"
    r"|\bnet(?= cash(?: position| balance)?(?:\?|$| at\b| as of\b))"
    r"|(?<!much )(?<!in )\bcash(?=[ -](?:income )?(?:tax|interest|earnings|eps|costs?|operating (?!cash)|compensation))"
)


@by_glossary
def find_modifiers(text: str) -> frozenset[str]:
    """Return the terms of the modifiers in `text`, except those inside a glossary name such as "gross profit"."""
    return _match_terms(_MODIFIER, text)


@by_glossary
def find_question_modifiers(question: str) -> frozenset[str]:
    """Return the terms of the modifiers in `question`."""
    return find_modifiers(question) | _match_terms(_QUESTION_MODIFIER, question)


def _match_terms(pattern: re.Pattern[str], text: str) -> frozenset[str]:
    terms = frozenset(term for word in pattern.findall(fold(text)) for term in label_terms(word))
    return terms.intersection(label_terms(text)) if terms else terms
