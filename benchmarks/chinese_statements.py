"""Questions on invented statements in the manner of Chinese filings."""

import re
import tomllib
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from benchmarks.shared import ROOT
from filingloop.schemas.document import Range

_FILE = tomllib.loads((ROOT / "benchmarks/wordings/chinese_statements.toml").read_text("utf-8"))
_SLOT = re.compile(r"<([a-z]+\d?)>")
_CAUSES = "{下游需求|原材料价格|产品售价|销售规模|人工成本}{上升|下降|大幅波动|持续增长}"
_LISTS = {"people": "person", "firms": "firm", "products": "product", "fields": "field", "moneys": "money"}
_LISTS |= {"percents": "percent", "projects": "project"}


class Asked(NamedTuple):
    question: str
    passage: str
    answer: Range | None


def _chosen(pattern: str, random: Random) -> str:
    return re.sub(r"\{(.*?)\}", lambda choice: random.choice(choice[1].split("|")), pattern)


def _value(kind: str, random: Random) -> str:
    if kind in _FILE["kinds"]:
        return random.choice(_FILE["kinds"][kind].split())
    if kind in _LISTS:
        *first, last = (_value(_LISTS[kind], random) for _ in range(random.randint(2, 3)))
        return "、".join(first) + random.choice("和及、") + last
    number, size, gap = random.randint, 10 ** random.uniform(1, 5), random.choice(("", " "))
    pattern = {
        "person": "<surname><given>",
        "firm": "{<city>|}<brand><trade>{有限公司|股份有限公司|有限责任公司}",
        "broker": "<brand>证券{股份有限公司|有限责任公司}",
        "lawyer": "<city><brand>律师事务所",
        "auditor": "<brand>会计师事务所{（特殊普通合伙）|有限公司|}",
        "address": f"<city>市<brand>{{区|工业园}}<brand>路{gap}{number(1, 999)}{gap}号",
        "business": "<product>{|、<product>}的{研发、生产和销售|生产与销售|设计、制造及服务}",
        "project": "<product>{扩产|技术改造|生产基地建设}项目",
        "opinion": "{标准无保留意见|保留意见|无法表示意见}",
        "cause": _CAUSES,
        "money": f"{{{size:,.2f}{gap}万元|{size / 100:.2f}{gap}亿元|{size * 1000:,.2f}{gap}元|{size:,.0f}{gap}万元}}",
        "shares": f"{{{size:,.0f}{gap}万股|{size * 1000:,.0f}{gap}股}}",
        "price": f"{random.uniform(0.2, 30):.2f}{gap}元",
        "percent": f"{{{random.uniform(1, 90):.2f}|{number(3, 80)}}}%",
        "persons": f"{size / 10:,.0f}{gap}{{人|名}}",
        "count": f"{number(2, 200)}{gap}项",
        "duration": f"{{{number(6, 36)}{gap}个月|{number(1, 5)}{gap}年|三年|两年}}",
        "year": f"{number(1998, 2024)}{gap}年",
        "date": gap.join(map(str, (number(1995, 2024), "年", number(1, 12), "月", number(1, 28), "日"))),
    }[kind]
    return _SLOT.sub(lambda slot: _value(slot[1], random), _chosen(pattern, random))


def _said(statement: dict, random: Random) -> tuple[str, list[tuple[str, Range]]]:
    """The statement with its slots filled, and each question with the place of its answer."""
    text, places, values = "", {}, {}
    for index, part in enumerate(_SLOT.split(_chosen(statement["says"], random))):
        if index % 2:
            value = _value(part.rstrip("23"), random)
            if part in ("year2", "year3"):
                value = f"{int(values['year'][:4]) + int(part[-1]) - 1}年"
            places[part], values[part] = Range(len(text), len(text) + len(value)), value
            part = value
        text += part
    patterns = [(_chosen(random.choice(statement[slot]), random), slot) for slot in statement if slot != "says"]
    return text, [
        (_SLOT.sub(lambda named: values[named[1]].replace(" ", ""), pattern) + "？", places[slot])
        for pattern, slot in patterns
    ]


def invented(count: int, random: Random) -> Iterator[Asked]:
    """A third have no answer: the statement is another, or it is cut off before the answer."""
    for _ in range(count):
        (text, asked), (other, _) = (_said(each, random) for each in random.sample(_FILE["statement"], 2))
        question, place = random.choice(asked)
        start, end = place.start, place.end
        before = text[: max(text.rfind(mark, 0, start) for mark in "，；。\n") + 1]
        if (draw := random.random()) < 0.33:
            is_cut = draw < 0.18 and len(before) > 15 and "分别" not in text
            # Two statements may tell the same fact.
            shared = any(word in question and word in other for word in ("控股", "控制人", "审计", "事务所", "原材料"))
            if is_cut or not shared:
                yield Asked(question, before if is_cut else other, None)
        elif draw < 0.45:
            yield Asked(question, other + text, Range(len(other) + start, len(other) + end))
        else:
            yield Asked(question, text + other * (draw < 0.55), Range(start, end))
