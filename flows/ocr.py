"""Reading scans and photos with Tesseract. Pictures reach it through a pipe, so none is left on a disk."""

import csv
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import cache
from io import BytesIO
from itertools import pairwise
from typing import NamedTuple

from PIL import Image, ImageChops, ImageFilter, ImageOps

from flows.text import Refusal, _

LANGUAGES = ("eng", "pol", "deu", "fra", "nld")
TIMEOUT_S = 25  # a full page takes under 10, and a picture of gravel minutes
MIN_PIXELS = 2200  # along the longer side; Telegram shrinks photos to 1280, where digits get misread
SKETCH_PIXELS = 800
TILTS_DEGREES = sorted((quarters / 4 for quarters in range(-32, 33)), key=abs)
_LINE, _WORD = "4", "5"  # levels in Tesseract's table


class Found(NamedTuple):
    """Like a PDF's word, it is as tall as its line."""

    text: str
    left: int
    top: int
    right: int
    bottom: int
    confidence: float  # of 100


class Straightened(NamedTuple):
    image: Image.Image
    scale: float
    degrees: float  # by which it was turned about its middle, anticlockwise


def installed() -> bool:
    return shutil.which("tesseract") is not None


def missing() -> Refusal:
    return Refusal(
        _(
            "This is a photo or a scan, and reading it needs the ocr extra: the program Tesseract. "
            "Install that (on Debian, tesseract-ocr and tesseract-ocr-pol), or use the original PDF or XML."
        )
    )


def straightened(image: Image.Image, timeout_s: float = TIMEOUT_S) -> Straightened:
    """Evenly lit, upright and level. On a tilted page an amount would line up with the wrong label."""
    scale = max(MIN_PIXELS / max(image.size), 1)
    if scale > 1:
        image = ImageOps.contain(image, (MIN_PIXELS, MIN_PIXELS), Image.Resampling.LANCZOS)
    paper = image.reduce(16).filter(ImageFilter.MaxFilter(3)).resize(image.size, Image.Resampling.BILINEAR)
    ink = ImageOps.autocontrast(ImageChops.subtract(paper, image))
    sketch = ImageOps.contain(ink, (SKETCH_PIXELS, SKETCH_PIXELS))
    tilt = max(TILTS_DEGREES, key=lambda degrees: _stripes(sketch.rotate(degrees, Image.Resampling.BILINEAR)))
    image = ImageOps.invert(ink.rotate(tilt, Image.Resampling.BICUBIC, expand=True))
    found = re.search(r"Rotate: (\d+)", _tesseract(image, timeout_s, "--psm", "0"))
    turn = int(found[1]) if found else 0  # it fails on a page with few words
    return Straightened(image.rotate(-turn, expand=True), scale, tilt - turn)


def words(image: Image.Image, timeout_s: float = TIMEOUT_S) -> Iterator[Found]:
    table = _tesseract(image, timeout_s, "--psm", "11", "-l", _languages(), "-c", "tessedit_create_tsv=1")
    top = bottom = 0
    for row in csv.DictReader(table.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE):
        if row["level"] == _LINE:
            margin = int(row["height"]) // 4  # Tesseract measures only the ink
            top, bottom = int(row["top"]) - margin, int(row["top"]) + int(row["height"]) + margin
        elif row["level"] == _WORD and (text := row["text"].strip(" |")):  # a table's rules are read as |
            left = int(row["left"])
            yield Found(text, left, top, left + int(row["width"]), bottom, float(row["conf"]))


def _stripes(sketch: Image.Image) -> int:
    """How sharply ink and paper alternate, down the page or across it. Most so when lines are level."""
    profiles = (sketch.resize(size, Image.Resampling.BOX) for size in [(1, sketch.height), (sketch.width, 1)])
    return max(sum((a - b) ** 2 for a, b in pairwise(profile.tobytes())) for profile in profiles)


@cache
def _languages() -> str:
    known = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout.split()
    if not (languages := [language for language in LANGUAGES if language in known]):
        raise missing()
    return "+".join(languages)


def _tesseract(image: Image.Image, timeout_s: float, *options: str) -> str:
    image.save(picture := BytesIO(), "PPM")
    try:
        return subprocess.run(
            ["tesseract", "stdin", "stdout", "--dpi", "250", *options],
            input=picture.getvalue(),
            capture_output=True,
            timeout=timeout_s,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # its threads slow each other down on a busy machine
        ).stdout.decode(errors="replace")
    except subprocess.TimeoutExpired:
        raise Refusal(_("This picture took too long to read. Send a sharper one, of one page.")) from None
