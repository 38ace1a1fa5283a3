"""Cuts a reader's answer down to what was asked, where it has taken in the words around it."""

import re

from filingloop.documents.text import simplified
from filingloop.schemas.document import Range

_MARKS = "，,。；;：:、！!？? \n"
# What joins a sentence's subject to the answer. No word that negates, hedges or dates it is among these.
_LINK = re.compile("是指?|[为指即于了，,：:]|位于|设有|分为|属于")
_PREPOSITION = re.compile("[在由以有]")  # a link only where the question has it too, as in 在哪里
_SUBJECT = re.compile("[他她它]们?|[其该的]|本?公司|发行人")
_WANTS_ALL = re.compile("还是|为什么|为何|怎么|怎样|如何")  # a choice among the question's own words, or a whole clause
# A noun after 什么 or 哪家 may end the name that is asked for (什么银行), and one after 多少 is the unit.
_AFTER_ASKING = re.compile(r"(?:谁|哪里|何时|什么时候|哪一?年|什么(?=的))([^谁哪何什]+?)[？?。\s]*$")


def trimmed(question: str, answer: str) -> Range:
    """Of "公司的主要产品为水泵，" for 主要产品是什么, the place of 水泵."""
    import rjieba

    question, answer = simplified(question), simplified(answer)
    end = len(answer.rstrip(_MARKS))
    if tail := _AFTER_ASKING.search(question):
        end = len(answer[:end].removesuffix(tail[1])) or end
    start = position = len(answer) - len(answer.lstrip(_MARKS))
    if not _WANTS_ALL.search(question):
        for word in rjieba.cut(answer[start:end], False):
            position += len(word)
            if position < end and (_LINK.fullmatch(word) or (_PREPOSITION.fullmatch(word) and word in question)):
                start = position
            elif word not in question and not _SUBJECT.fullmatch(word):
                break
    return Range(start, end) if start < end else Range(0, len(answer))
