"""Whether a question asks for a percentage. "Rate", "margin" and "yield" imply one only as the head of their phrase."""

import re
from enum import Enum, auto


class Percentage(Enum):
    CERTAIN = auto()
    LIKELY = auto()  # an amount is possible too
    POSSIBLE = auto()  # an amount is likelier
    EXCLUDED = auto()


# A percentage after a number is part of a name, as in "the 4.5% notes".
_EXPLICIT = re.compile(r"(?<!\d )(?<!\d-)\bper ?cent(?:age)?s?\b(?![- ]of[- ]completion)|(?<!\d)(?<!\d )%")
_AS_AMOUNT = re.compile(r"\b(?:in (?:us )?dollars|dollar (?:amount|terms|value)|margin dollars|amounts? of)\b|\bin \$")
_AFTER_HEAD = (
    r"(?:on|of|for|in|at|to|from|by|as|and|or|with|under|over|during|between|since|than|that|which|if|per|before|after"
    r"|versus|vs|was|were|is|are|did|does|do|has|have|had|will|would|be|go|come|stand|work|average|apply|applicable|paid"
    r"|last|this|year|yoy|quarter|fiscal|fy\w*|q[1-4]|change|increase|decrease|decline|grow|growth|rise|fall|drop|move"
    r"|higher|lower|expand|expansion|contract|improve|improvement|guidance|outlook|forecast|target|assumptions?|range"
    r"|\w+ly|\w{3,}ed|excluding|including|using|according)\b"
)
_HEAD = re.compile(rf"(?P<modifier>[\w&]+[- ])?\b(?P<noun>rate|margin|yield)s?(?=$|[^\w -]| [^a-z]| {_AFTER_HEAD})")
_AMOUNT_RATES = re.compile(r"exchange|run|daily|day|hourly|room|burn|charter|freight|billing|wage|spot|forward|fx")
_PERCENT_RATES = re.compile(
    r"tax|effective|statutory|federal|state|interest|discount|growth|coupon|borrowing|average|what|which|the|operating"
    r"|profit|income|net|pretax|ebit|ebitda|flow|fcf|"
)
_GAAP_VARIANT = re.compile(r"\b(?:adjusted|non-gaap|comparable|core|underlying) gross margin")
# These pass the type of their object through: "the change in the tax rate" is a percentage too.
_TRANSPARENT = re.compile(
    r"^.*?(?=\b(?:what|how)\b)|\b(?:change|increase|decrease|decline|growth|difference|average|mean|range|level)s? "
    r"(?:in|of|between)\b"
)
_SUBORDINATE = re.compile(r"\w (?:of|on|in|at|from|to|that|which|with) ")
_RETURN_RATIO = re.compile(
    r"\breturn on (?:(?!plan |pension )[\w'-]+ ){0,4}?(?:equity|assets|capital|investment|sales|revenue)\b"
)


def classify_percentage(folded: str) -> Percentage:
    """Returns how likely the answer to the English question `folded` is to be a percentage."""
    if _EXPLICIT.search(folded):
        return Percentage.CERTAIN
    if _AS_AMOUNT.search(folded):
        return Percentage.EXCLUDED
    if _RETURN_RATIO.search(folded):
        return Percentage.CERTAIN
    text = _TRANSPARENT.sub("", folded)
    head = _HEAD.search(text)
    if not head:
        return Percentage.POSSIBLE if re.search(r"\breturn on\b", text) else Percentage.EXCLUDED
    modifier = (head["modifier"] or "").strip("- ")
    if head["noun"] == "rate" and _AMOUNT_RATES.fullmatch(modifier):
        return Percentage.EXCLUDED
    if _SUBORDINATE.search(text, 0, head.start("noun")):  # "the effect of state taxes on the tax rate"
        return Percentage.POSSIBLE if "how much" in text else Percentage.LIKELY
    if head["noun"] == "margin" and modifier in ("gross", "contribution"):
        return Percentage.LIKELY if _GAAP_VARIANT.search(text) else Percentage.POSSIBLE
    return Percentage.CERTAIN if _PERCENT_RATES.fullmatch(modifier) else Percentage.LIKELY
