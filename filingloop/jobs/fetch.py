"""Downloads public models ahead of the work, also for a machine that has no network."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from filingloop.documents.writing import check_writable, replacing
from filingloop.models.catalog import find_model, model_files, model_folder
from filingloop.models.embedder import CHINESE_ENCODER, ENGLISH_ENCODER, MULTILINGUAL_ENCODER
from filingloop.models.hub import get_listing_path, verify_snapshot
from filingloop.schemas.errors import BadInput
from filingloop.schemas.model import CHINESE_RANKER, DEFAULT_RANKER, DEFAULT_READER, Language, Task

_DEFAULTS = {
    Language.ENGLISH: (DEFAULT_READER, DEFAULT_RANKER, ENGLISH_ENCODER),
    Language.CHINESE: (CHINESE_RANKER.name, MULTILINGUAL_ENCODER, CHINESE_ENCODER),
}


def default_models(languages: Sequence[Language]) -> list[str]:
    """Every batch has the English reader and ranker, whatever its filings are in."""
    own = (name for language in languages for name in _DEFAULTS[language])
    return list(dict.fromkeys([DEFAULT_READER, DEFAULT_RANKER, *own]))


def fetch(
    others: Sequence[str], languages: Sequence[Language], target: Path | None, say: Callable[[str], None]
) -> list[str]:
    if folder := next((name for name in others if Path(name).expanduser().is_dir()), None):
        raise BadInput(f"{folder} is a folder, so there is nothing to fetch; copy it as it is")
    if target:
        check_writable(target / "models", "models")
    names = list(dict.fromkeys([*others, *default_models(languages)]))
    for name in names:
        say(f"Fetching {name}")
        snapshot = model_folder(find_model(name, Task.EMBED))
        if target:
            _copy(snapshot, target / snapshot.parent.parent.name)
    return names


def _copy(snapshot: Path, target: Path) -> None:
    """In the layout of the hub's cache, but without its links, which a memory stick or an archive may lose."""
    verify_snapshot(snapshot)
    if (listing := get_listing_path(snapshot)).exists():  # by which an incomplete copy is recognised
        with replacing(target / listing.parent.name / listing.name) as partial:
            shutil.copyfile(listing, partial)
    for path in model_files(snapshot):
        with replacing(target / "snapshots" / snapshot.name / path.name) as partial:
            shutil.copyfile(path, partial)
    with replacing(target / "refs/main") as partial:
        partial.write_text(snapshot.name)
