"""The arguments that the API's functions share."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from filingloop.schemas.errors import BadInput
from filingloop.schemas.settings import Settings, read_settings
from filingloop.schemas.urls import is_url, redact_url
from filingloop.store.workspace import Workspace

PathLike = str | os.PathLike[str]
Filings = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class Watcher:
    """Is told how the work is going."""

    say: Callable[[str], None] = lambda message: None
    advance: Callable[[int, int], None] = lambda finished, cells: None


def settings_for(workspace: PathLike | None, **given: object) -> Settings:
    return read_settings(workspace=workspace, **given)


def open_workspace(workspace: PathLike | None, *, create: bool = False) -> Workspace:
    return Workspace(settings_for(workspace).workspace, create=create)


def as_path(path: PathLike) -> Path:
    if is_url(os.fspath(path)):
        raise BadInput(f"{redact_url(os.fspath(path)).url} is a URL; only filings can be URLs, so give a local path")
    return Path(path).expanduser()


def as_list(filings: Filings) -> list[str]:
    return [os.fspath(filings)] if isinstance(filings, str | os.PathLike) else [os.fspath(each) for each in filings]


def one_of[Choice: str](choices: Iterable[Choice], given: str, what: str) -> Choice:
    by_name = {str(choice): choice for choice in choices}
    if (name := given.strip().lower().replace("_", "-")) not in by_name:
        raise BadInput(f"the {what} {given!r} is not one of {', '.join(by_name)}")
    return by_name[name]


def check_not_an_input(output: Path, inputs: Iterable[Path] = (), workspace: PathLike | None = None) -> None:
    """Raises BadInput if `output` is one of this command's `inputs`, or a file that an earlier command read."""
    if not output.is_file():
        return
    if any(path.exists() and output.samefile(path) for path in inputs):
        raise BadInput(f"the output would overwrite {output}, which is one of the inputs")
    if Workspace.exists(settings_for(workspace).workspace):
        from filingloop.jobs.overwriting import check_overwrite

        check_overwrite(open_workspace(workspace), output)
