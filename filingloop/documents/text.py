"""Characters: decoding, spacing, and the folded form that serves matching."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

import chardet
import opencc

from filingloop.schemas.model import Language

HAN = "\u3400-\u9fff\U00020000-\U0002fa1f"
HAN_CHARACTER = re.compile(f"[{HAN}]")
NUMERALS = "一二三四五六七八九十"
CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0002fa1f"
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030", "big5hkscs"]
# Browsers drop NUL, which would shift every later offset on a labelling page. The others are invisible too.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff\ufffe\ud800-\udfff]")
_CJK_WRAP = re.compile(rf"(?<=[{CJK}])[ \t\r]*\n\s*(?=[{CJK}\d])|(?<=\d)[ \t\r]*\n\s*(?=[{CJK}])")
_HYPHEN_WRAP = re.compile(r"-\n(?<=[a-z]-\n)(?!and |or )")
_MARKS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾ᵃᵇᶜᵈᵉᶠᵍ"
_RAISED = str.maketrans("0123456789()abcdefg", _MARKS)
_RAISED_MARK = re.compile(f"[{_MARKS}]+(?:,? ?[{_MARKS}]+)*")
_FOOTNOTE_MARK = re.compile(r"[\d(), \xa0]{1,16}|[a-g](?:, ?[a-g])*")
_DIGITS = str.maketrans("〇○零一二三四五六七八九", "000123456789")
_SPELLED_DATE = re.compile(f"(?:二[〇○零]|一九)[〇○零{NUMERALS}]{{2}}年(?:[{NUMERALS}]+月(?:[{NUMERALS}]+日)?)?")
_TENS = re.compile(r"(\d?)十(\d?)")
_PUNCTUATION = str.maketrans("‘’“”−‐‑‒–—―", "''\"\"-------")


def decode(data: bytes) -> str | None:
    """The text in these bytes, or None if they are not text in an encoding that filings come in."""
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    try:
        return data.decode(encoding) if encoding else None
    except UnicodeDecodeError:
        return None


def has_chinese(text: str) -> bool:
    return not text.isascii() and HAN_CHARACTER.search(text) is not None


def is_chinese(text: str) -> bool:
    """Going by its start."""
    start = text[:5_000]
    return not start.isascii() and 4 * len(HAN_CHARACTER.findall(start)) > len(re.findall("[A-Za-z]", start))


def language_of(text: str) -> Language:
    return Language.CHINESE if is_chinese(text) else Language.ENGLISH


def squeeze(text: str) -> str:
    """One line with single spaces. Chinese has no space where a line was wrapped."""
    if not text.isascii() and "\n" in text:
        text = _CJK_WRAP.sub("", text)
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_INVISIBLE.sub("", text).split())


def join_wrapped(lines: Iterable[str]) -> str:
    """Hard-wrapped lines as one. A line that ends in a hyphen runs on without a space, and keeps the hyphen."""
    return squeeze(_HYPHEN_WRAP.sub("-", "\n".join(lines)))


def raise_mark(text: str) -> str:
    """Keeps a raised footnote number raised, so that "12" and its mark read as neither 121 nor minus one."""
    return text.translate(_RAISED) if _FOOTNOTE_MARK.fullmatch(text) else text


def fold(text: str) -> str:
    """Lower case, simplified Chinese, ordinary widths, plain quotes and dashes, and no raised marks.

    Offsets do not survive it.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _RAISED_MARK.sub("", text)).translate(_PUNCTUATION).strip()
        text = _SPELLED_DATE.sub(_in_digits, simplified(text))
    return text.lower()


def _in_digits(date: re.Match[str]) -> str:
    """Hong Kong's filings write 2024年12月31日 as 二零二四年十二月三十一日."""
    return _TENS.sub(lambda tens: f"{tens[1] or 1}{tens[2] or 0}", date[0].translate(_DIGITS))


class _Simplified(dict[int, str]):
    """A table for `str.translate` that is filled as characters are met."""

    @cached_property
    def _converter(self) -> opencc.OpenCC:
        return opencc.OpenCC("t2s")

    def __missing__(self, code: int) -> str:
        self[code] = self._converter.convert(chr(code))[0] if HAN_CHARACTER.match(chr(code)) else chr(code)
        return self[code]


_SIMPLIFIED = _Simplified()


def simplified(text: str) -> str:
    """Traditional Chinese as simplified, character for character, so that offsets hold for both."""
    return text.translate(_SIMPLIFIED) if has_chinese(text) else text
