"""Chinese questions of invented Chinese filings."""

from decimal import Decimal

import opencc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from filingloop.answering.ask import read_question
from filingloop.answering.chinese.trimming import trimmed
from filingloop.answering.composing.plans import read_plan
from filingloop.documents.numbers import find_figures
from filingloop.documents.parse import parse_filing
from filingloop.documents.text import fold, simplified
from filingloop.retrieval.terms import find_terms
from tests.answering.filings import DOCUMENTS
from tests.helpers import CHENGWAN, figures, html, table

traditional = opencc.OpenCC("s2t").convert
TRADITIONAL = parse_filing(traditional(CHENGWAN.read_text("utf-8")).encode(), markdown=True)
YEAR = "2025-01-01/2025-12-31"
FIGURES = [
    ("本报告期营收是多少？", "5012000000", "CNY", YEAR),
    ("澄湾泵业上年同期的营业收入为多少万元？", "4475000000", "CNY", "2024-01-01/2024-12-31"),
    ("江苏澄湾泵业股份有限公司2025年归母净利润是多少", "418305500", "CNY", YEAR),
    ("扣非净利润是多少？", "394062000", "CNY", YEAR),
    ("净利润是多少？", "430611900", "CNY", YEAR),
    ("母公司净利润是多少？", "352907340", "CNY", YEAR),
    ("财务费用是多少？", "-8315204.66", "CNY", YEAR),
    ("基本每股收益是多少？", "1.05", "CNY/share", YEAR),
    ("期末存货是多少？", "1204587330.15", "CNY", "2025-12-31"),
    ("期初货币资金是多少？", "705331902.64", "CNY", "2024-12-31"),
    ("流动资产是多少？", "3480115620.77", "CNY", "2025-12-31"),
    ("公司在职员工合计多少人？", "2406", "", ""),
    ("营收同比增长了多少？", "12", "%", YEAR),
    ("与2024年相比，2025年研发费用增加了多少元？", "30430000", "CNY", YEAR),
    ("加权平均净资产收益率同比下降了多少？", "-1.65", "%", YEAR),
    ("毛利率是多少？请保留两位小数。", "28", "%", YEAR),
    ("研发费用占营业收入的比例是多少？", "4", "%", YEAR),
    ("资产负债率是多少？", "38", "%", "2025-12-31"),
]


@pytest.mark.parametrize(("question", "value", "unit", "period"), FIGURES)
def test_figures_in_either_script(ask, question, value, unit, period):
    for answer in (ask(question), ask(traditional(question)), ask(question, TRADITIONAL)):
        assert (answer.status, answer.value, answer.unit, answer.period) == ("answered", Decimal(value), unit, period)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("公司的法人代表是谁？", "沈听澜"),
        ("股票代码是多少？", "309876"),
        ("公司聘请的审计机构是哪家？", "砚山会计师事务所（特殊普通合伙）"),
        ("公司主要从事什么业务？", "工业离心泵的研发、生产和销售"),
        ("公司是否存在重大诉讼、仲裁事项？", "不适用"),
    ],
)
def test_words_are_as_the_filing_prints_them(ask, question, words):
    assert ask(question).answer == words
    answer = ask(question, TRADITIONAL)
    assert answer.answer == TRADITIONAL.text[answer.start : answer.end]
    assert simplified(answer.answer) == words


@pytest.mark.parametrize(
    "question",
    [
        "已赚保费是多少？",  # an empty line of the statement
        "应收保费是多少？",
        "非流动负债是多少？",
        "2019年的营业收入是多少？",
        "公司的办公地址在哪里？",  # only the auditor's is given
        "公司是否有股权激励计划？",  # 适用 says only that text follows
        "营业收入是多少？净利润又是多少？",
    ],
)
def test_what_is_not_plainly_stated_is_not_answered(ask, question):
    assert ask(question).status != "answered"


def test_the_reader_keeps_a_unit_and_declines(ask):
    notice = html(
        "<p>栖云电缆于3月5日中标滨江变电站项目，中标金额为 50.12 亿元，工期为18个月，由王海燕担任项目经理。</p>"
    )
    answer = ask("中标金额是多少？", notice)
    assert (answer.answer or answer.candidate) == "50.12 亿元"
    assert ask("谁担任项目经理？", notice).candidate == "王海燕"
    assert ask("誰擔任項目經理？", html(f"<p>{traditional('该项目由陈晓东担任项目经理。')}</p>")).candidate == "陳曉東"
    declined = ask("公司的独立董事有哪些？", notice)
    assert not (declined.answer or declined.candidate)


def test_a_shareholders_figure_is_not_the_filers(ask):
    prospectus = html(
        "<p>福建禾木食品股份有限公司</p><p>招股说明书</p>",
        "<p>公司的控股股东为厦门柏舟投资有限公司。</p>",
        "<p>厦门柏舟投资有限公司</p><p>法定代表人：林振宇</p>",
        "<p>截至2024年12月31日，该公司总资产为9,120.50万元，净资产为4,310.25万元。</p>",
        "<p>台风可能导致工厂停产数周。</p>" * 120,
    )
    assert ask("公司的控股股东是谁？", prospectus).answer == "厦门柏舟投资有限公司"
    assert ask("公司的法定代表人是谁？", prospectus).status != "answered"
    assert ask("2024年末公司的净资产是多少？", prospectus).status != "answered"


def test_usual_items_cross_languages_and_others_go_to_a_person(ask):
    assert ask("What was the top line for the prior year?").value == 4_475_000_000
    assert ask("What was the gross margin?").value == 28
    assert ask("Who is the legal representative?").answer == "沈听澜"
    assert ask("本报告期营收是多少？", DOCUMENTS["harborline"]).value == 1_284_600_000
    for answer, language in [
        (ask("Why did profit fall?"), "Chinese"),
        (ask("What was goodwill?"), "Chinese"),
        (ask("公司面临哪些天气风险？", DOCUMENTS["harborline"]), "English"),
    ]:
        assert answer.status == "uncertain"
        assert answer.note.endswith(language)


def test_a_prospectus_has_balances_and_flows_under_the_same_headings():
    document = html(
        "<p>福建禾木食品股份有限公司</p><p>招股说明书</p><p>主要财务数据</p><p>单位：万元</p>",
        table(
            "项目|2024年1-6月|2023年",
            "总资产|8,100|7,900",
            "净利润|310|590",
            "流动比率|1.52|1.48",
            "产量（万吨）|2.5|4.8",
        ),
    )
    assert figures(document) == {
        "总资产": [("81000000", "CNY", "2024-06-30"), ("79000000", "CNY", "2023-12-31")],
        "净利润": [("3100000", "CNY", "2024-01-01/2024-06-30"), ("5900000", "CNY", "2023-01-01/2023-12-31")],
        "流动比率": [("1.52", "", "2024-06-30"), ("1.48", "", "2023-12-31")],
        "产量（万吨）": [("25000", "", "2024-01-01/2024-06-30"), ("48000", "", "2023-12-31")],
    }


THIRD_QUARTER = html(
    f"<p>青岛墨泉电气股份有限公司</p><p>2024年第三季度报告</p><p>{'本公司保证所披露的内容真实、准确、完整。' * 3}</p>"
    "<p>（一）主要会计数据和财务指标</p>",
    table("|本报告期|年初至报告期末", "营业收入（元）|310,111.33|905,444.66", "利润总额（元）|21,700.10|66,300.25"),
    table("|本报告期末|上年度末", "总资产（元）|2,500,111.10|2,300,222.20", "净资产（元）|900,400.00|870,300.00"),
    "<p>2、合并年初到报告期末利润表</p><p>单位：元</p>",
    table(
        "项目|本期发生额|上期发生额",
        "一、营业收入|905,444.66|836,824.81",
        "研发费用|40,120.50|35,006.00",
        "资产减值损失（损失以“-”号填列）|-811.25|-433.37",
    ),
)


@pytest.mark.parametrize(
    ("question", "value"),
    [
        ("年初至报告期末营业收入是多少？", "905444.66"),
        ("3季度营收是多少？", "310111.33"),
        ("2024Q3营收", "310111.33"),
        ("前三季度研发费用是多少？", "40120.50"),
        ("2024年前九个月营业收入", "905444.66"),
        ("截至2024年9月30日营业收入是多少？", "905444.66"),
        ("三季度末总资产是多少？", "2500111.10"),
        ("上年末总资产是多少？", "2300222.20"),
        ("2024年初总资产是多少？", "2300222.20"),
        ("总资产比上年末多了多少？", "199888.9"),
        ("前三季度资产减值损失同比增加了多少？", "377.88"),
        ("上年同期总资产是多少？", None),
        ("去年全年营业收入是多少？", None),
        ("墨泉电气集团的营业收入是多少？", None),
    ],
)
def test_the_periods_of_an_interim_report(ask, question, value):
    assert ask(question, THIRD_QUARTER).value == (value and Decimal(value))


def test_a_range_is_for_a_person(ask):
    forecast = html(
        "<p>青岛墨泉电气股份有限公司</p><p>2024年度业绩预告</p>",
        table("项目|本报告期|上年同期", "归属于上市公司股东的净利润|亏损：3,000万元–4,500万元|盈利：1,234.56万元"),
        "<p>公司预计计提商誉减值准备1,500至2,000万元。</p>",
    )
    assert ask("归母净利润是多少？", forecast).status == "uncertain"
    assert ask("预计计提商誉减值准备多少？", forecast).status == "uncertain"


def test_a_hong_kong_statement_brackets_its_costs_and_spells_its_dates(ask):
    document = html(
        "<p>鷺汀航運有限公司</p><p>年報</p><p>綜合損益表</p><p>截至二零二五年三月三十一日止年度</p>",
        table("|二零二五年|二零二四年", "|千港元|千港元", "收益|88,400|79,100", "銷售成本|(61,250)|(55,020)").replace(
            "</table>", table("行政開支|(9,310)|(8,870)", "除稅前溢利|17,840|15,210")[7:]
        ),
    )
    answer = ask("營業成本是多少？", document)
    assert (answer.value, answer.unit, answer.period) == (61_250_000, "HKD", "2024-04-01/2025-03-31")
    assert ask("營收是多少？", document).value == 88_400_000


@pytest.mark.parametrize(
    ("text", "printed", "value"),
    [("约50多亿元", "50多亿元", 5 * 10**9), ("共600余人", "600余人", 600), ("装机300千瓦", "300", 300)],
)
def test_figures_in_sentences(text, printed, value):
    ((place, figure),) = find_figures(text)
    assert (text[place.start : place.end], figure.value) == (printed, value)


@given(st.text("營業帳面價乾於臺着abc 1，\n\0𠮷", max_size=30))
def test_simplifying_keeps_every_offset(text):
    assert len(simplified(text)) == len(text)
    assert find_terms(text) == find_terms(simplified(text))


WORDS = "营收 净利润 的 占 比例 比 较 与 和 、 ， ？ 2024年 上年 同比 增长 了 多少 分别 之和 是 率 除以 近三年 ( )"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=10).map("".join))
def test_any_run_of_words_is_a_question(text):
    assert fold(read_question(text)[0].question) == fold(text)
    assert (plan := read_plan(text)) is None or plan.nodes


@pytest.mark.parametrize(
    ("question", "read", "kept"),
    [
        ("主要产品是什么？", "公司的主要产品为离心泵和阀门，", "离心泵和阀门"),
        ("新工厂在哪裡？", "位於澄灣港區", "澄灣港區"),
        ("新工厂于哪一年投产？", "2023年投产", "2023年"),
        ("贷款来自什么银行？", "澄湾银行", "澄湾银行"),
        ("澄湾泵业的控股股东是谁？", "澄湾控股有限公司", "澄湾控股有限公司"),
        ("主要产品是什么？", "不是阀门", "不是阀门"),
        ("为什么停产？", "为检修设备", "为检修设备"),
        ("是直销还是经销？", "以直销为主", "以直销为主"),
    ],
)
def test_an_answer_loses_the_words_that_only_repeat_the_question(question, read, kept):
    place = trimmed(question, read)
    assert read[place.start : place.end] == kept


@given(st.text("是为在公司产品谁的？，。 ", max_size=8), st.text("是为在公司产品水泵的，。 ", min_size=1, max_size=10))
def test_trimming_leaves_something(question, read):
    place = trimmed(question, read)
    assert 0 <= place.start < place.end <= len(read)
