"""Opening the files that people send: text in any usual encoding, CSV and Office archives."""

import csv
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import BytesIO, StringIO

import chardet

from flows.text import Refusal, _

CODE_PAGES = ["cp1250", "cp1252"]
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", *CODE_PAGES]
DELIMITERS = ",;\t|"
MAX_UNPACKED_MB = 100
MAX_ARCHIVE_ENTRIES = 5000
# Parsed, a tag or an attribute takes 130 to 250 bytes, however short it is.
# A Word table with 10 MB of text has 3.5 million tags.
MAX_TAGS = 6_000_000
MAX_ATTRIBUTES = 8_000_000
CHUNK_BYTES = 1 << 20
# Office keeps encrypted documents, and its formats from before 2007, in this container.
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def decode(data: bytes, encodings: Sequence[str] = ENCODINGS) -> tuple[str, str]:
    """The text without its byte order mark, and an encoding that writes the mark again."""
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=encodings, compat_names=False)
    encoding = (found["encoding"] or "ascii").replace("ascii", "utf-8")
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := data.decode(encoding)):
            return text, encoding
    raise Refusal(_("This file isn't text that I can read. Save it as UTF-8 text and try again."))


def open_archive(data: bytes, max_tags: int = MAX_TAGS) -> zipfile.ZipFile:
    """A DOCX or XLSX file as an archive. No entry unpacks to more than the size checked here."""
    if data.startswith(OLE_SIGNATURE):
        raise Refusal(
            _("This file has a password or an old Office format. Save it as DOCX or XLSX with no password.")
        )
    try:
        archive = zipfile.ZipFile(BytesIO(data))
    except zipfile.BadZipFile, ValueError, NotImplementedError:
        raise damaged() from None
    entries = archive.infolist()
    if any(entry.flag_bits & 1 for entry in entries):
        raise Refusal(_("This file has a password. Save a copy without one and try again."))
    if (
        len(entries) > MAX_ARCHIVE_ENTRIES
        or sum(entry.file_size for entry in entries) > MAX_UNPACKED_MB << 20
    ):
        raise Refusal(
            _("This file unpacks to more than {limit} MB. Split it into smaller ones.", limit=MAX_UNPACKED_MB)
        )
    tags = attributes = 0
    for chunk in _unpacked(archive):
        tags += chunk.count(b"<") - chunk.count(b"</")
        attributes += chunk.count(b"=")
        if tags > max_tags or attributes > MAX_ATTRIBUTES:
            raise too_intricate()
    return archive


def _unpacked(archive: zipfile.ZipFile) -> Iterator[bytes]:
    """In small pieces, so that an entry which is larger than it says fails here, by its checksum."""
    for entry in archive.infolist():
        # Office uses no others, and Python unpacks those without a bound.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise damaged()
        try:
            with archive.open(entry) as stream:
                while chunk := stream.read(CHUNK_BYTES):
                    yield chunk
        except zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, ValueError:
            raise damaged() from None


def too_intricate() -> Refusal:
    return Refusal(
        _("This file has too many cells or too much formatting. Copy what you need into a new file.")
    )


def damaged() -> Refusal:
    return Refusal(_("This file is damaged, or isn't what its name says. Save it again and retry."))


def delimiter(text: str) -> str:
    """The CSV delimiter: the one that a `sep=` line names, else the one that gives the most even rows."""
    if named := re.match(r'"?sep=(.)', text, re.IGNORECASE):
        return named[1]

    def evenness(candidate: str) -> tuple[int, bool, int]:
        rows = csv.reader(StringIO(text[:65_000], newline=""), delimiter=candidate)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        # On a tie the comma loses, since it also occurs in amounts and addresses.
        return max(
            ((count, candidate != ",", width) for width, count in widths.items()), default=(0, False, 0)
        )

    return max(DELIMITERS, key=evenness)
