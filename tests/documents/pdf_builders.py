"""Builders for PDFs with features that ReportLab's canvas lacks."""

from io import BytesIO

import pypdfium2 as pdfium
from PIL import Image

from tests.helpers import pdf

HELVETICA = "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"


def draw_rows(canvas, rows, top=700, left=60, edges=(430, 500), pitch=14):
    for index, (label, *cells) in enumerate(rows):
        canvas.drawString(left, top - pitch * index, label)
        for edge, cell in zip(edges, cells, strict=False):
            canvas.drawRightString(edge, top - pitch * index, cell)


def rasterise(draw, size=(595, 842)):
    with pdfium.PdfDocument(pdf(draw, pagesize=size)) as document:
        image = document[0].render(2).to_pil()
    output = BytesIO()
    image.save(output, "JPEG", quality=80)
    return Image.open(output).copy()


def format_stream(content, entries=""):
    return f"<< {entries} /Length {len(content)} >>\nstream\n{content}\nendstream"


def format_text(text, x=60, y=700):
    return f"BT /F1 10 Tf {x} {y} Td ({text}) Tj ET\n"


def build_raw_pdf(content, *objects, catalog="", page="", resources="", font=HELVETICA, size=(612, 792)):
    """One page, which inherits its MediaBox. `objects` are numbered from 6."""
    bodies = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 {size[0]} {size[1]}] >>",
        f"<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> {resources} >> {page} >>",
        format_stream(content),
        font,
        *objects,
    ]
    data, table = "%PDF-1.7\n", f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(bodies) + 1} /Root 1 0 R >>\nstartxref\n{len(data)}\n%%EOF\n"
    return (data + table + trailer).encode("latin-1")
