"""Loads users' graphs from signoff.toml."""

import importlib
import importlib.util
import logging
import sys
import sysconfig
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from bot.config import Config
from bot.engine.core import Flow, Graph
from bot.engine.custom import descriptions, imports
from bot.engine.custom.flow import CustomFlow
from bot.engine.custom.inputs import check_listed_inputs
from bot.problems import SetupError, first_problem
from flows.text import plain


def load_flows(config: Config) -> list[Flow]:
    flows: list[Flow] = []
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    # All of them first, so that what a name leads to can't change after it was checked.
    for entry in config.flows.values():
        for folder in reversed(_folders(entry.graph, config.folder)):
            imports.add_folder(folder)
    for name, entry in config.flows.items():
        try:
            module = _module(entry.graph, config.folder)
            source = getattr(module, entry.graph.rpartition(":")[2])
            if isinstance(source, StateGraph):
                source = source.compile()
        except (Exception, SystemExit) as error:
            cause = (
                f"{type(error).__name__}: {error.msg if isinstance(error, SyntaxError) else error}".partition(
                    "\n"
                )[0]
            )
            raise SetupError(
                f"flows.{name}.graph: can't load {entry.graph}: {cause}{_place(error)}"
            ) from error
        finally:  # a logging.basicConfig() in it would reveal the token and people's words
            root.handlers[:] = handlers
            root.setLevel(level)
        if not isinstance(source, Pregel):
            kind = type(source).__name__
            raise SetupError(
                f"flows.{name}.graph: {entry.graph} is a {kind}, not a StateGraph or compiled graph"
            )
        options = entry.model_dump(exclude={"graph", "description", "context", *entry.LIMITS})
        options["nodes"] = entry.nodes
        options["given_context"] = _context(name, source, entry.context)
        description = plain(entry.description) if entry.description else None
        flow = CustomFlow(
            name=name, source=source, description=description, module=module.__name__, **options
        )
        flow.graph = source  # until it gets its checkpointer
        check_listed_inputs(flow)
        descriptions.check(flow)
        flows.append(flow)
    return flows


def _place(error: BaseException) -> str:
    """The last line of the user's own code on the way to it."""
    if isinstance(error, SyntaxError) and error.filename:
        return f" ({error.filename}, line {error.lineno})"
    libraries = (
        *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
        str(Path(__file__).parents[2]),
        "<frozen",
    )
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(libraries):
            return f" ({frame.filename}, line {frame.lineno})"
    return ""


def _context(name: str, graph: Graph, given: dict[str, Any]) -> Any:
    if not graph.context_schema:
        return given or None
    try:
        return TypeAdapter(graph.context_schema).validate_python(given)
    except ValidationError as error:
        raise SetupError("flows.{}.context.{}: {}".format(name, *first_problem(error))) from None
    except PydanticUserError:
        return given


def _folders(address: str, folder: Path) -> list[Path]:
    """Where the graph's own modules lie, nearest first."""
    where = address.rpartition(":")[0]
    return [(folder / where).resolve().parent, folder] if where.endswith(".py") else [folder]


def _module(address: str, folder: Path) -> ModuleType:
    if not (where := address.rpartition(":")[0]):
        raise ValueError("write it as file.py:name or module:name")
    entry = (folder / where).resolve() if where.endswith(".py") else where
    imports.check(_folders(address, folder), entry)
    return _run_file(entry) if isinstance(entry, Path) else importlib.import_module(entry)


@cache
def _run_file(path: Path) -> ModuleType:
    name = imports.FILE_MODULE + path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    while name in sys.modules:  # two files of one name
        spec.name = spec.loader.name = name = f"{name}_"  # type: ignore[attr-defined]
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
