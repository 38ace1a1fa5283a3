import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from filingloop import api
from filingloop.jobs import report as job
from filingloop.reports import page
from filingloop.schemas.answer import Answer, Status
from filingloop.schemas.errors import BadInput
from filingloop.schemas.training import Decision
from tests.helpers import CHENGWAN, EXAMPLES, HARBORLINE, filingloop

HOSTILE = "</script><img src=x onerror=\"document.title='run'\"><!--"
SUMMARY = {"batch": "b", "submitted": "2025-01-01T00:00:00Z", "precision": 0.97, "used": [], "versions": []}


@pytest.fixture
def opened(browser, here):
    """Opens a report. The test fails if the page has an error or asks for anything."""
    tab, faults = browser.new_page(viewport={"width": 2200, "height": 900}), []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda request: request.url.startswith(here.as_uri()) or faults.append(request.url))

    def open_report(path="report.html"):
        tab.goto(Path(path).resolve().as_uri())
        return tab

    yield open_report
    assert faults == []


def choose(tab, filing, question):
    column = tab.locator(f"[role=columnheader]:has(b:text-is('{question}'))").get_attribute("data-column")
    tab.click(f"[role=row]:has-text('{filing}') [role=gridcell][data-column='{column}']")
    tab.wait_for_function(
        "column => panel.querySelector('h2')?.textContent === summary.questions[column][1]", arg=column
    )


def names(tab):
    return [text.split()[0].split("-")[0].lower() for text in tab.locator("[role=rowheader]").all_inner_texts()]


@pytest.mark.browser
def test_a_click_shows_the_marked_cell_passage_or_operands(batch, opened):
    assert filingloop("report", batch, "-o", "report.html").returncode == 0
    tab = opened()
    choose(tab, "Harborline", "revenue")
    assert "1,284,600" in tab.inner_text("aside td.marked")
    assert "2024" in tab.inner_text("aside table")
    choose(tab, "Harborline", "growth")
    assert "(a - b)" in tab.inner_text("aside dl")
    assert [text[:4] for text in tab.locator("aside figcaption b").all_inner_texts()] == ["a = ", "b = "]
    assert len(set(tab.locator("aside td.marked").all_inner_texts())) == 2
    choose(tab, "Tessellate", "auditor")
    assert tab.inner_text("aside mark") == "Okonkwo Brandt LLP"
    tab.keyboard.press("ArrowRight")
    tab.wait_for_selector("aside .chip.no_answer")
    tab.keyboard.press("Escape")
    assert tab.is_hidden("aside")


@pytest.mark.browser
def test_it_sorts_filters_and_plots(batch, opened):
    api.report(batch, "report.html")
    tab, sheet = opened(), api.export(batch).sheet
    by_revenue = [
        Path(each).name.split("-")[0] for each in sheet.filter(question_id="revenue").sort("value")["document"]
    ]
    for wanted in (by_revenue, by_revenue[::-1]):
        tab.click("[role=columnheader][data-column='0']")
        assert names(tab) == wanted
    tab.fill("input[type=search]", "OKONKWO")
    assert names(tab) == ["tessellate"]
    tab.fill("input[type=search]", "")
    tab.click("button.chip.no_answer")
    tab.select_option("select", index=6)
    assert len(names(tab)) == len(sheet.filter(question_id="goodwill", status="no_answer")) > 0
    tab.click("#plots")
    assert sum(int(each.split()[0]) for each in tab.locator("svg rect title").all_text_contents()) == len(sheet)
    assert tab.locator(".bars > div").count() == sheet["question_id"].n_unique()


@pytest.mark.browser
def test_two_batches_in_either_order_list_what_changed(batch, opened):
    shutil.copytree(EXAMPLES / "filings", "moved")
    Path("moved", HARBORLINE.name).write_text(HARBORLINE.read_text().replace("1,284,600", "1,384,600"))
    later = api.run("moved", EXAMPLES / "questions.csv").status.batch
    assert api.changes(batch, later)["question_id"].to_list() == ["revenue", "growth"]
    assert api.report(later, "report.html", other=batch) == api.report(batch, "report.html", other=later)
    (tab := opened()).click("#changes")
    assert tab.locator(".listed tbody tr").first.locator("td").all_inner_texts()[1:] == [
        "revenue",
        "1,284,600,000 USD",
        "1,384,600,000 USD",
    ]
    tab.click(".listed tbody tr")
    assert "1,384,600" in tab.inner_text("aside td.marked")


@pytest.mark.browser
def test_chinese_questions_give_a_chinese_page(opened):
    api.report(api.run(CHENGWAN, {"营收": "本报告期营收是多少？"}).status.batch, "report.html")
    choose(tab := opened(), "澄湾泵业", "营收")
    assert tab.inner_text("aside td.marked") == tab.inner_text("aside .answer")
    assert tab.inner_text("aside .chip") == "已回答"
    tab.click("#language")
    assert tab.inner_text("#answers") == "Answers"


@pytest.mark.browser
def test_text_stays_text_and_the_gate_is_shown(opened):
    answer = Answer(status=Status.ANSWERED, answer=HOSTILE, evidence=HOSTILE, note=HOSTILE, confidence=1)
    gate = Decision(passed=False, reasons=[HOSTILE], incumbent={"f1": 0.5}, candidate={"f1": 0.25})
    version = {"version": "clauses@1", "task": "read", "state": "not promoted", "created": SUMMARY["submitted"]}
    summary = SUMMARY | {"versions": [version | {"record": {"against": HOSTILE, "gate": gate}}]}
    filing = page.Filing((HOSTILE,) * 4, [page.Cell(HOSTILE, HOSTILE, answer, [])], [])
    page.write_page(Path("report.html"), summary, [filing])
    (tab := opened()).click("[role=gridcell]")
    assert tab.inner_text("aside blockquote") == tab.inner_text("[role=gridcell]") == HOSTILE
    tab.click("#models")
    assert tab.locator(".listed td").all_inner_texts()[-4:] == ["0.500 → 0.250", "refused", HOSTILE, HOSTILE]
    assert tab.locator("img").count() == 0


@pytest.mark.browser
def test_of_100_000_cells_only_those_in_sight_are_drawn(opened):
    def filing(number):
        answer = Answer(status=Status.ANSWERED, answer="x", value=Decimal(-number), evidence=f"{number}", confidence=1)
        return page.Filing((f"{number}", "", "", ""), [page.Cell(f"q{at}", "?", answer, []) for at in range(50)], [])

    page.write_page(Path("report.html"), SUMMARY, map(filing, range(2_000)))
    (tab := opened()).evaluate("document.querySelector('.grid').scrollTo(1e9, 1e9)")
    tab.click("[data-filing='1999'] [data-column='49']")
    assert tab.inner_text("aside blockquote") == "1999"
    assert tab.locator("[role=gridcell]").count() < 1_000
    tab.click("[role=columnheader][data-column='49']")
    assert names(tab)[0] == "1999"


def test_a_report_is_no_filing_and_overwrites_none(batch, monkeypatch):
    shutil.copytree(EXAMPLES / "filings", "in")
    for _ in range(2):
        api.report(batch, "in/report.html")
    assert api.run("in", EXAMPLES / "questions.csv").status.filings == 3
    for output, message in ((f"in/{HARBORLINE.name}", "may be a filing"), ("report.pdf", "must end in")):
        with pytest.raises(BadInput, match=message):
            api.report(batch, output)
    monkeypatch.setattr(job, "MOST_CELLS", 5)
    with pytest.raises(BadInput, match="holds 5 cells"):
        api.report(batch, "report.html")


@pytest.mark.browser
def test_after_an_upgrade_nothing_is_marked_in_another_parsers_text(batch, opened, monkeypatch):
    monkeypatch.setattr(job, "parser_version", lambda: "later")
    shutil.rmtree("filingloop-data/stored-documents")
    api.report(batch, "report.html")
    choose(tab := opened(), "Harborline", "revenue")
    assert "1,284,600" in tab.inner_text("aside blockquote")
    assert tab.locator("aside .marked").count() == 0
