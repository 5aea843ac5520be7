"""Sets lines of text on one page of A4, for the demo's sample PDFs."""

from collections.abc import Sequence

type Line = tuple[int, int, int, str]  # from the left, from the top, the size, and the words


def in_rows(top: int, columns: list[int], rows: Sequence[tuple[str, ...]]) -> list[Line]:
    return [
        (left, top + 16 * place, 10, words)
        for place, row in enumerate(rows)
        for left, words in zip(columns, row, strict=True)
    ]


def pdf(lines: list[Line], strokes: str = "") -> bytes:
    drawing = strokes + "\n".join(
        f"BT /F1 {size} Tf {left} {842 - top} Td <{words.encode('cp1252').hex()}> Tj ET"
        for left, top, size, words in lines
    )
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R"
        " /Resources << /Font << /F1 5 0 R >> >> >>",
        f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + index + trailer).encode("ascii")
