"""The routes that need a model. Each yields its requests, and returns what it found."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any

from filingloop.answering import changes, figures, prose, taught
from filingloop.answering.ask import Ask, Expected
from filingloop.answering.chinese.translation import in_language
from filingloop.answering.composing.composer import Composer
from filingloop.answering.composing.plans import Plan
from filingloop.answering.filing import Filing
from filingloop.answering.findings import DOUBTED, NO_ANSWER_BELOW, Finding, likeliest
from filingloop.answering.reasoning import outcome
from filingloop.answering.reasoning.clues import as_input
from filingloop.answering.reasoning.items import Item
from filingloop.answering.reasoning.particulars import Particulars
from filingloop.answering.served import Models, Request
from filingloop.answering.timing import place
from filingloop.answering.validation.coverage import check_table_cell, check_table_model
from filingloop.answering.validation.figure_basis import check_figure
from filingloop.answering.validation.scale import check_scale
from filingloop.answering.validation.sentences import check_other_sentences, check_sentence
from filingloop.documents.text import has_chinese
from filingloop.models.reader import Reading
from filingloop.retrieval.terms import label_terms
from filingloop.schemas.document import Range, Table
from filingloop.schemas.lessons import Lesson

_LEADS = 4  # that each route keeps for a reviewer

Steps = Generator[Request, list[Any], Finding | None]


class Routes:
    def __init__(self, models: Models, filing: Filing, asks: Sequence[Ask]) -> None:
        self._filing, self._document, self._asks = filing, filing.document, asks
        lineup = models.lineup(filing.language)
        self.ranker, self._row_lesson = lineup.ranker.of(asks[0])
        self.reader, self.prose_lesson = lineup.reader.of(asks[0])
        self.table_model, self.formula_lesson = lineup.table.of(asks[0])
        self._rows: list[Range] = []
        self._windows: list[Range] = []

    def leads(self) -> list[Range]:
        in_turn = chain.from_iterable(zip_longest(self._rows[: 3 * _LEADS], self._windows[:_LEADS]))
        return list(dict.fromkeys(Range(lead.start, lead.end) for lead in in_turn if lead))

    def for_a_person(self, finding: Finding | None, note: str) -> Finding:
        """The question could not be properly put to the filing, so silence proves nothing. It shows a passage."""
        self._windows += islice(self._filing.search.prose(self._asks[0].subject), _LEADS)
        if not finding or (finding.confidence < NO_ANSWER_BELOW and self._windows):
            window = self._windows[0] if self._windows else Range(0, 0)
            finding = Finding("", 0, window, self._document.slice(window), route=None)
        return replace(finding, note=note, is_doubted=True)

    def from_rows(self) -> Steps:
        """By the question's own words, and by the names of the rows that reviewers chose for it."""
        found: list[Finding | None] = []
        for ask in (each for each in self._asks if each.may_be_figure and each.terms):
            found.append((yield from self._from_row(ask)))
            if (finding := found[-1]) and finding.is_plain:
                break
        if not (lesson := self._row_lesson):
            return likeliest(found)
        found = [each for each in found if each and each.row not in lesson.passed_over]
        ask = self._asks[0]
        kind = ask.expected if ask.may_be_figure else Expected.ANYTHING
        for name in lesson.rows:
            found.append(
                (yield from self._from_row(replace(ask, subject=name, terms=label_terms(name), expected=kind)))
            )
        best = likeliest(found)
        if best and any(each and each.is_plain and each.value != best.value for each in found):
            return replace(best, confidence=0.5, rival=0.5, is_doubted=True)  # no label has shown which row wins
        return best

    def _from_row(self, ask: Ask) -> Steps:
        filing, wanted = self._filing, place(ask.when, self._filing.calendar)
        shortlist = figures.shortlist(filing.search, filing.judge, ask, wanted)
        # Chinese filings name their rows as the regulator prescribes, and the glossary has the short forms.
        is_strict = filing.is_chinese and not self.ranker.version.lessons
        is_periodic = bool(self._document.profile.period_end)
        if shortlist.candidates and not (is_strict and shortlist.keep_named(is_periodic)):
            shortlist.add_relevance((yield Request(self.ranker, shortlist.pairs())))
        self._rows += shortlist.best_rows() or [row for _, row in islice(filing.search.rows(ask.subject), _LEADS)]
        if is_strict:
            shortlist.drop_other_items()
        if not (choice := figures.choose(shortlist)) or not (
            finding := figures.as_finding(self._document, ask, choice)
        ):
            return None
        mismatch = check_table_cell(filing, shortlist.ask, choice.candidate, choice.signals)
        finding = self.ranker.sign(finding.with_mismatch(mismatch or check_scale(filing, ask, finding)))
        return changes.as_change(self._document, ask, wanted, choice.candidate, finding) if ask.change else finding

    def from_formula(self, plan: Plan) -> Steps:
        return (yield from Composer(self._document, self._filing.calendar, self._operand).answer(plan))

    def _operand(self, ask: Ask) -> Steps:
        found = yield from self._from_row(ask := in_language(ask, self._filing.is_chinese))
        is_usual = ask.expected is Expected.COUNT or self._filing.judge.usual(ask)
        if not (found and found.weight > 0.5) and is_usual and has_chinese(ask.question) == self._filing.is_chinese:
            return likeliest([found, (yield from self.from_prose(ask))])
        return found

    def from_table_model(self, ask: Ask) -> Steps:
        if ask.needs_figure and not self._filing.excerpts.mentions(ask):
            return None
        if not (items := (yield from self.excerpt(ask, self._filing.excerpts.tables(ask)))):
            return None
        given = as_input(self._document, Particulars(ask, self._filing.calendar), items)
        (derived,) = yield Request(self.table_model, [given])
        finding = outcome.best_finding(self._document, ask, items, derived)
        if not finding:
            return None
        is_new_ground = not (self._filing.excerpts.is_whole or self.table_model.version.lessons)
        if is_new_ground and finding.unit and finding.formula:
            finding = replace(finding, is_doubted=True)  # it learned on excerpts, which always hold the figures
        mismatch = check_figure(self._filing, ask, finding) or check_table_model(self._filing, ask, finding)
        return self.table_model.sign(finding.with_mismatch(mismatch))

    def excerpt(self, ask: Ask, tables: Sequence[Table]) -> Generator[Request, list[Any], list[Item]]:
        excerpts = self._filing.excerpts
        passages, readings = excerpts.readings(ask.question)
        spans = (yield Request(self.reader, readings)) if readings else []
        self._windows += passages
        return excerpts.items(ask.question, tables, list(zip(passages, spans, strict=True)))

    def from_prose(self, ask: Ask) -> Steps:
        filing, document = self._filing, self._document
        wanted = place(ask.when, filing.calendar)
        if document.profile.form and ask.may_be_figure and not ask.change and (usual := filing.judge.usual(ask)):
            ask = usual.reworded(ask)
            ask = ask if ask.needs_figure else replace(ask, expected=Expected.NUMBER)
        question = prose.reworded(ask, wanted)
        passages = retrieved = [prose.Passage(Range(0, len(document.text)))]
        if prose.is_read_whole(document):
            self._windows.append(passages[0].place)
        else:
            passages = retrieved = prose.find_passages(filing.search, ask)
            if passages:
                scores = yield Request(self.ranker, [(question, document.slice(each.place)) for each in passages])
                ranked = [replace(each, relevance=score) for each, score in zip(passages, scores, strict=True)]
                passages = sorted(ranked, key=lambda passage: -(passage.relevance or 0))[: prose.READ_WINDOWS]
            self._windows += [each.place for each in passages] + list(islice(filing.search.prose(ask.subject), _LEADS))
        findings: list[Finding] = []
        for passage in passages:
            (span,) = yield Request(self.reader, [prose.reading(document, ask, question, passage)])
            if finding := prose.read_finding(document, ask, wanted, passage, span):
                finding = self._validate_reading(ask, finding)
                findings.append(finding)
                if finding.is_plain and (finding.value is not None or ask.expected is Expected.FIRM):
                    break
        best = prose.best_finding(findings)
        if best and not best.is_doubted:
            best = best.with_mismatch(check_other_sentences(filing, ask, wanted, best, retrieved))
        return best and self.reader.sign(best)

    def _validate_reading(self, ask: Ask, finding: Finding) -> Finding:
        for check in (check_sentence, check_figure, check_scale):
            if finding.text and (mismatch := check(self._filing, ask, finding)):
                confidence = finding.confidence if finding.is_doubted else finding.confidence * DOUBTED
                return replace(finding, confidence=confidence).with_mismatch(mismatch)
        return finding

    def as_taught(self, ask: Ask, lesson: Lesson) -> Steps:
        document = self._document
        hits = self._filing.search.by_cues(lesson.cues, lesson.window)[: taught.READ_WINDOWS]
        self._windows += [window for window, _ in hits]
        readings = [Reading(ask.question, document.slice(window), lesson.longest) for window, _ in hits]
        read = [(*hit, span) for hit, span in zip(hits, (yield Request(self.reader, readings)), strict=True)]
        wanted, calibration = place(ask.when, self._filing.calendar), self.reader.lessons.calibration
        best = taught.best_finding(document, taught.as_taught(ask, lesson), wanted, lesson, calibration, read)
        return best and self.reader.sign(best)
