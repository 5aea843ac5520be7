"""The commands that work on this machine alone: pseudonymize, restore and detect."""

import gc
import json
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.limits import within_limits
from flows.text import Reader, Refusal, _
lazy from flows.pseudonymize.spans import Rules
lazy from flows.pseudonymize.tokens import TOKEN

STANDARD_STREAM = Path("-")
OFFICE_SUFFIXES = (".docx", ".xlsx")
PRIVATE = 0o600
RARE_COLLECTIONS = 100_000  # a large table is millions of objects, and none of them is garbage

File = Annotated[Path, typer.Argument(metavar="FILE", help="The file to read, or - for standard input.")]
Output = Annotated[
    Path,
    typer.Option("--output", "-o", metavar="OUT", show_default="standard output", help="The file to write."),
]


def pseudonymize(
    file: File,
    output: Output = STANDARD_STREAM,
    mapping: Annotated[
        Path | None, typer.Option(metavar="MAP", help="A new file for the originals, which restore needs.")
    ] = None,
    text: Annotated[
        Path | None, typer.Option(metavar="TXT", help="A file for the result's text as well.")
    ] = None,
    keep_pictures: Annotated[
        bool, typer.Option("--keep-pictures", help="In a PDF or a picture, don't cover what can't be read.")
    ] = False,
) -> None:
    """Replace the personal data in a file with tokens. Nothing leaves this machine."""
    from flows.pseudonymize import document
    from flows.pseudonymize.formats import PICTURE_SUFFIXES, page_suffix

    _check_output(output, file, mapping)
    if text:
        _check_output(text, file, mapping, output)
    if mapping and os.path.lexists(mapping):
        raise Refusal(_("{path} already exists. Choose another name for the mapping.", path=str(mapping)))
    data, name = _read(file, output)
    own, wanted, drawn = page_suffix(data, name), output.suffix.lower(), (".pdf", *PICTURE_SUFFIXES)
    drawn_as = wanted if own and wanted in drawn else "" if own == ".pdf" else own
    gc.set_threshold(RARE_COLLECTIONS)
    with _progress("Replacing personal data"), within_limits(document.LIMITS):
        result = document.pseudonymize(data, name, _rules(), drawn_as, keep_pictures)
    made = Path(result.name).suffix
    if wanted in (*OFFICE_SUFFIXES, *drawn) and wanted != made:
        raise Refusal(_("The result is a {suffix} file. Give the output that ending.", suffix=made))
    only_text = made in OFFICE_SUFFIXES and (output == STANDARD_STREAM or wanted in (".txt", ".md"))
    only_text |= bool(drawn_as) and wanted not in drawn
    with ExitStack() as files:
        if mapping:
            originals = json.dumps(result.mapping, ensure_ascii=False, indent=2) + "\n"
            files.enter_context(_new_file(mapping, originals.encode(errors="backslashreplace"), PRIVATE))
        if text:
            _write(text, result.text.encode(), 0o666)
        _write(output, result.text.encode() if only_text else result.data, 0o666)
    for note in result.notes:
        if note != document.RENAMED:  # here the user names the output
            typer.echo(Reader().show(note), err=True)
    if sys.stderr.isatty():
        counts = ", ".join(f"{count} {kind}" for kind, count in result.counts.items())
        typer.echo(f"Replaced {counts}." if counts else "Found no personal data.", err=True)


def restore(
    file: File,
    mapping: Annotated[Path, typer.Option(metavar="MAP", help="The file that pseudonymize wrote.")],
    output: Output = STANDARD_STREAM,
) -> None:
    """Put the originals back in place of the tokens, in any text that uses them."""
    from flows.pseudonymize import document

    _check_output(output, file, mapping)
    if (originals := _read_mapping(mapping)) is None:
        raise Refusal(_("{path} isn't a mapping. Use the file that --mapping wrote.", path=str(mapping)))
    data, name = _read(file, output)
    if data.startswith(b"PK\3\4") and output == STANDARD_STREAM and sys.stdout.isatty():
        raise Refusal(_("This file can't be shown in a terminal. Name an output file with -o."))
    with _progress("Restoring"), within_limits(document.LIMITS):
        restored, left = document.restore_and_check(data, name, originals)
    _write(output, restored, PRIVATE)
    if left:
        typer.echo(Reader().show(left), err=True)


def detect(
    jsonl: Annotated[bool, typer.Option("--jsonl", help="Read and write one JSON object a line.")] = False,
) -> None:
    """For each input line {"text": ...}, print where the personal data is."""
    from flows.pseudonymize.detect import detect as find_spans
    from flows.pseudonymize.document import LIMITS
    from flows.pseudonymize.formats.base import check_size

    if not jsonl:
        raise Refusal(_("Add --jsonl, and give one JSON object a line on standard input."))
    rules = _rules()
    for number, line in enumerate(sys.stdin.buffer, start=1):
        if not line.strip():
            continue
        try:
            text = json.loads(line)["text"]
        except ValueError, TypeError, KeyError, RecursionError:
            text = None
        if not isinstance(text, str):
            raise Refusal(_('Line {line} must be a JSON object with a string "text".', line=number))
        check_size(len(text), 1)
        with within_limits(LIMITS):
            spans = find_spans(text, rules)
        print(json.dumps({"spans": [span._asdict() for span in spans]}), flush=True)


def _rules() -> Rules:
    from bot.config import load_config

    return load_config().pseudonymize.rules()


def _progress(step: str) -> AbstractContextManager[object]:
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    progress = Progress(
        SpinnerColumn(), step, TimeElapsedColumn(), console=Console(stderr=True), transient=True
    )
    progress.add_task(step)
    return progress


def _read(file: Path, output: Path) -> tuple[bytes, str]:
    """The bytes, cut just past the size limit, and a name that tells their format."""
    from flows.pseudonymize.formats import MAX_FILE_MB

    limit = (MAX_FILE_MB << 20) + 1
    if file == STANDARD_STREAM:
        return sys.stdin.buffer.read(limit), "input" + output.suffix
    with file.open("rb") as stream:
        return stream.read(limit), file.name


def _read_mapping(path: Path) -> dict[str, str] | None:
    try:
        mapping = json.loads(path.read_bytes())
    except ValueError, RecursionError:
        return None
    if isinstance(mapping, dict) and all(
        TOKEN.fullmatch(k) and isinstance(v, str) for k, v in mapping.items()
    ):
        return mapping
    return None


def _check_output(output: Path, *others: Path | None) -> None:
    if output == STANDARD_STREAM:
        return
    for other in filter(None, others):
        if output.resolve() == other.resolve() or (
            output.is_file() and other.exists() and output.samefile(other)
        ):
            raise Refusal(_("The output would overwrite {path}. Choose another name.", path=str(other)))
    if output.is_dir() or not output.parent.is_dir():
        raise Refusal(_("Can't write {path}. Name a file in a folder that exists.", path=str(output)))
    if output.is_file() and _read_mapping(output):
        raise Refusal(_("{path} is a mapping. Choose another name for the output.", path=str(output)))


def _write(output: Path, data: bytes, mode: int) -> None:
    if output == STANDARD_STREAM:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    elif output.exists() and not output.is_file():  # a pipe or a device can't be replaced
        output.write_bytes(data)
    else:
        target = output.resolve()
        draft = target.with_name(f".signoff-{secrets.token_hex(8)}")
        with _new_file(draft, data, mode):
            draft.replace(target)


@contextmanager
def _new_file(path: Path, data: bytes, mode: int) -> Iterator[None]:
    """Writes a file that didn't exist, and removes it again if that or the block fails."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0), mode)
    try:
        with open(descriptor, "wb") as stream:
            stream.write(data)
        yield
    except BaseException:
        path.unlink(missing_ok=True)
        raise
