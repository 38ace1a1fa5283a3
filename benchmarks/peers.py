"""Runs in the peers' environment: `peers.py PEER FILE...` prints the processor seconds that the work took."""

import gzip
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path


def edgartools() -> Callable[[bytes], object]:
    from edgar.documents import parse_html

    return lambda data: parse_html(data.decode())


def pdfplumber() -> Callable[[bytes], object]:
    import io

    import pdfplumber

    def read(data: bytes) -> None:
        with pdfplumber.open(io.BytesIO(data)) as pdf:
            for page in pdf.pages:
                page.extract_text()
                page.extract_tables()
                page.close()

    return read


def pysbd() -> Callable[[bytes], object]:
    """Prints where each text's sentences end."""
    import pysbd

    def split(data: bytes) -> None:
        ends = []
        for language, text in json.loads(data):
            segmenter = pysbd.Segmenter(language=language, char_span=True)
            ends.append([span.start + len(span.sent.rstrip()) for span in segmenter.segment(text)])
        print(json.dumps(ends))

    return split


if __name__ == "__main__":
    work = {"edgartools": edgartools, "pdfplumber": pdfplumber, "pysbd": pysbd}[sys.argv[1]]()
    files = [
        gzip.decompress(Path(name).read_bytes()) if name.endswith(".gz") else Path(name).read_bytes()
        for name in sys.argv[2:]
    ]
    started = time.process_time()
    for data in files:
        work(data)
    print(time.process_time() - started)
