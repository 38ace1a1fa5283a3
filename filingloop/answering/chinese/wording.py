"""How questions are worded in Chinese. Arithmetic is put into the English words that the grammar reads."""

import re

from filingloop.answering.timing import TIME_WORDS
from filingloop.documents.text import has_chinese

WANTS_DATE = r"何时|什么时[候间]|哪一?[年天]|(?:日期|时间)[是为]?(?:什么|多少|几号)?\W*$"
WANTS_JUDGEMENT = (
    r"是否|有没有|有无|能否|吗\W*$|怎么样|怎样的|如何\W*$|如何(?:看待|评价)"
    r"|(?:^|请|[,。])做?(?:简要|简单|详细)?(?:分析|描述|介绍|总结|概括|概述|评价|解释|阐述|简述)"
)
WANTS_WORDS = (
    r"谁|哪|为什么|为何|原因|多久|多长时间|几年"
    r"|(?:电话|传真|邮编|编码|代码|代号|号码|地址|网址|邮箱|信箱)[是为]?(?:多少|什么)?\W*$"
    r"|(?<![率额入润用本产债款益价数量流例])(?:[是为]什么|是)\W*$"  # after a word that no figure's name ends in
)
WANTS_PERCENT = (
    r"^(?!.*(?:[金余]额[是为]?多少|多少[万亿]?元))(?:.*(?:比例|比重|占比|百分[之比]|占.*多[少大])"
    r"|.*(?<!流动比)(?<!速动比)(?<!现金比)(?<!产权比)(?<!周转)(?<!市盈)(?<!市净)(?<![汇功频])率"
    r"(?![先领]|的?(?:借款|贷款|存款|债|票据|互换|掉期|衍生|合[约同]|金融|带息|风险敞口)))"  # 率 modifies these nouns
)
WANTS_COUNT = r"(?:多少|几)(?:[人名位家项个件户]|万?股|[员职]工|雇员)|[人股户]数|数量|(?:员工|职工|股东)总数"
WANTS_NUMBER = r"多[少大高]|[金总余]额"

_SUM = r"(?:人民币)?[百千万亿]*[美港]?[元股]"
_ASKING = rf"(?:[是为有达]|达到)?(?:了)?(?:多[少大高]|几)(?:{_SUM}|个百分点|[人名位家项个件户钱])?"
# Words that make it a question and say nothing of its subject
FRAMING = (
    rf"{_ASKING}|[是为]?(?:什么时[候间]|什么|谁|哪一?[些家个里儿年天位]?|何时)|叫|请问|请|告诉我|想知道|想了解|查询|查一下|帮我"
    r"|(?<![母子分限市团任券])[本该贵这]?家?公司(?!债|章程|治理|代码|简称)|发行人(?!律师|会计师)|[本该]行(?!业)|[本该]集团"
    r"|(?<![未已])实现了?|达到|录得|[一总]共|共有|共计|拥有|现有|目前|现任|大[约概]|具体|到底|分别|聘[请任用]的?|的?(?:具体)?数值"
)
_ASIDES = re.compile(
    r"^(?:根据|依据|据|按照?|在)[^,]{0,30}?(?P<year>\d{4} ?年)?的?"
    r"(?:招股\w{2,3}书|年度?报告?|报告|公告|财务?[报数][表据]?)(?:数据)?中?,"
    r"|[,。?]? ?\(?请?(?:结果)?(?:保留|精确到)[^,。?)]{0,8}(?:小数|位|整数)\)?[。,]?"
    r"|\(单位[^)]*\)|[,。]? ?以\w{1,4}为单位。?"
)
# Spoken wordings, as filings write them
_AS_WRITTEN = {
    r"(?<![\d.])([012]\d)年(?=[上下]半年|第?.季|度|末|的?[营净归扣总毛])": r"20\1年",
    r"发行了?多少万?股(?:股票|份)?": "发行股数是多少",
    r"是?(?:在|于)?(?:何时|什么时[候间])[成设]立的?|[成设]立于(?:何时|什么时[候间])": "成立日期是什么",
    r"在哪(?:里|[个家](?:证券)?交易所)上市": "上市交易所是什么",
    r"(?<=[年期])([多少])(?=多少)": r"\1了",
    r"主要(?:是)?(?:从事|经营|做)(?:什么|哪些)(?:业务|的)?": "主营业务是什么",
}
_ASKS = re.compile(r"多[少大]|什么|谁|哪|何时|是否|几[人个项家年]")
_NEXT_QUESTION = re.compile(r"(?<=[?,;])")

_UP_OR_DOWN = "增长|增加|减少|下降|下滑|上升|上涨|提高|提升|降低|增减|变动|变化|多(?=了)|少(?=了)"
_CHANGE = re.compile(
    rf"的?(?:(?:{_UP_OR_DOWN})(?:或(?:{_UP_OR_DOWN}))?(?P<kind>率|幅度|比例|比率|百分比|速度|金?额|量)?|[增降涨跌]幅|增速)"
    rf"(?=了?(?:百分之)?(?:{_ASKING})?(?:情况)?\W*$)"
)
_AGAINST = re.compile(r"[,]?(?:相?[较比]于?|对比|[与和同跟](?=[^,]{2,12}相?比))(?=上|去|前|\d|[期年]初)")
_LISTED = re.compile(r" ?(?:(?P<range>至|到|[-~])|[、,和与及]) ?")
_RESULT = rf"(?:{_ASKING})?\W*$"
_SHARE = r"的?(?:多[大少])?(?:比例|比重|比率|百分比|百分之)"
_AS_SHARE = r"\g<a> as a percentage of \g<b>"
_PAIR = r"^(?P<a>.+?)[与和](?P<b>.+?)"
_ARITHMETIC = {
    rf"^(?P<a>.+?)约?占(?!比)(?:当[年期]|同期)?(?P<b>.+?)(?:{_SHARE}|的(?=多少)){_RESULT}": _AS_SHARE,
    rf"^(?P<a>.+?)在(?P<b>.+?)中的?(?:占比|所?占{_SHARE}){_RESULT}": _AS_SHARE,
    rf"{_PAIR}(?:之比|的比值|的比率|的比例){_RESULT}": r"\g<a> divided by \g<b>",
    r"^(?P<a>.+?)是(?P<b>.+?)的(?:多少|几)倍\W*$": r"\g<a> divided by \g<b>",
    rf"{_PAIR}(?:之差|的差额|的差值|相差){_RESULT}": r"\g<a> minus \g<b>",
    rf"^(?P<a>.+?)比(?![例率重])(?P<b>.+?)(?:多|高)出?了?(?=多少){_RESULT}": r"\g<a> minus \g<b>",
    rf"^(?P<a>.+?)比(?![例率重])(?P<b>.+?)(?:少|低)了?(?=多少){_RESULT}": r"\g<b> minus \g<a>",
    rf"^(?P<a>.+(?:[、和与]| years | to ).+?)(?:之和|的和|的?总和|合计|一共|总共|加起来){_RESULT}": r"sum of \g<a>",
    rf"^(?P<a>.+?)的?(?:年均?)?复合年?增长率{_RESULT}": r"cagr of \g<a>",
    rf"^(?P<a>.+?)的?(?:平均值|平均数|均值){_RESULT}": r"average \g<a>",
    rf"^(?P<a>.+?)(?:分别|各){_RESULT}": r"\g<a> respectively",
}
_YEARS, _STEPS = (str.maketrans("两二三四五", digits) for digits in ("22345", "11234"))
_SIGNS = {"除以": " divided by ", "乘以": " times ", "减去": " minus ", "加上": " plus "}


def main_question(folded: str) -> str:
    """Without where to look and how to round. Of several questions in one, the first."""
    text = _questions(_ASIDES.sub(lambda aside: aside["year"] or "", folded))[0] or folded
    for spoken, written in _AS_WRITTEN.items():
        text = re.sub(spoken, written, text)
    return text


def asks_several(folded: str) -> bool:
    return has_chinese(folded) and len(_questions(folded)) > 1


def _questions(text: str) -> list[str]:
    found = [""]
    for clause in _NEXT_QUESTION.split(text):
        if _ASKS.search(clause) and _ASKS.search(found[-1]):
            found.append("")
        found[-1] += clause
    return found


def with_changes_in_english(folded: str) -> str:
    """ "营收比上年增长了多少" is "how much did 营收 growth compared to 上年".

    增长 and 下降 ask for a rate, and 增加 and 减少 for an amount.
    """
    if not has_chinese(folded):
        return folded
    text, since = folded, ""
    if (against := _AGAINST.search(text)) and (end := _end_of_period(text, against.end())) > against.end():
        since = f" compared to {text[against.end() : end]}"
        text = f"{text[: against.start()]} {re.sub('^的?(?:相比|比)?较?,?', '', text[end:])}"
    change = _CHANGE.search(text)
    if not change and not re.search("[同环]比", text):
        return folded
    head, said = (text[: change.start()], text[change.start() :]) if change else (text, "同比")
    if re.search("复合年?$", head):
        return folded
    since = since or " year-over-year" * ("同比" in head) + " quarter-over-quarter" * ("环比" in head)
    head = re.sub("[同环]比", " ", head)
    is_rate = re.search("率|幅|比例|百分[比之]|速|%", said) or (
        # The change in a percentage is given in points.
        re.search("增长|下降|下滑|上涨" + "|增减|变[动化]|同比" * ("-over-" in since), said)
        and not re.search("[元股人额量点]", said)
        and not re.search(WANTS_PERCENT, head)
    )
    is_plain = not since and not is_rate and "了" not in said and change and not change["kind"]
    # "现金净增加额" is a line of its own.
    if head.endswith("净") or is_plain:
        return folded
    return f"how much did {head} {'growth' if is_rate else 'change'}{since}"


def _end_of_period(text: str, start: int) -> int:
    while found := TIME_WORDS.match(text, start):
        start = found.end()
    return start


def with_arithmetic_in_english(folded: str) -> str:
    if not has_chinese(folded):
        return folded
    text = _with_periods_listed(with_changes_in_english(main_question(folded)))
    for sign, words in _SIGNS.items():
        text = text.replace(sign, words)
    for pattern, words in _ARITHMETIC.items():
        text, found = re.subn(pattern, words, text)
        if found:
            # 及 stands within too many names to part them.
            text = re.sub("[、和与]", " and ", text) if "sum of" in words or "respectively" in words else text
            break
    return " ".join(re.sub(r"(?<![a-z]),|。", " ", text).split())


def _with_periods_listed(text: str) -> str:
    """Each period stands apart, and "2022年、2023年和2024年" is "2022年 and 2023年 and 2024年"."""
    # Three years of Chinese growth are three figures, where English has four.
    years = _STEPS if "复合" in text else _YEARS
    text = re.sub("(?:最?近|过去)([两二三四五])年", lambda run: f" the last {run[1].translate(years)} years ", text)
    text = re.sub("(?<=years )的?[每各]一?年度?的?", "respectively ", text)
    pieces, at = [], 0
    for period in TIME_WORDS.finditer(text):
        between = text[at : period.start()]
        if at and (listed := _LISTED.fullmatch(between)):
            between = "to" if listed["range"] else "and"
        pieces += [between, period[0]]
        at = period.end()
    return " ".join([*pieces, text[at:]])
