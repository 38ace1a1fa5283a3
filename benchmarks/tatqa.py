"""TAT-QA's test third through `run`, with each context as a filing."""

import json
import tempfile
from pathlib import Path

from benchmarks.shared import report
from benchmarks.table_sets import tatqa_contexts
from filingloop import api


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        path, workspace = Path(name, "tatqa.json"), Path(name, "work")
        path.write_text(json.dumps(tatqa_contexts("test")))
        # With no precision asked for, a guess has its value, and so is held to its scale too.
        for label, precision in (("at the default precision", None), ("every guess answered", 0)):
            report(label, **api.evaluate_set(path, precision=precision, workspace=workspace))


if __name__ == "__main__":
    main()
