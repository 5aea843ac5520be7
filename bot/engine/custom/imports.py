"""Makes sure that a graph's imports reach the user's own files.

A process has one module of each name. A second `limits.py` would silently be the first, and its flow would
run with another flow's limits.
"""

import ast
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

FILE_MODULE = "signoff_flow_"  # how the module name of a graph's file begins
OUR_PACKAGES = ("bot", "flows")


class Clash(ImportError):
    """One of the user's files has the name of another module."""


def add_folder(folder: Path) -> None:
    """Its modules come after all others. A `flows/` or `bot/` in it joins our package of that name."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    for name in OUR_PACKAGES:
        places, theirs = sys.modules[name].__path__, folder / name
        if theirs.is_dir() and theirs not in (Path(place).resolve() for place in places):
            places.append(str(theirs))


def check(folders: Sequence[Path], entry: Path | str) -> None:
    """Follows the imports from a file or a module's name, those inside functions too, without running any."""
    names = _with_parents(entry) if isinstance(entry, str) else list(_imported(entry, ""))
    for name in names:  # grows as it goes
        if not (own := next(filter(None, (_file_in(folder, name) for folder in folders)), None)):
            continue
        found = _origin(name)
        if name.partition(".")[0] in OUR_PACKAGES and found and found != own:
            if found.read_bytes() == own.read_bytes():  # a checkout of Signoff, beside the installed one
                continue
            if name in OUR_PACKAGES and own.name == "__init__.py":
                _check_no_code(name, own)
                continue
        if found != own:
            raise Clash(
                f"{own} can't be imported as {name}, since that name leads to {found or 'another module'}. "
                "Rename one of them, or move it into a package with a name of its own"
            )
        package = name if own.name == "__init__.py" else name.rpartition(".")[0]
        further = dict.fromkeys(_imported(own, package))
        names += [other for other in further if other not in names]


def _check_no_code(name: str, own: Path) -> None:
    tree = ast.parse(own.read_bytes(), own)
    if tree.body[ast.get_docstring(tree) is not None :]:
        raise Clash(
            f"{own} would never run, since Signoff has a package named {name} too. "
            "Move its code into a module beside it, or rename the folder"
        )


def _file_in(folder: Path, name: str) -> Path | None:
    path = folder.joinpath(*name.split("."))
    return next((f.resolve() for f in (path / "__init__.py", path.with_suffix(".py")) if f.is_file()), None)


def _with_parents(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _origin(name: str) -> Path | None:
    """The file that `import name` gives."""
    spec: ModuleSpec | None = None
    for module in _with_parents(name):
        if module in sys.modules:
            spec = getattr(sys.modules[module], "__spec__", None)
        elif spec:  # by its last name alone, since its package needn't be imported yet
            spec = PathFinder.find_spec(module.rpartition(".")[2], [*(spec.submodule_search_locations or ())])
        else:
            spec = find_spec(module)
        if not spec:
            return None
    return Path(spec.origin).resolve() if spec and spec.origin and spec.has_location else None


def _imported(file: Path, package: str) -> Iterator[str]:
    """Every name in it that may be a module's."""
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        names: list[str] = []
        match node:
            case ast.Import():
                names = [alias.name for alias in node.names]
            case ast.ImportFrom() if node.level <= len(_with_parents(package) if package else ()):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{module}.{alias.name}" for alias in node.names]
            case ast.Call(args=[ast.Constant(str(name)), *_rest]) if "import" in ast.unparse(node.func):
                names = [name] if all(part.isidentifier() for part in name.split(".")) else []
        for name in names:
            yield from _with_parents(name)
