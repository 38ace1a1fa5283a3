"""The user's own files that the workspace's stored filings were copied from."""

from collections.abc import Iterator
from pathlib import Path

from sqlmodel import col, select

from filingloop.documents.sources import Locations, fetch
from filingloop.jobs.fingerprints import content_key
from filingloop.schemas.urls import is_url
from filingloop.store.tables import BatchFiling, CollectedFiling
from filingloop.store.workspace import Workspace


def read_original(workspace: Workspace, content: str) -> bytes | None:
    """The bytes whose key is `content`, from a local file or archive that was submitted and is still unchanged."""
    with workspace.database.reading() as session:
        names = {
            *session.exec(select(BatchFiling.path).where(BatchFiling.content == content)),
            *session.exec(select(CollectedFiling.source).where(CollectedFiling.content == content)),
        }
    for path in {path for name in names for path in _find_files(workspace, name)}:
        for location in Locations([str(path)]):
            for name, data, error in fetch(location):
                if not error and content_key(data, name) == content:
                    return data
    return None


def is_original(workspace: Workspace, path: Path) -> bool:
    """Whether a batch has read the file at `path` as a filing, an archive or a table, even if it has changed since."""
    file_name = path.resolve().name.encode(errors="replace").decode()
    query = select(BatchFiling.path).where(col(BatchFiling.path).contains(file_name, autoescape=True))
    with workspace.database.reading() as session:
        names = session.exec(query.distinct()).all()
    return any(path.samefile(original) for name in names for original in _find_files(workspace, name))


def _find_files(workspace: Workspace, name: str) -> Iterator[Path]:
    """The file `name`, or the archive that holds it. A batch does not record where its relative paths start."""
    if is_url(name):
        return
    for directory in (Path.cwd(), workspace.folder.parent):
        path = directory / Path(name).expanduser()
        yield from (candidate for candidate in (path, *path.parents) if candidate.is_file())
