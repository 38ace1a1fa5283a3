"""What the commands do, for Python. Sheets are polars frames, and every list has a `frame`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filingloop.api.adapting import distill, pretrain
    from filingloop.api.labels import (
        export_labels,
        import_labels,
        pull,
        push,
        simulate,
        start_label_studio,
        stop_label_studio,
    )
    from filingloop.api.operations import batches, cancel, doctor, jobs, remove, retry, serve, status, workers
    from filingloop.api.options import Watcher
    from filingloop.api.reports import changes, report
    from filingloop.api.rows import Rows
    from filingloop.api.searching import collection, ingest, label_queries, remove_filings, search, search_queries
    from filingloop.api.sheets import Result, ask, evaluate, evaluate_set, export, inspect, run, submit
    from filingloop.api.texts import evaluate_model, predict
    from filingloop.api.training import (
        export_model,
        fetch_models,
        keep_schedule,
        model,
        models,
        promote,
        roll_back,
        train,
    )

__all__ = [
    "Result",
    "Rows",
    "Watcher",
    "ask",
    "batches",
    "cancel",
    "changes",
    "collection",
    "distill",
    "doctor",
    "evaluate",
    "evaluate_model",
    "evaluate_set",
    "export",
    "export_labels",
    "export_model",
    "fetch_models",
    "import_labels",
    "ingest",
    "inspect",
    "jobs",
    "keep_schedule",
    "label_queries",
    "model",
    "models",
    "predict",
    "pretrain",
    "promote",
    "pull",
    "push",
    "remove",
    "remove_filings",
    "report",
    "retry",
    "roll_back",
    "run",
    "search",
    "search_queries",
    "serve",
    "simulate",
    "start_label_studio",
    "status",
    "stop_label_studio",
    "submit",
    "train",
    "workers",
]
_PARTS = (
    "options",
    "rows",
    "operations",
    "searching",
    "sheets",
    "texts",
    "training",
    "adapting",
    "reports",
    "labels",
)  # the quickest to load first


def __getattr__(name: str) -> object:
    """So that `status` does not wait for what only a sheet needs."""
    for part in (import_module(f"{__name__}.{part}") for part in _PARTS if name in __all__):
        if getattr(getattr(part, name, None), "__module__", None) == part.__name__:
            return getattr(part, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
