"""A user's glossary: their own names for what filings call something else."""

import tomllib
from pathlib import Path

from filingloop.documents.records import read_bytes
from filingloop.documents.text import decode
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import Glossary

GLOSSARY = "glossary.toml"  # in the workspace's folder
MOST_NAMES, LONGEST_NAME = 20_000, 200
_EXAMPLE = 'each line is like "营业收入" = ["进账", "takings"], with straight quotes'


def read_glossary(path: Path) -> Glossary:
    """Empty where there is no such file. Headings in it are only for the reader."""
    if not path.is_file():
        return ()
    data = read_bytes(path)
    try:
        stored = tomllib.loads((decode(data) or "?") if data.strip() else "")
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path} cannot be read ({error}); {_EXAMPLE}") from error
    entries = []
    for key, value in stored.items():
        for name, others in value.items() if isinstance(value, dict) else [(key, value)]:
            names = others if isinstance(others, list) else [others]
            if not all(isinstance(each, str) and 0 < len(each.strip()) <= LONGEST_NAME for each in (name, *names)):
                raise BadInput(f"{path}: {name[:50]!r} needs names of 1 to {LONGEST_NAME} characters; {_EXAMPLE}")
            entries.append((name, tuple(names)))
    if sum(len(names) for _, names in entries) > MOST_NAMES:
        raise BadInput(f"{path} has more than the limit of {MOST_NAMES:,} names")
    return tuple(entries)
