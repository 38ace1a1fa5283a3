"""Keeps passwords out of whatever is shown, logged or stored as a cause."""

import re
from urllib.parse import unquote

from filingloop.schemas.urls import redact_url

_PASSWORD = re.compile(
    r"(?<=://)[^/@\s:]*:([^@\s]+)(?=@)|(?<=[?&])(?:password|secret|token|key)=([^&\s]+)", re.IGNORECASE
)
# A web URL, or any URL whose "://" pathlib has collapsed. Punctuation after it belongs to the sentence.
_URL_IN_TEXT = re.compile(r"\b(?:https?://|[a-z][a-z\d+]+:/(?!/))\S*[^\s.,:;'\")]", re.IGNORECASE)
_LEAST_LENGTH = 6  # of a password that is hidden wherever it stands; a shorter one may be any word
_known: set[str] = set()


def remember_secrets(url: str) -> None:
    """A driver's message may repeat a password without the URL around it."""
    found = (each[1] or each[2] for each in _PASSWORD.finditer(url))
    _known.update(form for each in found for form in (each, unquote(each)) if len(form) >= _LEAST_LENGTH)


def hidden(text: str) -> str:
    text = _URL_IN_TEXT.sub(_redact_match, text)
    text = _PASSWORD.sub(lambda found: found[0].removesuffix(found[1] or found[2]) + "***", text)
    for secret in sorted(_known, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    return text


def _redact_match(match: re.Match[str]) -> str:
    """Keeps the content digest that ends a document's name, and an archive member's path after it."""
    url, separator, fragment = match[0].partition("#")
    if re.match(r"(?:[\da-f]{12}|failed-\d+)(?:/|$)", fragment):
        return redact_url(url).url + separator + fragment
    return redact_url(match[0]).url


def cause_of(error: BaseException) -> str:
    """On one line, and fit to store."""
    text = hidden(" ".join(str(error).replace("\0", " ").split()))
    return text.encode(errors="replace").decode()[:400] or type(error).__name__
