"""Ask the same questions of many financial filings and get a sheet of cited answers."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from filingloop.api import ask

__all__ = ["ask"]

# ONNX Runtime, huggingface_hub and hf_xet read these when they are imported, and report usage unless they are set.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


def __getattr__(name: str) -> object:
    """So that no command waits for the API before it needs it."""
    if name in __all__:
        from filingloop import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
