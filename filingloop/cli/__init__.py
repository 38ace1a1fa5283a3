"""The command line. Each command parses its options, calls `filingloop.api`, and prints."""

import gc
import io
import signal
import sys

from filingloop.schemas.errors import BadInput, FilingloopError


def main() -> None:
    # Most of a short command is its imports, whose objects the collector would go through again and again.
    gc.set_threshold(200_000)
    from filingloop.cli.commands import app

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # stop as cleanly as on Ctrl-C
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        app()
    except (FilingloopError, OSError) as error:
        from filingloop.cli.terminal import say

        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, BadInput) else 1)
    finally:
        gc.freeze()  # and once more at exit
