"""Finds the Label Studio server, and each subject's project on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

from sqlmodel import select

from filingloop.annotation.local_server import LocalServer
from filingloop.annotation.pages import PAGES
from filingloop.annotation.studio import ProjectInfo, Studio
from filingloop.schemas.errors import BadInput, FilingloopError
from filingloop.schemas.model import Subject
from filingloop.schemas.settings import Settings
from filingloop.store.database import add_missing
from filingloop.store.tables import Project
from filingloop.store.workspace import Workspace

_ELSEWHERE = "set FILINGLOOP_LABEL_STUDIO_URL and FILINGLOOP_LABEL_STUDIO_TOKEN for a server of your own"


@contextmanager
def connected(workspace: Workspace, settings: Settings) -> Iterator[Studio]:
    """One push or pull at a time."""
    url, token = find_server(workspace.folder, workspace, settings)
    with workspace.database.lock("label-studio"):
        yield Studio(url, token, settings.label_studio_seconds)


def project_subjects(workspace: Workspace) -> list[Subject]:
    with workspace.database.reading() as session:
        return list(map(Subject.from_key, session.exec(select(Project.task))))


def open_project(workspace: Workspace, studio: Studio, subject: Subject, *, create: bool) -> ProjectInfo | None:
    with workspace.database.writing() as session:
        add_missing(session, [Project(task=subject.key, marker=uuid4().hex)])
        known = session.get_one(Project, subject.key)
    found = studio.find_project(known.project_id, known.identity, known.marker)
    if not found and create:
        page = PAGES[subject.task]
        found = studio.create_project(page, f"filingloop: {subject.name or page.title}", known.marker)
    if found:
        with workspace.database.writing() as session:
            project = session.get_one(Project, subject.key)
            project.pulled_until *= project.identity == found.identity
            project.url, project.project_id, project.identity = studio.url, found.id, found.identity
    return found


def find_server(folder: Path, workspace: Workspace | None, settings: Settings) -> tuple[str, str]:
    """Its URL and its token."""
    url, token = settings.label_studio_url.strip(), settings.label_studio_token.get_secret_value().strip()
    server = LocalServer(folder)
    if url:
        url = _checked(url)
    elif token and workspace:
        with workspace.database.reading() as session:
            url = session.exec(select(Project.url).where(Project.url != "")).first() or ""
    login = server.running()
    if login and url.replace("//localhost:", "//127.0.0.1:") in ("", login.url):
        return login.url, (token if url else "") or login.token
    if not url and server.login_path.exists():
        raise FilingloopError("this workspace's Label Studio is not running; `filingloop label start` starts it")
    if not url:
        raise BadInput(f"there is no Label Studio to use: run `filingloop label start`, or {_ELSEWHERE}")
    if not token:
        raise BadInput(f"Label Studio at {url} needs a token; set FILINGLOOP_LABEL_STUDIO_TOKEN")
    if not (token.isascii() and token.isprintable()):
        raise BadInput("the Label Studio token holds characters that no token has; copy it again")
    return url, token


def _checked(url: str) -> str:
    """As copied from a browser, it may end in a page of the server."""
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        is_sound = False
    if not is_sound or not url.isprintable():
        raise BadInput("the Label Studio URL must look like https://host:port, with no user name or password in it")
    return f"{parts.scheme}://{parts.netloc}{parts.path.partition('/projects')[0].rstrip('/')}"
