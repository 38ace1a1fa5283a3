"""The route for what a Chinese filing states as a form does: a label with its value, or a ticked box."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from filingloop.answering.amounts import amounts_in
from filingloop.answering.ask import Ask, Expected
from filingloop.answering.chinese.translation import name_of
from filingloop.answering.findings import Finding
from filingloop.answering.naming import naming_terms
from filingloop.documents.sentences import split_sentences
from filingloop.documents.tables.lines import SEPARATOR
from filingloop.documents.text import HAN, fold, simplified
from filingloop.retrieval.terms import find_terms, label_terms
from filingloop.schemas.answer import Route
from filingloop.schemas.document import Document, Range

# Any firm that a filing describes has these, so it matters whose they are.
_OF_ANY_FIRM = (
    "法定代表人 注册资本 成立日期 注册地址 办公地址 邮政编码 电话 传真 电子信箱 网址 经营范围 主营业务 全称"
    " 英文名称 董事长 总经理 行长 控股股东 实际控制人"
)
_OF_THE_FILER = (
    "股票代码 股票简称 中文简称 上市交易所 会计师事务所 律师事务所 保荐机构 签字会计师 保荐代表人 董事会秘书"
    " 证券事务代表 财务负责人 审计意见 发行股数 发行价格 每股面值"
)
_HOLDER = r"均?[为是系](?!本?公司|发行人|其|否)(?:自然人)?(?P<value>[^，。；：（\n的了]{2,40})(?=[，。；（])"
_STATEMENTS = {
    "控股股东": rf"控股股东(?:[、和及暨]实际控制人)?{_HOLDER}",
    "实际控制人": rf"(?:控股股东[、和及暨])?实际控制人{_HOLDER}",
    "主营业务": r"(?:主[营要]业务[为是]|主要从事)：?(?P<value>[^，。；：\n]{4,80})(?=[，。；])",
}
_NAME = re.compile("姓 ?名|名 ?[称稱]")
_BESIDE_NAME = frozenset(("名称", "姓名", "名字", "聘请", "聘任", "本次", "发行", "拟", "股票"))
_FIRM = re.compile("有限(?:责任)?公司|事务所|合伙|厂$|该公司")
_LONGEST_LINE, _LOOK_BACK, _MOST_HOLDERS = 160, 14, 6
_LABELLED = re.compile(
    rf"(?:^|(?<= ))(?:[(（]?\d\d?[、.)）] ?)?((?:[{HAN}] )?[{HAN}A-Za-z（）()-]{{1,24}}) ?[:：] ?(?:\| )?"
)
_DEFINED = re.compile(r"(?P<labels>[^|：]+?)：? (?:\| )?指 (?:\| )?(?P<value>[^|，。；]+)")
_SPACED = re.compile(rf"([{HAN}（）()]{{2,24}}) (?=[^。；：]+$)")
_RANGE = re.compile(r"\d ?[万亿]?元? ?[至~～–—-] ?-?\d[\d,.]* ?[万亿]?元")
_BOXES = "□☐√☑☒■✓✔"
BOX = re.compile(f"[{_BOXES}]")
_OPTIONS = re.compile(rf"(?P<before>[^{_BOXES}]*)(?:[{_BOXES}] ?[^{_BOXES}]+){{2,4}}")
_TICKED = re.compile(rf"[√☑☒■✓✔] ?([^{_BOXES}|]*[^{_BOXES}|\s])")
_SURE = 0.98


class Field(NamedTuple):
    values: tuple[Range, ...]  # several where a column lists the holders of an office
    line: int


def _name(label: str) -> frozenset[str]:
    return name_of(tuple(naming_terms(label))) - _BESIDE_NAME


class Forms:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._lines = [Range(*line.span()) for line in re.finditer(".+", document.text)]
        self._of_any_firm = set(map(_name, _OF_ANY_FIRM.split()))
        self._prescribed = self._of_any_firm.union(map(_name, _OF_THE_FILER.split()))

    def is_prescribed(self, ask: Ask) -> bool:
        """Whether a field is the place for it, before any table."""
        return _name(ask.subject) in self._prescribed

    def field(self, ask: Ask) -> Finding | None:
        """A filing describes its own company first. What recurs must agree."""
        name, year = _name(ask.subject), ask.when.dating.year
        is_now = not ask.when.is_particular or (year and year == self._document.profile.fiscal_year)
        if not name or not is_now or ask.change or ask.expected is Expected.JUDGEMENT:
            return None
        is_filers = name in self._prescribed and name not in self._of_any_firm
        fields = [each for each in self._fields.get(name, ()) if is_filers or self._is_own(each.line)]
        if not fields:
            return self._stated(name)
        votes = Counter(find_terms(self._document.slice(each.values[0]))[:3] for each in fields)
        first = next(iter(votes.values())) / votes.total()
        is_sure = name in self._of_any_firm or first >= (0.5 if is_filers else 1)
        return self._finding(ask, fields[0], is_sure and len(fields[0].values) == 1)

    def unread(self, ask: Ask) -> Finding | None:
        """A row of that name with no figure that can be taken, such as a forecast's range. It is for a person."""
        name = _name(ask.subject)
        for line in self._lines if name else ():
            label, _, rest = self._document.slice(line).partition(SEPARATOR)
            if len(label) < 40 and _RANGE.search(rest) and _name(label) == name:
                start = line.start + len(label) + len(SEPARATOR)
                return self._quoted(Range(start, start + len(rest.partition(SEPARATOR)[0])), line, is_sure=False)
        return None

    def _stated(self, name: frozenset[str]) -> Finding | None:
        """A prospectus says in set words who controls the company, and what it does."""
        pattern = next((each for role, each in _STATEMENTS.items() if _name(role) == name), None)
        text = simplified(self._document.text) if pattern else ""
        if not (found := list(re.finditer(rf"(?<![母子分限市团任券该])(?:公司|发行人)的?{pattern}", text))):
            return None
        names = {re.sub(r"先生|女士|夫妇|\W|[和及与]", "", each["value"]) for each in found}
        is_agreed = name == _name("主营业务") or all(each in max(names, key=len) for each in names)
        best = found[0] if name == _name("主营业务") else max(found, key=lambda each: len(each["value"]) * is_agreed)
        line = self._lines[bisect_right(self._lines, best.start(), key=lambda each: each.start) - 1]
        sentences = split_sentences(self._document.text, line.start, line.end)
        around = next(each for each in sentences if each.end >= best.end())
        return self._quoted(Range(*best.span("value")), around, is_agreed)

    def ticked(self, ask: Ask) -> Finding | None:
        """The box under a heading that has the question's words, and few others. "适用" only says that text follows."""
        spare = set(label_terms("是否 存在 有无 有没有 没有 发生 情况 事项 说明 相关 需要 需 适用"))
        asked, found = _name(ask.subject) - spare, []
        for heading, place, around in self._ticks if asked else ():
            if asked <= heading and len(heading - spare - asked) <= len(asked) / 2:
                found.append((len(heading - spare - asked), place, around))
        nearest = [(place, around) for adds, place, around in found if adds == min(found, key=lambda each: each[0])[0]]
        said = {fold(self._document.slice(place)) for place, _ in nearest}
        if len(said) != 1 or said == {"适用"}:
            return None
        return self._quoted(*nearest[0], is_sure=True)

    def _finding(self, ask: Ask, field: Field, is_sure: bool) -> Finding | None:
        document, place = self._document, field.values[0]
        last = next(each for each in self._lines[field.line :] if each.end >= field.values[-1].end)
        around = Range(self._lines[field.line].start, last.end)
        amounts = amounts_in(document, place) if ask.may_be_figure else []
        if amounts and (ask.needs_figure or amounts[0].unit) and amounts[0].place.start - place.start <= 4:
            amount, rest = amounts[0], document.text[amounts[0].place.end : place.end]
            # "不超过" is a bound, and a bare figure has its unit somewhere else.
            if re.search("[不约]", document.text[place.start : amount.place.start]):
                return self._quoted(Range(place.start, amount.place.end), around, is_sure=False)
            is_sure = is_sure and bool(amount.unit) and re.match(r"(?:人民币)?(?:\W*$|[（(，])", rest) is not None
            return replace(self._quoted(amount.place, around, is_sure), value=amount.figure.value, unit=amount.unit)
        finding = self._quoted(place, around, is_sure and not re.search("[:：](?!/)|^详?见", document.slice(place)))
        return None if ask.needs_figure else replace(finding, text="; ".join(map(document.slice, field.values)))

    def _quoted(self, place: Range, around: Range, is_sure: bool) -> Finding:
        text, evidence = self._document.slice(place), self._document.slice(around)
        finding = Finding(text, _SURE, place, evidence, source="layout", route=Route.COVER)
        return finding if is_sure else replace(finding, confidence=0.5, rival=0.4, is_doubted=True)

    def _is_own(self, number: int) -> bool:
        """Whether the firm that was last named above the line is the filer."""
        company = fold(self._document.profile.company)
        if _DEFINED.match(self._document.slice(self._lines[number])):
            return True
        for line in reversed(self._lines[max(number - _LOOK_BACK, 0) : number + 1]):
            text = fold(self._document.slice(line)).replace(" ", "")
            if company and company in text and not re.search(f"{re.escape(company)}.{{0,8}}[子分]公司", text):
                return True
            if _FIRM.search(text) and line is not self._lines[number]:
                return False
        return number <= _LOOK_BACK or fold(self._document.slice(self._lines[number])).startswith(("公司", "发行人"))

    @cached_property
    def _fields(self) -> dict[frozenset[str], list[Field]]:
        fields = defaultdict(list)
        for number, line in enumerate(self._lines):
            for label, values in self._labelled(number) if line.end - line.start <= _LONGEST_LINE else ():
                if values and any(map(str.isalnum, self._document.slice(values[0]))):
                    fields[_name(label)].append(Field(values, number))
        return fields

    def _labelled(self, number: int) -> Iterator[tuple[str, tuple[Range, ...]]]:
        line, cells = self._lines[number], self._cells(number)
        text = self._document.slice(line)
        if defined := _DEFINED.match(text):
            meaning = Range(line.start + defined.start("value"), line.start + defined.end("value"))
            labels = re.split("[、/，]", defined["labels"])
            yield from ((label, (meaning,)) for label in labels if _name(label) in self._prescribed)
            return
        if colons := list(_LABELLED.finditer(text)):
            above = self._document.slice(self._lines[max(number - 1, 0)])
            for colon, end in zip(colons, [*(each.start() for each in colons[1:]), len(text)], strict=True):
                is_headed = _NAME.fullmatch(colon[1]) and len(above) < 30 and _name(above) in self._prescribed
                value = text[colon.end() : end].rstrip(" |。；;，")
                value = value[:-1] if value.count("）") > value.count("（") else value
                yield (
                    above if is_headed else colon[1],
                    (Range(line.start + colon.end(), line.start + colon.end() + len(value)),),
                )
            return
        texts = list(map(self._document.slice, cells))
        known = [len(each) < 30 and _name(each) in self._prescribed for each in texts]
        below = self._cells(number + 1)
        is_pair = len(cells) == 2 and SEPARATOR in text
        if all(known) and below and _NAME.fullmatch(self._document.slice(below[0])):
            # The offices head the columns, and the next line gives the names.
            yield from zip(texts, ((each,) for each in below[1:]), strict=False)
        elif len(cells) == 3 and known[0] and _NAME.fullmatch(texts[1]):
            yield texts[0], (cells[2],)
        elif len(cells) in (2, 4) and not any(known[1::2]) and (is_pair or all(known[::2])):
            yield from zip(texts[::2], ((each,) for each in cells[1::2]), strict=True)
        elif len(cells) > 2 and any(known):
            following = map(self._cells, range(number + 1, number + 1 + _MOST_HOLDERS))
            rows = list(takewhile(lambda row: len(row) == len(cells), following))
            yield from ((texts[at], tuple(row[at] for row in rows)) for at in range(len(cells)) if known[at])

    def _cells(self, number: int) -> list[Range]:
        """A table that lost its rules has a space after its label."""
        if number >= len(self._lines):
            return []
        line = self._lines[number]
        text, cells, at = self._document.slice(line), [], 0
        for part in text.split(" ", 1) if SEPARATOR not in text and _SPACED.match(text) else text.split(SEPARATOR):
            at = text.index(part, at) + len(part)
            cells.append(Range(line.start + at - len(part), line.start + at))
        return cells

    @cached_property
    def _ticks(self) -> list[tuple[frozenset[str], Range, Range]]:
        """The terms of each heading, its one ticked option, and the two together."""
        found = []
        for above, line in zip([self._lines[0], *self._lines], self._lines, strict=False):
            text = self._document.slice(line)
            options = len(text) <= _LONGEST_LINE and BOX.search(text) and _OPTIONS.fullmatch(text)
            if options and len(ticked := list(_TICKED.finditer(text))) == 1:
                has_own = any(map(str.isalpha, options["before"]))
                heading = options["before"] if has_own else self._document.slice(above)
                place = Range(line.start + ticked[0].start(1), line.start + ticked[0].end(1))
                found.append((_name(heading), place, Range(line.start if has_own else above.start, line.end)))
        return found
