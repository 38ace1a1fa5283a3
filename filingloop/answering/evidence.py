"""The signals by which a table cell is judged to be the figure that a question asks for."""

import re
from collections import defaultdict
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from filingloop.answering.ask import QUALIFIER, Ask, Expected
from filingloop.answering.chinese.statements import is_change_column, is_of_another, prescribed_line
from filingloop.answering.line_items import Guess, LineItem, LineItems, caption_of, names_of, shipped_items, spelled
from filingloop.answering.naming import (
    FILLER,
    NEUTRAL,
    OPTIONAL,
    has_tail,
    is_owners_share,
    mentioned_terms,
    naming_terms,
    own_name,
    required_terms,
    term_of,
)
from filingloop.answering.timing import Wanted
from filingloop.documents.numbers import PERCENT, SHARES
from filingloop.documents.tables.periods import is_balance
from filingloop.documents.text import fold, is_chinese
from filingloop.retrieval.search import RowHit
from filingloop.retrieval.terms import by_glossary, find_terms, label_terms
from filingloop.schemas.document import Cell, Document, Row, Table


class Signals(NamedTuple):
    """Each is about 0 to 1. `weights.json` holds what each is worth."""

    covered: float  # the share of the question's terms that the cell's label, caption, heading or title has
    all_covered: float
    in_label: float  # the share that the label itself has
    lacks_kind: float  # the question says "expense" or "cost", and the row does not
    label_adds: float  # words in the label that the question did not ask for: "*deferred* revenue"
    caption_adds: float
    heading_adds: float  # a segment, a class, a change
    title_adds: float
    same_words: float  # none missing and none added
    specific: float  # likewise, counting the title, and the subject has several words
    in_statement: float
    statement_line: float  # the same words, and in a statement
    set_apart: float  # in a table of segments, of the parent alone, or of adjusted or pro forma figures
    names_part: float  # the question is no usual one, and has words of both the label and what stands over it
    recurs: float  # the same figure stands in other tables
    is_total: float
    asked_total: float  # the question says "total", and so does the label
    wrong_unit: float
    wrong_kind: float  # a movement where a balance is wanted, or the reverse
    other_period: float  # undated; or the year to date, where the question is silent and a quarter is likelier
    is_nil: float
    is_known: float  # filers give its name to the line item that the question most likely means
    known_likeness: float  # how like that item's wordings the question is
    known_share: float  # the share of the rows of that name that are that item
    known_line: float  # it is known, stands in a statement, and is for the whole company
    is_placed: float  # it has a name of the item's that depends on what stands around it, or is written out for it
    loosely_known: float  # the question also has words that the item's wordings lack
    is_other_item: float  # the question is a usual one, and this is the name of another item
    is_the_qualifier: float  # it is what the question excludes or includes: "debt, excluding *the current portion*"
    of_others: float  # it is the noncontrolling interests' share, and they were not asked about
    wrong_term: float = 0  # current where long-term is wanted, or the reverse; or just what is to be left out
    is_reworded: float = 0  # how far the question is from the usual words that it is taken in
    is_outdone: float = 0  # it fails a check, and a row with the name asked for passes them all
    is_part: float = 0  # a row with the same words has a far larger figure
    relevance: float = 0  # the ranker's opinion of the row

    @property
    def is_named(self) -> bool:
        """In the question's words, or by a usual name for what it means."""
        return bool(self.same_words or (self.known_likeness > 0.8 and not self.heading_adds))

    @property
    def is_sound(self) -> bool:
        """However good the rest looks, a cell that is not may be something other than what was asked."""
        return bool((self.all_covered or self.is_known) and not (self.wrong_unit or self.wrong_term or self.of_others))


class Candidate(NamedTuple):
    table: Table
    row: Row
    cell: Cell


_PLAINLY_MEANT = 0.55
_KINDS = frozenset(find_terms("expense cost"))
_NO_PARTS = frozenset(
    label_terms("current revenue assets liabilities equity basic diluted debt cash interest dividends")
)
_ACQUIRED = frozenset(find_terms("acquired acquisitions"))
_PARTS = frozenset(find_terms("segment geograph"))
_BASIC_AND_DILUTED = frozenset(find_terms("basic and diluted"))
_STATEMENT = re.compile(
    r"statements? of (?:consolidated )?(?:\w+ (?:and )?){0,2}?"
    r"(?:operations|income|earnings|cash flows?|financial (?:position|condition)|profit|loss)"
    r"|balance sheets?|(?:income|cash flows?) statements?"
    r"|(?:资产负债|利润(?:分配)?|损益|现金流量|财务状况|综合收益|全面收益)表(?![日中内外]|补充|项目|附注|.{0,6}[有相]关)"
    r"|主要(?:会计|财务)(?:数据|指标)|财务(?:概要|摘要)|^财务指标"
)
# A title that refers to a statement, or heads an extract of one
_MENTION = re.compile(
    r"\b(?:following|follows|included|recorded|recognized|reported|presented|classified|within|[io]n (?:our|the)"
    r"|selected|summary|(?:statement|sheet|operations|income) (?:data|information))\b"
)
_SET_APART = re.compile(
    r"\bsegments?\b|\bparent\b|registrant only|guarant|obligor|pro ?forma|non-gaap|\badjusted\b|equity[- ]method"
    r"|\bacqui(?:sitions?|red)\b|investees?|unconsolidated|variable interest|\bvies?\b|discontinued|held for sale"
    r"|summari[sz]ed (?:financial|statement|balance)|geograph|deferred tax (?:assets|liabilities)|joint ventures?"
    r"|(?<!属于)(?<!归属)(?<!合并及)母公司(?![和及]主要)|(?<![和及]主要)子公司|分部|分季度|联营|合营|参股|该公司|备考|盈利预测"
    r"|递延所得税|关联(?:方|交易)|调整(?:前|情况)|年初财务报表"
)
_CONSOLIDATED = re.compile("consolidated|合并|综合|主要|财务[指概摘]")
_SHARE_COUNTS = frozenset(("weighted_shares", "share", "股本", "总股本"))
_TOTAL = re.compile("^(?:total|consolidated)|[合总] ?计$")
_MOVEMENT = re.compile(r"\b(?:changes?|increase|decrease)\b.*\b(?:assets|liabilities|working capital|in:?$)")


@by_glossary
def _read_title(title: str) -> tuple[bool, frozenset[str]]:
    """Whether it heads a primary statement, and the terms that set its table apart from the whole company's."""
    text = fold(title)
    apart = frozenset(term for match in _SET_APART.finditer(text) for term in label_terms(match[0]))
    return bool(_STATEMENT.search(text)) and not _MENTION.search(text) and not apart, apart


def is_statement(title: str) -> bool:
    return _read_title(title)[0]


class Judge:
    """Works out the signals of one filing's cells."""

    def __init__(self, document: Document, items: LineItems | None = None) -> None:
        self._document, self._items = document, items or shipped_items()
        self._guesses: dict[Ask, list[Guess]] = {}
        self._is_chinese = is_chinese(document.text)
        self._company = frozenset(() if self._is_chinese else label_terms(document.profile.company))
        self._tables_with: dict[Decimal, set[int]] = defaultdict(set)
        self._partial_sums: set[int] = set()  # unlabelled subtotals that more rows of the same caption follow
        statements = [table.title for table in document.tables if is_statement(table.title)]
        unconsolidated = {title for title in statements if not _CONSOLIDATED.search(fold(title))}
        # Beside consolidated statements, the others are a parent's or a subsidiary's.
        parts = unconsolidated if len(set(statements) - unconsolidated) > 2 else set()
        self._of_a_part = {table.start for table in document.tables if table.title in parts}
        if self._is_chinese:
            self._of_a_part = {table.start for table in document.tables if is_of_another(document, table, parts)}
        for table in document.tables:
            for row, following in zip(table.rows, table.rows[1:], strict=False):
                if not row.label and not following.group:
                    self._partial_sums.add(row.start)
            for cell in (cell for row in table.rows for cell in row.cells):
                self._tables_with[abs(cell.value)].add(table.start)

    def known_rows(self, ask: Ask) -> list[RowHit]:
        """Those with a name that filers give to what the question may mean."""
        items = [guess.item for guess in self.guesses(ask)]
        placed = (
            RowHit(table, row)
            for item in items
            for label in item.rows_by_label
            for table, row in self._named.get(label, ())
            if any(self._placed(item, Candidate(table, row, cell)) for cell in row.cells)
        )
        return [*placed, *(hit for item in items for name in item.names for hit in self._named.get(name, ()))]

    def _placed(self, item: LineItem, candidate: Candidate) -> frozenset[str]:
        """The terms by which the cell has one of the item's names. There are none if it has not."""
        table, row, cell = candidate
        label = naming_terms(row.label)
        for name in item.rows_by_label.get(spelled(label), ()):
            near = mentioned_terms(row.label) | mentioned_terms(row.group) | mentioned_terms(cell.heading)
            if (
                near.issuperset(name.near.split())
                and (near | mentioned_terms(table.title)).issuperset(name.around.split())
                and self.is_in_statement(table) >= name.in_statement
            ):
                return label.union(name.near.split(), name.around.split())
        return frozenset()

    def is_in_statement(self, table: Table) -> bool:
        return is_statement(table.title) and table.start not in self._of_a_part

    def guesses(self, ask: Ask) -> list[Guess]:
        if ask not in self._guesses:
            self._guesses[ask] = self._guess_items(ask)
        return self._guesses[ask]

    def _guess_items(self, ask: Ask) -> list[Guess]:
        """Where a statement has a line in the question's very words, no item that goes by another name is meant."""
        name = spelled(frozenset(ask.terms) - NEUTRAL - FILLER)
        lines = [row for table, row in self._named.get(name, ()) if self.is_in_statement(table)]
        if self._is_chinese:
            return [prescribed_line(ask, name, lines)] if name and lines else []
        guesses = self._items.guesses(ask, own_name(ask, self._document), self._parts)
        return [each for each in guesses if each.item.goes_by(name)] if name and not ask.verbs and lines else guesses

    @cached_property
    def _parts(self) -> frozenset[str]:
        """The words that are a whole label or caption, as "Products" is, but for those that any statement has."""
        names = {
            naming_terms(text) for hits in self._named.values() for _, row in hits for text in (row.label, row.group)
        }
        return frozenset(term for name in names if len(name) == 1 for term in name if "_" not in term) - _NO_PARTS

    @cached_property
    def _named(self) -> dict[str, list[RowHit]]:
        named = defaultdict(list)
        for table in self._document.tables:
            for row in table.rows:
                for name in {*names_of(row), spelled(naming_terms(row.label))}:
                    named[name].append(RowHit(table, row))
        return named

    def usual(self, ask: Ask) -> Guess | None:
        """The line item that a question plainly means."""
        explained = [each for each in self.guesses(ask) if each.is_explained]
        return explained[0] if len(explained) == 1 and explained[0].likeness >= _PLAINLY_MEANT else None

    def weigh(
        self, ask: Ask, wanted: Wanted | None, candidates: list[Candidate], usual: Guess | None = None
    ) -> list[Signals]:
        """With `usual`, as if the question were in that item's usual words."""
        guesses, worded = self.guesses(ask), usual.reworded(ask) if usual else ask
        required, reworded = required_terms(worded, self._document), 1 - usual.likeness if usual else 0
        found = [self._signals(worded, required, guesses, wanted, candidate) for candidate in candidates]
        term = term_of(ask.subject) or term_of(worded.subject)
        others = (len({term, term_of(row.label, row.group)} - {""}) > 1 for _, row, _ in candidates)
        found = [
            each._replace(wrong_term=is_other or _is_left_out(ask.subject, candidate.row.label))
            for each, is_other, candidate in zip(found, others, candidates, strict=True)
        ]
        pairs = list(zip(found, (abs(candidate.cell.value) for candidate in candidates), strict=True))
        is_additive = worded.expected is not Expected.PERCENT and not worded.is_per_share
        namesakes = [
            (each.in_statement, size)
            for each, size in pairs
            if is_additive and each.is_named and not (each.wrong_unit or each.wrong_kind or each.other_period)
        ]
        # A line of a statement is no part of a note's row.
        whole = {kind: max((size for own, size in namesakes if own >= kind), default=0) for kind in (False, True)}
        has_fit = any(each.is_sound and (each.is_named or each.specific) and not each.wrong_kind for each in found)
        return [
            each._replace(
                is_part=10 * size < 9 * whole[bool(each.in_statement)],
                is_reworded=reworded,
                is_outdone=has_fit and not each.is_sound,
            )
            for each, size in pairs
        ]

    def _signals(
        self, ask: Ask, required: frozenset[str], guesses: list[Guess], wanted: Wanted | None, candidate: Candidate
    ) -> Signals:
        table, row, cell = candidate
        asked, label = frozenset(ask.terms) | self._company, naming_terms(row.label)
        by_place = next(((each, terms) for each in guesses if (terms := self._placed(each.item, candidate))), None)
        is_placed = bool(by_place and by_place[0].is_explained)
        if by_place and is_placed:  # it is judged as if it had been asked for by that name
            asked, required = asked | by_place[1], label or by_place[1]
        if label >= _BASIC_AND_DILUTED:
            asked |= _BASIC_AND_DILUTED
        if "earnings_per_share" in asked and cell.unit.endswith("/share"):
            asked |= {"net_income", "shareholder"}  # under the caption "Earnings per share", a row reads "Net income"
        own = mentioned_terms(row.label, has_tail(ask))
        near = own | mentioned_terms(caption_of(row)) | mentioned_terms(cell.heading)
        # A row labelled only "Total" is named by its caption, or failing that by the title.
        own |= frozenset() if label else mentioned_terms(row.group or table.title)
        in_title = required & mentioned_terms(table.title) - near
        complete = required <= near | in_title
        heading_adds = naming_terms(cell.heading) - asked
        adds_nothing = label <= asked and not heading_adds and row.start not in self._partial_sums
        # The titles of Chinese tables run several headings together, so they cannot name a bare total.
        adds_nothing = adds_nothing and bool(label or not self._is_chinese)
        same_words = adds_nothing and (is_placed or required <= near)
        in_statement, apart = self.is_in_statement(table), _read_title(table.title)[1]
        is_total = not row.label or bool(_TOTAL.search(fold(row.label)))
        words = len(set(label_terms(ask.subject, loose=True)) - OPTIONAL)
        telling = len(cell.value.normalize().as_tuple().digits) > 2
        names = names_of(row)
        share, guess = max(
            ((each.item.names[name], each) for each in guesses for name in names if name in each.item.names),
            key=lambda pair: (pair[1].is_explained, pair[1].likeness, pair[0]),
            default=(0, None),
        )
        if by_place and (is_placed or not guess):
            share, guess = 1, by_place[0]
        is_known = bool(guess and guess.is_explained) and row.start not in self._partial_sums
        is_usual = any(each.is_explained and each.likeness > 0.8 for each in guesses)
        names_part = (
            complete and adds_nothing and not required <= own and not any(each.is_explained for each in guesses)
        )
        # A title lists all of its table's parts, so it does not make the total one of them.
        names_part = names_part and (required <= near or self._items.names.isdisjoint(names))
        # A statement's caption may well say "net of acquisitions".
        apart |= _read_title(row.group)[1] - (_ACQUIRED if in_statement else frozenset())
        is_apart = bool(apart - asked - (_PARTS if names_part else frozenset()))
        return Signals(
            covered=(len(required & near) + 0.75 * len(in_title)) / len(required),
            all_covered=complete,
            in_label=len(required & own) / len(required),
            lacks_kind=not _KINDS.isdisjoint(ask.terms) and _KINDS.isdisjoint(near),
            label_adds=_saturated(len(label - asked) + 0.5 * is_owners_share(ask, row.label)),
            caption_adds=_saturated(len(naming_terms(row.group) - asked)) * (not in_statement),
            heading_adds=_saturated(len(heading_adds)),
            title_adds=_saturated(len(naming_terms(table.title) - asked) / 6) * (not in_statement),
            same_words=same_words,
            specific=(complete and adds_nothing) * _saturated(max(words - 1, 0)),
            in_statement=in_statement,
            statement_line=same_words and in_statement,
            set_apart=is_apart or (table.start in self._of_a_part and not apart),
            names_part=names_part,
            recurs=_saturated(len(self._tables_with[abs(cell.value)]) - 1) * telling,
            is_total=is_total,
            asked_total=is_total and "total" in ask.terms,
            wrong_unit=_wrong_unit(ask, cell.unit),
            wrong_kind=_wrong_kind(
                ask, row, cell, next((each.item.is_balance for each in guesses if each.is_explained), None)
            ),
            other_period=not cell.period or bool(wanted and not wanted.likeliest().fits(cell.period)),
            is_nil=not cell.value,
            is_the_qualifier=not label.isdisjoint(_qualifying(ask.subject))
            and not QUALIFIER.search(fold(row.label).removeprefix("less")),
            of_others="noncontrol" in label - asked and not QUALIFIER.search(fold(row.label).removeprefix("less")),
            is_known=is_known,
            known_likeness=is_known * guess.likeness if guess else 0,
            known_share=is_known * share,
            known_line=is_known and in_statement and not heading_adds,
            is_placed=is_placed,
            loosely_known=guess.likeness if guess and not is_known else 0,
            is_other_item=is_usual and not guess and not self._items.names.isdisjoint(names),
        )


@by_glossary
def _qualifying(subject: str) -> frozenset[str]:
    """The terms that a subject has only after a word such as "excluding"."""
    head, *tail = QUALIFIER.split(subject, 1)
    return (
        naming_terms("".join(tail)) - naming_terms(head)
        if naming_terms(head)
        and "_" not in "".join(set(label_terms(subject)) - {*label_terms(head), *label_terms("".join(tail))})
        else frozenset()
    )


def _is_left_out(subject: str, label: str) -> bool:
    """Cash, of "total assets net of cash"."""
    head, *tail = QUALIFIER.split(subject, 1)
    return bool(tail) and frozenset() < naming_terms(label) <= naming_terms(tail[0]) - naming_terms(head)


def _saturated(count: float) -> float:
    return count / (count + 1)


def _wrong_unit(ask: Ask, unit: str) -> bool:
    if ask.expected is Expected.PERCENT:
        return unit != PERCENT
    if ask.expected is Expected.COUNT:
        return unit not in ("", SHARES)
    if ask.is_per_share:
        return not unit.endswith("/share") if re.search("share|eps|每股", ask.subject) else unit == PERCENT
    if unit == PERCENT:
        return "ratio" not in ask.terms and "比例" not in ask.terms
    return unit.endswith("/share") or (unit == SHARES and _SHARE_COUNTS.isdisjoint(ask.terms))


def _wrong_kind(ask: Ask, row: Row, cell: Cell, of_item: bool | None) -> bool:
    """`of_item` is whether the line item that is meant is a balance."""
    if "chang" in ask.terms:
        return False
    if is_change_column(cell.heading):
        return True
    if _MOVEMENT.search(fold(row.group)) and not any(term.endswith("_cash") for term in label_terms(row.label)):
        return True
    if "to-spend" in ask.verbs:
        return bool(cell.period and not cell.period.start)
    balance = of_item if of_item is not None else ask.when.is_balance or is_balance(ask.subject)
    return bool(cell.period and balance is not None and bool(cell.period.start) == balance)
