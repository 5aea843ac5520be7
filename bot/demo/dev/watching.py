"""Which files a reload follows. They are polled, which also works on a container's or a network's folders."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

SKIPPED = ("__pycache__", "node_modules", "site-packages")
FOLDER_LIMIT = 1000  # beyond it, only the modules that a graph has imported are followed

type Stamps = dict[Path, tuple[int, int]]


def _modules_under(top: Path) -> Iterator[Path]:
    for folder, inner, names in islice(top.walk(), FOLDER_LIMIT):
        if "pyvenv.cfg" in names and folder != top:
            inner.clear()
            continue
        inner[:] = sorted(name for name in inner if not name.startswith(".") and name not in SKIPPED)
        yield from (folder / name for name in names if name.endswith(".py") and not name.startswith("."))


def stamps(folders: Iterable[Path], files: Iterable[Path]) -> Stamps:
    found = {}
    for path in {*files, *(module for folder in folders for module in _modules_under(folder))}:
        with suppress(OSError):
            status = os.stat(path)
            found[path] = status.st_mtime_ns, status.st_size
    return found


def changed(before: Stamps, after: Stamps) -> list[Path]:
    return sorted(path for path in before.keys() | after.keys() if before.get(path) != after.get(path))
