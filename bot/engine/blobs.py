"""Bytes among a graph's values. People read a short label, and get the bytes as a file."""

import hashlib
import re
from collections.abc import Iterator
from typing import Self

NAME_LIMIT = 100
SIGNATURES = {b"%PDF-": "pdf", b"\x89PNG": "png", b"\xff\xd8\xff": "jpg", b"GIF8": "gif", b"OggS": "ogg"}
OFFICE_PARTS = {b"word/document.xml": "docx", b"xl/workbook.xml": "xlsx", b"ppt/presentation.xml": "pptx"}
SAMPLE_BYTES = 4096


class Blob(str):
    """Its text is the label, such as "<file offer.pdf, 12 KB, 3fa9c1d2>"."""

    data: bytes
    name: str  # empty if nobody gave it one
    digest: str

    def __new__(cls, data: bytes, name: str = "") -> Self:
        digest = hashlib.sha256(data).hexdigest()
        name = re.sub(r"[^\w.,() -]", "_", re.split(r"[/\\]", name)[-1]).strip(". ")[-NAME_LIMIT:]
        size = f"{len(data)} B" if len(data) < 1024 else f"{len(data) // 1024:,} KB"
        blob = super().__new__(cls, f"<file{f' {name}' if name else ''}, {size}, {digest[:8]}>")
        blob.data, blob.name, blob.digest = data, name, digest
        return blob

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """A copy, such as the one that goes to the detectors, is only the label."""
        return str, (str(self),)

    def file_name(self, stem: str) -> str:
        return self.name or f"{stem}.{_extension(self.data)}"


def _extension(data: bytes) -> str:
    if data.startswith(b"PK\x03\x04"):
        return next((kind for part, kind in OFFICE_PARTS.items() if part in data), "zip")
    sample = data[:SAMPLE_BYTES].decode(errors="replace")[:-1]  # its last character may be cut
    other = "bin" if re.search("[\0\ufffd]", sample) else "txt"
    return next((kind for start, kind in SIGNATURES.items() if data.startswith(start)), other)


def blobs_in(data: object) -> Iterator[Blob]:
    """Those in what `as_data` has made. An empty one is no file to Telegram."""
    if isinstance(data, Blob) and data.data:
        yield data
    elif isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from blobs_in(item)
