"""Keys under which work is kept. Each covers all that shapes the work, so nothing stale is ever reused."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec

from filingloop.documents.sources import is_markdown
from filingloop.schemas.answer import Question
from filingloop.schemas.model import ModelSet

_PACKAGE = Path(__file__).parent.parent
_MARKDOWN = ".md"
_CODE_SUFFIXES = (".py", ".json", ".toml", ".safetensors")
# By directory, the distributions whose versions can change its results. A test compares this with the imports.
LIBRARIES = {
    "documents": (
        "chardet", "cssselect2", "lxml", "markdown-it-py", "opencc", "openpyxl", "pypdfium2", "sentencex", "text2num",
        "tinycss2",
    ),
    "schemas": (),
    "answering": ("rjieba",),
    "retrieval": ("bm25s", "pystemmer", "rjieba", "scikit-learn"),
    "models": ("rjieba", "tokenizers", "transformers"),
}  # fmt: skip


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()[:32]


def content_key(data: bytes, name: str) -> str:
    return hashlib.sha256(data).hexdigest() + _MARKDOWN * is_markdown(name)


def is_content_key(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{64}", text.removesuffix(_MARKDOWN)))


def parser_version() -> str:
    return _code_version("documents", "schemas")


def question_key(question: Question, models: ModelSet, runtimes: Sequence[str]) -> str:
    return digest(question.text, question.type, question.concept, models, answering_version(), runtimes)


def answering_version() -> str:
    return digest(parser_version(), _code_version("answering", "retrieval", "models"))


@cache
def passages_version() -> str:
    return digest(parser_version(), _code_version("answering", "retrieval"))[:12]


def predicting_version() -> str:
    return digest(parser_version(), _code_version("models"))


@cache
def _code_version(*directories: str) -> str:
    """Taken from the code, its data and its libraries, and not from a number that someone must remember to raise."""
    return digest(*map(_hash_directory, directories))[:12]


@cache
def _hash_directory(directory: str) -> str:
    paths = sorted(path for path in (_PACKAGE / directory).rglob("*") if path.suffix in _CODE_SUFFIXES)
    if not paths:
        raise FileNotFoundError(f"{_PACKAGE / directory} is missing or has no code; install filingloop again")
    files = [(path.relative_to(_PACKAGE).as_posix(), path.read_bytes()) for path in paths]
    return digest(files, [metadata.version(name) for name in LIBRARIES[directory]])
