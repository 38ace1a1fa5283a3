"""Words of a question that look like time or arithmetic, but belong to a line item's name.

The question parser matches only lower case, so `mask_names` hides such words from it by writing them in upper case.
"""

import re

_PERIOD_NOUN = (
    r"(?:(?:fiscal|prior|previous|reporting|year|year-ago|first|second|third|fourth|three|six|nine|twelve|\d+)[- ])*"
    r"(?:periods?|quarters?|years?|months?|weeks?|time|date|q[1-4])\b"
)
_FUNCTION_WORD = (
    r"(?:in|of|on|for|from|to|at|by|as|or|and|than|between|over|during|since|across|versus|vs|compared|relative|rates?"
    r"|percent\w*|year|yoy|y/y|quarter|qoq|last|this|was|were|is|did|the)\b"
)
_NAME_PARTS = re.compile(
    rf"""
    \b(?:comparable|same|corresponding)(?=[-\ ][a-z])(?![-\ ](?:{_PERIOD_NOUN}|as\b))
    | \bend(?=[-\ ](?:markets?|users?|customers?|uses?)\b)
    | \bover(?=\ time\b|[-\ ]the[-\ ]counter|\ \d+\ days)
    | \bcombined(?=\ (?:loss\ )?ratio)
    | \bcumulative(?=\ (?:translation|foreign|currency|effect|preferred|catch|unrealized))
    | \baggregate(?=\ (?:intrinsic|principal|market|fair|purchase|notional|carrying|grant))
    | \bannuali[sz]ed(?=\ (?:recurring|run|base|contract|premium|net\ charge))
    | (?:(?<=^the\ )|(?<=was\ )|(?<=were\ )|(?<=is\ )|(?<=are\ )|(?<=\bin\ )|(?<=\bon\ )|(?<=\ the\ )|^)
        growth(?=\ [a-z])(?!\ {_FUNCTION_WORD})
    | \bhigher(?=\ education) | \blower(?=[-\ ]of[-\ ]cost|\ 48)
    | \bchange(?=[-\ ](?:in|of)[-\ ]control) | (?<=climate\ )change | (?<=temporary\ )difference
    | \bgrowth(?=\ (?:capex|capital|products?|markets?|portfolio|segment|funds?)\b)
    """,
    re.VERBOSE,
)
# In "effect of exchange rate changes", the change is the cause of the item.
_CAUSE = re.compile(
    r"\b((?:effect|impact|gain|loss|charge)(?:e?s)? (?:of|from|on|due to) (?:(?!and )[\w%.-]+ ){0,3}?)"
    r"(changes?|increases?|decreases?)\b(?= (?:in|on) (?!@|(?:fiscal|fy|the latest|the prior|\d))|$)"
)
_HAS_AUXILIARY = re.compile(r"\b(?:did|does|has|have)\b")


def mask_names(folded: str) -> str:
    """Returns `folded` with the words that belong to a name in upper case, at the same offsets."""
    text = _NAME_PARTS.sub(lambda match: match[0].upper(), folded)
    if _HAS_AUXILIARY.search(text):  # "change" is then the verb
        return text
    return _CAUSE.sub(lambda match: match[1] + match[2].upper(), text)
