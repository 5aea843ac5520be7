"""Loads users' graphs from signoff.toml."""

import importlib
import importlib.util
import logging
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from pydantic import ValidationError

from bot.config import Config
from bot.config import CustomFlow as Entry
from bot.engine.core import Flow, Graph
from bot.engine.custom import descriptions, environment, factories, imports, surroundings
from bot.engine.custom.factories import Factory
from bot.engine.custom.flow import CustomFlow
from bot.engine.custom.inputs import check_listed_inputs
from bot.engine.node_threads import wait_on_loop_of
from bot.problems import SetupError, first_problem
from flows.text import plain

FACTORY_S = 120


def load_flows(config: Config) -> list[Flow]:
    # All of them first, so that what a name leads to can't change after it was checked.
    for entry in config.flows.values():
        _add_folders(entry.graph, config.folder)
    with environment.lent(config):
        return [_checked_flow(name, config) for name in config.flows]


def _checked_flow(name: str, config: Config) -> CustomFlow:
    entry = config.flows[name]
    with _loading(name, entry):
        module, source = find_source(name, config)
        if not isinstance(source, Pregel):
            source = wait_on_loop_of(name, factories.sample(source, entry), FACTORY_S)
    try:
        surroundings.context(source.context_schema, entry, "0")
    except ValidationError as error:
        raise SetupError("flows.{}.context.{}: {}".format(name, *first_problem(error))) from None
    flow = flow_of(name, entry, module, source)
    if entry.output and entry.output not in (keys := source.output_channels):
        known = "" if isinstance(keys, str) else f", only {', '.join(keys)}"
        raise SetupError(f"flows.{name}.output: its graph gives no key {entry.output}{known}")
    check_listed_inputs(flow)
    descriptions.check(flow)
    return flow


def find_source(name: str, config: Config) -> tuple[str, Graph | Factory]:
    """Its module's name, and its graph or the function that makes one."""
    address = config.flows[name].graph
    _add_folders(address, config.folder)
    with _loading(name, config.flows[name]):
        module = _module(address, config.folder)
        source = getattr(module, address.rpartition(":")[2])
        if isinstance(source, StateGraph | Pregel):
            return module.__name__, factories.as_graph(source)
    if not callable(source):
        raise SetupError(
            f"flows.{name}.graph: {address} is a {type(source).__name__}, "
            "not a StateGraph or compiled graph, or a function that makes one"
        )
    return module.__name__, source


def flow_of(name: str, entry: Entry, module: str, source: Graph) -> CustomFlow:
    options = entry.model_dump(exclude={"graph", "description", "context", "output", *entry.LIMITS})
    options |= {"nodes": entry.nodes, "output_key": entry.output}
    description = plain(entry.description) if entry.description else None
    flow = CustomFlow(name=name, source=source, description=description, module=module, **options)
    flow.graph = source  # until it gets its checkpointer
    return flow


@contextmanager
def _loading(name: str, entry: Entry) -> Iterator[None]:
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    try:
        yield
    except SetupError:
        raise
    except (Exception, SystemExit) as error:
        words = error.msg if isinstance(error, SyntaxError) else error
        cause = f"{type(error).__name__}: {words}".partition("\n")[0]
        raise SetupError(f"flows.{name}.graph: can't load {entry.graph}: {cause}{_place(error)}") from error
    finally:  # a logging.basicConfig() in it would reveal the token and people's words
        root.handlers[:] = handlers
        root.setLevel(level)


def _place(error: BaseException) -> str:
    """The last line of the user's own code on the way to it."""
    if isinstance(error, SyntaxError) and error.filename:
        return f" ({error.filename}, line {error.lineno})"
    libraries = (
        *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
        f"{Path(__file__).parents[1]}/",
        "<frozen",
    )
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(libraries):
            return f" ({frame.filename}, line {frame.lineno})"
    return ""


def _add_folders(address: str, folder: Path) -> None:
    for one in reversed(_folders(address, folder)):
        imports.add_folder(one)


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
