"""A worker's log: lines of text, or of JSON. Neither holds a password."""

import json
import logging
import sys
import warnings
from datetime import UTC, datetime

from filingloop.schemas.secrets import hidden
from filingloop.schemas.settings import LogFormat


class _Formatter(logging.Formatter):
    def __init__(self, form: LogFormat, worker: str) -> None:
        super().__init__()
        self._form, self._worker = form, worker

    def format(self, record: logging.LogRecord) -> str:
        message, moment = hidden(super().format(record)), datetime.fromtimestamp(record.created, UTC)
        if self._form == "text":
            return f"{moment.astimezone():%Y-%m-%d %H:%M:%S} {message}"
        known = {"time": moment.isoformat(), "level": record.levelname.lower(), "worker": self._worker}
        return json.dumps(known | {"message": message} | getattr(record, "fields", {}))


def set_up(form: LogFormat, worker: str) -> None:
    """JSON has a line for each bundle of units too."""
    handler = logging.StreamHandler(sys.__stderr__)
    handler.setFormatter(_Formatter(form, worker))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # its messages hold no pickle
    logging.getLogger("filingloop").setLevel(logging.DEBUG if form == "json" else logging.INFO)
