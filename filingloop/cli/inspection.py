"""Prints what `inspect` found."""

from typing import Any

from filingloop.cli.terminal import out, plain, show_table
from filingloop.schemas.errors import BadInput

Found = dict[str, Any]

_OPENING_CHARACTERS = 600


def show_overview(found: Found) -> None:
    profile = [
        (name, found[name])
        for name in ("company", "cik", "form", "period_end", "fiscal_year_end", "note")
        if found[name]
    ]
    counts = [(name, f"{len(found[name]):,}") for name in ("pages", "sections", "tables", "windows", "facts")]
    show_table(["filing", ""], [*profile, ("characters", f"{len(found['text']):,}"), *counts])
    out.print("", plain(found["text"][:_OPENING_CHARACTERS]), "", sep="\n")
    if found["tables"]:
        show_table(
            ["page", "rows", "table"],
            ((table["page"], len(table["rows"]), table["title"][:110]) for table in found["tables"]),
        )
    out.print("\n--page N shows one page with its figures and windows; --text and --json show everything.")


def show_page(found: Found, number: int) -> None:
    if number > len(found["pages"]):
        raise BadInput(f"the filing has {len(found['pages'])} pages")
    start, end = (found["pages"][number - 1][edge] for edge in ("start", "end"))
    out.print(plain(found["text"][start:end]), soft_wrap=True)
    for table in found["tables"]:
        if table["page"] == number:
            cells = (
                (row["label"], cell["heading"], cell["text"], f"{cell['value']:,f}", cell["unit"], cell["period"])
                for row in table["rows"]
                for cell in row["cells"]
            )
            out.print()
            show_table(["row", "heading", "printed", "value", "unit", "period"], cells, table["title"])
    windows = [(each["start"], each["end"]) for each in found["windows"] if each["start"] < end and start < each["end"]]
    out.print()
    show_table(
        ["start", "end", "window"],
        ((first, last, " ".join(found["text"][first:last].split())[:90]) for first, last in windows),
    )
