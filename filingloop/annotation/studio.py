"""A Label Studio server, through its SDK. Whatever goes wrong becomes a message that says what to do."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError

from filingloop.annotation.pages.card import Page
from filingloop.schemas.errors import FilingloopError

_PAGE_SIZE = 200
_IN_FLIGHT = timedelta(seconds=2)  # a change is stamped a little before it can be seen
_KEPT = "Nothing is lost, and nothing will be sent twice."


class ProjectInfo(NamedTuple):
    id: int
    identity: str
    tasks: int


class Studio:
    def __init__(self, url: str, token: str, seconds: float) -> None:
        self.url, self._seconds = url, seconds
        self._server_time = datetime.now(UTC)
        is_local = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")  # so never sent through a proxy
        http = httpx.Client(timeout=seconds, trust_env=not is_local, event_hooks={"response": [self._note_time]})
        with self._explained():
            # The SDK would repeat a request that failed, and a repeated import doubles its tasks.
            self._sdk = LabelStudio(base_url=url, api_key=token, httpx_client=http, timeout=seconds, max_retries=0)

    def check(self) -> None:
        with self._explained():
            self._sdk.projects.list(page_size=1)

    def find_project(self, project_id: int | None, identity: str, marker: str) -> ProjectInfo | None:
        with self._explained():
            if project_id is not None:
                with _unless_gone():
                    if (found := _info(self._sdk.projects.get(project_id))).identity == identity:
                        return found
            marked = (each for each in self._sdk.projects.list(ordering="id") if marker in (each.description or ""))
            return next(map(_info, marked), None)

    def create_project(self, page: Page, title: str, marker: str) -> ProjectInfo:
        with self._explained():
            created = self._sdk.projects.create(
                title=title[:50],
                description=f"Kept by filingloop ({marker})",
                label_config=page.config,
                expert_instruction=page.instruction,
                enable_empty_annotation=False,
                show_collab_predictions=True,
                model_version="filingloop",
            )
            return _info(self._sdk.projects.get(created.id))

    def send(self, project: int, cards: Sequence[dict[str, Any]]) -> list[int]:
        with self._explained():
            sent = self._sdk.projects.import_tasks(id=project, request=cards, return_task_ids=True)
            if len(sent.task_ids or []) != len(cards):
                raise FilingloopError(f"Label Studio did not confirm the tasks; run the command again. {_KEPT}")
            return list(sent.task_ids)

    def safe_until(self, project: int) -> str:
        """A time before which every change can be seen now."""
        latest = self._page(project, [], "-tasks:updated_at", 1, include="id,updated_at")
        stamps = [_time(task["updated_at"]) for task in latest]
        return _stamp(min(*stamps, self._server_time - _IN_FLIGHT)) if stamps else ""

    def changed(self, project: int, since: str) -> Iterator[list[dict[str, Any]]]:
        """Tasks with all of their annotations, a page at a time."""
        filters = [_greater("updated_at", "Datetime", since)] if since else []
        return self._by_id(project, filters, _PAGE_SIZE, fields="all")

    def task_ids(self, project: int) -> set[int]:
        return {task["id"] for page in self._by_id(project, [], 2_000, include="id") for task in page}

    def task(self, task_id: int) -> dict[str, Any] | None:
        with self._explained(), _unless_gone():
            return dict(self._sdk.tasks.get(str(task_id)).dict())
        return None

    def delete(self, task_id: int) -> None:
        with self._explained(), _unless_gone():
            self._sdk.tasks.delete(str(task_id))

    def _by_id(self, project: int, filters: list[object], size: int, **options: str) -> Iterator[list[dict[str, Any]]]:
        """Page numbers would skip a task whenever a reviewer changed an earlier one meanwhile."""
        last = 0
        while page := self._page(project, [*filters, _greater("id", "Number", last)], "tasks:id", size, **options):
            yield page
            last = page[-1]["id"]

    def _page(self, project: int, filters: list[object], order: str, size: int, **options: str) -> list[dict[str, Any]]:
        query = json.dumps({"filters": {"conjunction": "and", "items": filters}, "ordering": [order]})
        with self._explained():
            found = self._sdk.tasks.list(project=project, query=query, page_size=size, resolve_uri=False, **options)
            return [task.dict() for task in found.items or []]

    def _note_time(self, response: httpx.Response) -> None:
        if stated := response.headers.get("date"):
            self._server_time = parsedate_to_datetime(stated)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The SDK's own errors print the session's cookie, so none of them is passed on."""
        try:
            yield
        except httpx.TimeoutException:
            advice = "Run the command again, or raise FILINGLOOP_LABEL_STUDIO_SECONDS."
            cause = f"did not answer within {self._seconds:g} seconds. {advice}"
        except httpx.HTTPError as error:
            advice = "Start it (`filingloop label start`) or check its URL, and run the command again."
            cause = f"cannot be reached ({type(error).__name__}). {advice}"
        except ApiError as error:
            if error.status_code in (401, 403):
                advice = "Copy one from its Account & Settings page into FILINGLOOP_LABEL_STUDIO_TOKEN."
                cause = f"refused the token. {advice}"
            else:
                body = error.body if isinstance(error.body, dict) else {}
                detail = body.get("validation_errors") or body.get("detail", "")
                cause = f"answered {error.status_code} {detail!s:.200}".strip()
                cause += ". Check its URL and its log, and run the command again."
        except json.JSONDecodeError:
            cause = "answered with something that is not its API. Check its URL."
        else:
            return
        raise FilingloopError(f"Label Studio at {self.url} {cause} {_KEPT}") from None


@contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status_code != 404:
            raise


def _info(project: Any) -> ProjectInfo:
    return ProjectInfo(project.id, f"{project.id} {_stamp(_time(project.created_at))}", project.task_number or 0)


def _greater(field: str, kind: str, value: object) -> object:
    return {"filter": f"filter:tasks:{field}", "operator": "greater", "type": kind, "value": value}


def _time(stamp: str | datetime) -> datetime:
    return datetime.fromisoformat(stamp) if isinstance(stamp, str) else stamp


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
