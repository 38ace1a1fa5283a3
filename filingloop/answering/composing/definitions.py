"""Named figures, such as "free cash flow": as they are usually defined, or as the question itself defines them."""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

OPERATOR = re.compile(
    r"[+*/÷×]| [-x] |\b(?:plus|minus|less|over|divided by|(?<!many )times|multiplied by|as a (?:percent\w*|%) of)\b"
)
_GIVEN = re.compile(
    r"(?:[,.?] (?:where|taking|with|define|defining|calculate|treat) (?P<name>[\w&' -]{2,40}?) (?:is|as|=|taken as"
    r"|defined as)"
    r"|[.?] (?P<subject>[\w&' ()-]{2,50}?) (?:here )?(?:is|are) (?:defined|calculated|computed) as"
    r"|[.?] use|[,.?]? \(?(?:defined|calculated|computed|measured|expressed) (?:here )?(?:as(?! a )|by)|, (?:i\.e\.,?"
    r"|that is,?|meaning|using|taking|as(?! a )))"
    r":? (?P<words>(?:[^.?]|\.\d)+)"
)
_ASIDE = re.compile(r" ?\((?P<words>(?:[^()]|\([^()]*\))+)\)|, (?P<between>[^,]+),")
# It may name only the balances that the usual formulas have. "Average tangible equity" makes another formula.
_BASIS = re.compile(
    r",? \(?(?:using|based on|on|with) (?:the )?(?P<kind>average|year-end|ending|closing)"
    r"(?:,? (?:total|net|(?:share|stock)holders'?|equity|assets|fixed|inventor(?:y|ies)|accounts|receivables?|payables?"
    r"|balances?|pp&e|cost of sales|cogs|revenue|sales"
    r"|and|with|an?|36\d[- ]days?(?: year)?)(?![\w-]))*\)?,?(?= for | in |[?.]|$)"
)
_CONTINUATION = re.compile(rf"{OPERATOR.pattern}|\b(?:excluding|including|net of|before|after|in|for)\b")


class Formula(NamedTuple):
    words: str
    is_disputed: bool = False
    is_percent: bool = False


@cache
def usual_formulas() -> dict[str, Formula]:
    stored = tomllib.loads(files(__package__).joinpath("formulas.toml").read_text("utf-8"))
    return {
        name: Formula(words, kind == "disputed", "percentage" in words)
        for kind, entries in stored.items()
        for names, words in entries.items()
        for name in names.split("|")
    }


def named_in(text: str) -> list[str]:
    """The usual formulas that it names, in order."""
    names = "|".join(map(re.escape, sorted(usual_formulas(), key=len, reverse=True)))
    return re.findall(rf"\b(?:{names})\b", text)


def take_definition(text: str) -> tuple[str, str, str]:
    """The question without its definition, the name that is defined if one is given, and the definition's words."""
    for match in _GIVEN.finditer(text):
        if OPERATOR.search(words := match["words"]):
            words = words[: words.rfind(")")] if words.count(")") > words.count("(") else words
            rest = text[: match.start()] + text[match.start("words") + len(words) :].lstrip(")")
            if last := re.fullmatch(r"(.+) as ([\w&]+)", words):  # "using operating income plus D&A as EBITDA"
                return rest, last[2], last[1]
            return rest, match["name"] or match["subject"] or "", words
    for match in _ASIDE.finditer(text):
        before, words = text[: match.start()], match["words"] or match["between"]
        if (
            before
            and OPERATOR.search(words)
            and not _CONTINUATION.match(words)  # ", less dividends," continues the question and defines nothing
            and not re.search(rf"(?:{OPERATOR.pattern}|\b(?:was|is|were|of|the))\s*$", before)
        ):
            names = named_in(before)
            return before + text[match.end() :], names[-1] if names and before.endswith(names[-1]) else "", words
    return text, "", ""


def take_basis(text: str) -> tuple[str, bool | None]:
    """The question without its "using average equity", and whether balances are averaged, if it says."""
    text, inside = re.subn(r"\breturn on average (?:total )?", "return on ", text)
    if not (match := _BASIS.search(text)) or not named_in(text[: match.start()]):
        return text, True if inside else None
    return text[: match.start()] + text[match.end() :], match["kind"] == "average"
