"""One question of one filing: which routes are tried, the cheap and exact ones first, and which finding stands."""

import logging
import re
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from typing import Any

from filingloop.answering import names, tags
from filingloop.answering.ask import Ask, Expected, read_question
from filingloop.answering.chinese.translation import in_language
from filingloop.answering.chinese.wording import asks_several
from filingloop.answering.composing.composer import Composer, check_answer
from filingloop.answering.composing.plans import Goal, Plan, read_plan, taught_plan
from filingloop.answering.confidence import NO_ANSWER_FROM, to_prediction
from filingloop.answering.cover import from_cover
from filingloop.answering.filing import Filing
from filingloop.answering.findings import NO_ANSWER_BELOW, Finding, likeliest
from filingloop.answering.places import cell_at
from filingloop.answering.prose import is_read_whole
from filingloop.answering.routes import Routes, Steps
from filingloop.answering.schedules import extract_from_schedule
from filingloop.answering.served import Models, Request, fits, is_short
from filingloop.answering.validation.absence import check_absent, check_readable
from filingloop.answering.validation.coverage import check_tagged_fact
from filingloop.answering.validation.multiple_values import asks_for_multiple_values
from filingloop.documents.dates import find_years
from filingloop.documents.text import fold, has_chinese
from filingloop.schemas.answer import Answer, Prediction, Question, Route, Status
from filingloop.schemas.document import Range
from filingloop.schemas.errors import FilingloopError
from filingloop.schemas.lessons import Lesson

_RIVAL = 0.2  # the confidence from which a table's figure outranks a sentence's
_JUDGEMENT = "it asks for a judgement, which needs a person"
_OTHER_LANGUAGE = "the question is not in the filing's language, so only the usual items were looked for; ask it in {}"
_SEVERAL = "it asks several things, and this is for the first; give each a row of its own"
_MULTIPLE_VALUES = "it asks for a breakdown or a series; ask for each part or period in a row of its own"
_UNFOLLOWED = "its arithmetic could not be followed; name each line item, with a word such as minus or divided by"
_ARITHMETIC = re.compile(
    r"\b(?:plus|minus|divided by|defined as|calculated as|as a percentage of|percentage points|added back"
    r"|ratio of|faster|slower)\b|除以|减去|加上|之[和差比]"
)
_SHARE_OF_CHANGE = re.compile(
    r"\b(?:much|percent\w*|share|portion) of .*\b(?:increase|decrease|growth|change|decline)\b.* (?:came|comes|was|is) "
)
_REASONING = re.compile(
    r"\b(?:(?:high|low|larg|small|bigg|great)e(?:st|r)|most|least|respective(?:ly)?|average|sum of|combined|ratio of"
    r"|difference|percent(?:age)? of|proportion|(?:which|what|how many) (?:years|segments|regions)|components"
    r"|exceed\w*)\b"
)

log = logging.getLogger(__name__)


class Cell:
    def __init__(self, models: Models, filing: Filing, question: Question) -> None:
        self._filing, self._document, self._question = filing, filing.document, question
        self._models = models
        asks = read_question(filing.as_asked(question.text), question.type)
        self._asks = [in_language(ask, filing.is_chinese) for ask in asks]
        self._is_foreign = has_chinese(question.text) != filing.is_chinese
        self._routes = Routes(models, filing, self._asks)

    def work(self) -> Generator[Request, Any, Prediction]:
        text, models = self._question.text, (self._routes.ranker, self._routes.reader)
        if not is_short(text) and not all(fits(model.tokenizer, text) for model in models):
            return _failed("the question is too long for the model to read")
        try:
            plan = None if self._routes.prose_lesson else read_plan(self._asks[0].question, self._question.type)
            finding = yield from self._best(plan)
            if note := check_answer(self._document, plan, finding):
                finding = self._routes.for_a_person(finding, note)
            if self._is_foreign and not self._routes.prose_lesson and not (finding and finding.is_plain):
                language = "Chinese" if self._filing.is_chinese else "English"
                finding = self._routes.for_a_person(finding, _OTHER_LANGUAGE.format(language))
            elif asks_several(fold(text)) and not self._routes.prose_lesson:
                finding = self._routes.for_a_person(finding, _SEVERAL)
            elif self._asks[0].may_be_figure and asks_for_multiple_values(text) and not self._routes.prose_lesson:
                finding = self._flag_multiple_values(finding)
            return self._build_prediction(finding)
        except FilingloopError:
            raise
        except Exception as error:  # one question's fault must not cost the filing's other cells
            log.exception("A question could not be worked on")
            return _failed(f"a fault in filingloop ({type(error).__name__}); another wording may avoid it")

    def _flag_multiple_values(self, finding: Finding | None) -> Finding:
        """A row of the sheet has one value. A list stays as the candidate; a total or a single part is no guess."""
        is_list = finding and finding.formula.startswith("[")
        guess = finding if is_list or not finding else replace(finding, text="", value=None)
        return self._routes.for_a_person(guess, _MULTIPLE_VALUES)

    def _build_prediction(self, finding: Finding | None) -> Prediction:
        """Calibrate `finding`. The result can become `no_answer` only if nothing contradicts the absence."""
        ask, document = self._asks[0], self._document
        predict = partial(to_prediction, document, ask, leads=self._routes.leads(), thresholds=self._models.thresholds)
        prediction = predict(finding)
        if finding and finding.note:
            return prediction
        if prediction.absent < NO_ANSWER_FROM:
            return predict(replace(finding, note=finding.mismatch)) if finding and finding.mismatch else prediction
        unread = check_readable(self._filing)
        # Labels have calibrated the absence of a trained question's answer.
        objection = unread or (None if self._routes.prose_lesson else check_absent(self._filing, ask))
        if not objection:
            return prediction
        span = objection.span or Range(0, 0)
        # The reader's own "no answer" keeps its calibrated confidence. Otherwise nothing estimates one.
        if not finding or finding.text or unread:
            finding = Finding("", 0, span, "", is_doubted=True, route=None)
        guess = replace(finding, place=span, evidence=document.slice(span), note=objection.note)
        return predict(guess, leads=[*filter(None, [objection.span]), *self._routes.leads()])

    def _best(self, plan: Plan | None) -> Steps:
        ask = self._asks[0]
        tagged = (yield from self._from_tags(ask, plan)) if self._question.concept else None
        if tagged and not tagged.mismatch:
            return tagged
        printed = yield from self._from_page(ask, plan)
        # The page may have the part or variant that the tag does not account for.
        return printed if not tagged or (printed and printed.text and printed.weight > _RIVAL) else tagged

    def _from_page(self, ask: Ask, plan: Plan | None) -> Steps:
        routes, lesson = self._routes, self._routes.prose_lesson
        if not lesson and (stated := self._as_prescribed(ask)):
            return stated
        if not lesson and not plan and (scheduled := extract_from_schedule(self._filing, ask)):
            return scheduled
        if not lesson and self._is_before_its_time():
            return None
        in_tables = None
        if self._document.tables and (not lesson or lesson.in_tables or lesson.units):
            in_tables = yield from self._from_tables(plan, routes.formula_lesson)
            if in_tables and self._is_settled(in_tables) and not self._may_lack_scale(in_tables):
                return in_tables
        if lesson:
            return _reconciled(in_tables, (yield from routes.as_taught(ask, lesson)))
        if self._filing.is_chinese and not is_read_whole(self._document):
            in_tables = likeliest([self._filing.forms.field(ask), in_tables]) or self._filing.forms.unread(ask)
            if in_tables and in_tables.is_plain:
                return in_tables
        # Only the Chinese reader knows both languages, and no search finds its passages in a long filing.
        if self._is_foreign and not (self._filing.is_chinese and is_read_whole(self._document)):
            return in_tables
        # The table model knows only English.
        if (
            self._document.tables
            and not self._filing.is_chinese
            and ask.expected not in (Expected.JUDGEMENT, Expected.FIRM)
        ):
            is_whole = self._filing.excerpts.is_whole
            if is_whole or (self._wants_reasoning(ask) and not (in_tables and in_tables.note)):
                reasoned = yield from routes.from_table_model(ask)
                in_tables = _with_reasoning(in_tables, reasoned)
                if in_tables and (in_tables.is_plain or (is_whole and in_tables.confidence > _RIVAL)):
                    return (yield from self._borne_out(in_tables))
        if plan and in_tables and in_tables.route is Route.FORMULA and in_tables.confidence > _RIVAL:
            return in_tables
        best = _reconciled(in_tables, (yield from routes.from_prose(ask)))
        if ask.expected is Expected.JUDGEMENT:
            return routes.for_a_person(best, _JUDGEMENT)
        is_unfollowed = (
            self._document.tables and ask.may_be_figure and not plan and _ARITHMETIC.search(fold(ask.question))
        )
        return routes.for_a_person(best, _UNFOLLOWED) if is_unfollowed and not (best and best.is_plain) else best

    def _as_prescribed(self, ask: Ask) -> Finding | None:
        """What a filing states in a set place and form."""
        if not self._filing.is_chinese:
            return from_cover(self._document, ask) or names.named(self._document, ask)
        forms = self._filing.forms
        field = forms.field(ask) if forms.is_prescribed(ask) else None
        return field or (None if ask.needs_figure else forms.ticked(ask))

    def _from_tags(self, ask: Ask, plan: Plan | None) -> Steps:
        document, concept = self._document, self._question.concept

        def find(ask: Ask) -> Steps:
            yield from ()
            fact = tags.tagged(document, self._filing.calendar, ask, concept)
            return fact and fact.with_mismatch(check_tagged_fact(self._filing, ask, fact, concept))

        if plan and plan.is_of_one_item and not tags.is_movement(concept):
            return (yield from Composer(document, self._filing.calendar, find).answer(plan))
        # A tag is one figure, so it is not the answer where the question spells out arithmetic on several.
        return None if plan and not plan.is_named and not plan.is_of_one_item else (yield from find(ask))

    def _from_tables(self, plan: Plan | None, lesson: Lesson | None) -> Steps:
        routes = self._routes
        if lesson and not self._asks[0].when.is_several:
            taught = yield from routes.from_formula(taught_plan(lesson, self._asks[0].when))
            if taught:
                return routes.table_model.sign(taught)
        if plan and plan.goal is Goal.FIGURE and not (plan.is_defined or plan.is_named or plan.is_of_one_item):
            usual = self._filing.judge.usual(self._asks[0])
            plan = None if usual and usual.likeness > 0.9 else plan  # "long-term debt, excluding the current portion"
        # A plain change has rules of its own, and may be a row of its own.
        is_plain_change = plan and plan.is_of_one_item and plan.goal is Goal.FIGURE and self._asks[-1].change
        found = [(yield from routes.from_formula(plan))] if plan and not is_plain_change else []
        if not (plan and (plan.is_defined or plan.goal is not Goal.FIGURE)) and not any(
            each and each.is_plain for each in found
        ):
            printed = yield from routes.from_rows()
            if printed and _SHARE_OF_CHANGE.search(fold(self._question.text)):
                printed = replace(printed, is_doubted=True, note=_UNFOLLOWED)
            # One row is not the sum or the ratio that the question spells out, though it may have all of its words.
            is_spelled_out = plan and not plan.is_named and not is_plain_change and printed and not printed.is_named
            found.append(replace(printed, is_doubted=True) if printed and is_spelled_out else printed)
        if plan and is_plain_change and not any(each and each.is_plain for each in found):
            found.append((yield from routes.from_formula(plan)))
        return likeliest(found)

    def _is_settled(self, found: Finding) -> bool:
        """In a short filing, the table model does not overrule a row that has the very name asked for."""
        is_short = self._document.profile.form and self._filing.excerpts.is_whole
        return found.is_plain or bool(is_short and found.is_named and found.weight > 0.5)

    def _borne_out(self, found: Finding) -> Steps:
        """The prose route checks a sentence's figure more closely than the table model does."""
        if (
            found.route is not Route.TABLE
            or found.formula
            or found.value is None
            or cell_at(self._document, found.place)
        ):
            return found
        checked = yield from self._routes.from_prose(self._asks[0])
        return checked if checked and checked.is_plain and checked.value == found.value else found

    def _is_before_its_time(self) -> bool:
        """Whether a figure is asked for a year long past, that the filing never names."""
        calendar, text = self._filing.calendar, self._document.text
        years = find_years(fold(self._question.text)) if calendar.period_end and self._asks[0].may_be_figure else []
        return any(
            year < calendar.current_year - 3
            and not re.search(rf"{year}|{year + 1}|(?:FY ?|['’/-]){year % 100:02}\b", text)
            for year in years
        )

    def _wants_reasoning(self, ask: Ask) -> bool:
        return bool(_REASONING.search(fold(ask.question))) and not (ask.may_be_figure and self._filing.judge.usual(ask))

    def _may_lack_scale(self, finding: Finding) -> bool:
        """In an excerpt, the table's scale may be left to a sentence, which the table model reads."""
        return self._filing.excerpts.is_whole and self._filing.excerpts.may_lack_scale(finding.place)


def _failed(note: str) -> Prediction:
    failed = Answer(status=Status.FAILED, note=note)
    return Prediction(failed, failed)


def _with_reasoning(found: Finding | None, reasoned: Finding | None) -> Finding | None:
    if not found or not reasoned:
        return found or reasoned
    if found.is_same_as(reasoned):
        best = reasoned if found.is_doubted and not found.note else found
        return replace(best, support=min(found.confidence, reasoned.confidence))
    is_rescaled = (
        found.place == reasoned.place and found.value and reasoned.value and abs(reasoned.value / found.value) >= 1000
    )
    best = (
        reasoned
        if is_rescaled or (not (found.is_plain or found.note) and found.weight < 1.5 * reasoned.weight)
        else found
    )
    return best if is_rescaled else replace(best, support=-min(found.weight, reasoned.weight))


def _reconciled(in_tables: Finding | None, in_prose: Finding | None) -> Finding | None:
    """Prose rounds what tables print in full. Where the two agree, the table's figure stands."""
    if not in_tables or not in_prose or not in_prose.text or in_tables.confidence < NO_ANSWER_BELOW:
        return in_tables if in_tables and in_tables.confidence >= NO_ANSWER_BELOW else likeliest([in_tables, in_prose])
    table, prose = in_tables.value, in_prose.value
    if table is not None and prose is not None and abs(abs(table) - abs(prose)) <= abs(table) / 50:
        if in_tables.is_doubted and not in_prose.is_doubted:
            return replace(in_prose, support=in_tables.confidence)
        return replace(in_tables, support=in_prose.weight)  # where both are doubted, they may share a mistake
    if in_tables.weight > _RIVAL and in_tables.weight > in_prose.weight / 2:
        return replace(in_tables, support=-in_prose.weight)
    best = in_prose if in_prose.weight * (1 - in_tables.weight) > in_tables.weight else in_tables
    return replace(best, support=-min(in_tables.weight, in_prose.weight))
