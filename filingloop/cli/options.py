"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

SOME_FAILED = 3
INTERRUPTED = 130

Workspace = Annotated[
    Path | None, typer.Option(help="Where work is kept.  [default: FILINGLOOP_WORKSPACE or ./filingloop-data]")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Detach = Annotated[bool, typer.Option("--detach", help="Only queue the job for `worker`, and print its id.")]
Url = Annotated[str | None, typer.Option(help="A Label Studio of your own.  [default: FILINGLOOP_LABEL_STUDIO_URL]")]
Token = Annotated[
    str | None,
    typer.Option(help="Its token. Other users can see a command line, so prefer FILINGLOOP_LABEL_STUDIO_TOKEN."),
]

Reader = Annotated[
    str | None, typer.Option(help="A trained model, a Hugging Face name or a folder.  [default: the one that serves]")
]
Ranker = Annotated[str | None, typer.Option(help="Likewise, for the cross-encoder.")]


def command_group(text: str) -> typer.Typer:
    return typer.Typer(
        help=text, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
