"""Loads users' graphs from signoff.toml."""

import importlib
import importlib.util
import logging
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from langgraph.graph import StateGraph
from langgraph.pregel import Pregel
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from bot.config import Config
from bot.engine.core import Flow, Graph
from bot.engine.custom.flow import CustomFlow
from bot.problems import SetupError, first_problem
from flows.text import plain


def load_flows(config: Config) -> list[Flow]:
    flows: list[Flow] = []
    root = logging.getLogger()
    handlers, level = root.handlers[:], root.level
    for name, entry in config.flows.items():
        try:
            source = _find(entry.graph, config.folder)
            if isinstance(source, StateGraph):
                source = source.compile()
        except (Exception, SystemExit) as error:
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            raise SetupError(f"flows.{name}.graph: can't load {entry.graph}: {cause}") from None
        finally:  # a logging.basicConfig() in it would reveal the token and people's words
            root.handlers[:] = handlers
            root.setLevel(level)
        if isinstance(source, Flow):
            source.name = name
            flows.append(source)
        elif isinstance(source, Pregel):
            options = entry.model_dump(exclude={"graph", "description", "context"})
            options["given_context"] = _context(name, source, entry.context)
            description = plain(entry.description) if entry.description else None
            flows.append(flow := CustomFlow(name=name, source=source, description=description, **options))
            flow.graph = source  # until it gets its checkpointer
        else:
            kind = type(source).__name__
            raise SetupError(
                f"flows.{name}.graph: {entry.graph} is a {kind}, not a StateGraph or compiled graph"
            )
    return flows


def _context(name: str, graph: Graph, given: dict[str, Any]) -> Any:
    if not graph.context_schema:
        return given or None
    try:
        return TypeAdapter(graph.context_schema).validate_python(given)
    except ValidationError as error:
        raise SetupError("flows.{}.context.{}: {}".format(name, *first_problem(error))) from None
    except PydanticUserError:
        return given


def _find(address: str, folder: Path) -> Any:
    where, _colon, name = address.rpartition(":")
    if not where:
        raise ValueError("write it as file.py:name or module:name")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    module = (
        _run_file((folder / where).resolve()) if where.endswith(".py") else importlib.import_module(where)
    )
    return getattr(module, name)


@cache
def _run_file(path: Path) -> ModuleType:
    # Checkpoints name the state's classes by module, so the name must not depend on where it lies.
    name = f"signoff_flow_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    while name in sys.modules:  # two files of one name, told apart by their order in signoff.toml
        spec.name = spec.loader.name = name = f"{name}_"  # type: ignore[attr-defined]
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module
