"""Detects questions whose answer is a breakdown or a series, which no single value answers."""

import re

from filingloop.documents.text import fold

_DIMENSION = (
    r"(?:(?:operating|reportable|reporting|business|major|geographic(?:al)?|product|end) )*"
    r"(?:segments?|geograph\w+|regions?|areas?|countr(?:y|ies)|products?|lines?|categor(?:y|ies)|class(?:es)?|types?"
    r"|divisions?|business(?:es)?|units?|markets?|channels?|brands?|jurisdictions?|components?|quarters?|years?)"
)
_MULTIPLE_VALUES = re.compile(
    rf"(?<!divided )(?<!multiplied )(?<!year )(?<!paid )(?<!held )\bby {_DIMENSION}"
    r"(?=\W*$|,| and | or | for | in | at )"
    rf"|\b(?:per|across|each(?: of (?:the|its))?) (?!years?\b|quarters?\b|units?\b|class){_DIMENSION}\b"
    r"|\beach (?:of the (?:\w+ ){0,3})?(?:fiscal )?(?:year|quarter)s?\b"
    r"|(?:^|\b(?:was|were|is|are) (?:the )?)segment (?!with\b|that\b|[a-z\d]\b)"
    r"|\bbreak ?down\b|\bbroken (?:down|out)\b|\bdisaggregat|\b(?:maturity|repayment) (?:schedule|profile)\b"
    r"|(?:分|按|各个?)(?:地区|区域|产品|行业|业务|分部|季度|板块)|构成情况"
)


def asks_for_multiple_values(question: str) -> bool:
    return bool(_MULTIPLE_VALUES.search(fold(question)))
