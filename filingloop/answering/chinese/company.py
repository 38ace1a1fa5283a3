"""The names that a Chinese filer goes by."""

import re

from filingloop.documents.text import HAN, simplified
from filingloop.schemas.document import Document

_SHORT_NAME = re.compile(rf"(?:股票|证券|公司|中文)简称 ?[:：|]? ?[“\"]?((?:\*?ST)?[{HAN}]{{3,8}})(?=[\s”\"]|$)")
_ENDING = re.compile("(?:集团)?(?:股份)?有限(?:责任)?公司$")
_FRONT = 15_000  # characters


def own_names(document: Document) -> list[str]:
    """In simplified characters, the longest first."""
    company = simplified(document.profile.company)
    stated = _SHORT_NAME.findall(simplified(document.text[:_FRONT])) if company else []
    core = _ENDING.sub("", company)
    names = {
        company,
        core,
        re.sub("(?:股份)?有限.*", "", company),
        *(name for name in stated if not re.search("简称|代码", name)),
    }
    names |= {core[2:]} if len(core) > 5 else set()  # without its province or city
    return sorted((name for name in names if len(name) > 2), key=lambda name: (-len(name), name))


def without_names(question: str, names: list[str]) -> str:
    """A filing calls itself "公司", so the question is made to."""
    for name in names:
        # The group that owns it often has the same name.
        mentions = re.finditer(f"{re.escape(name)}(?!集团|控股|股份有|有限)(?:股份|公司)?", simplified(question))
        for found in reversed(list(mentions)):
            question = f"{question[: found.start()]}公司{question[found.end() :]}"
    return question
