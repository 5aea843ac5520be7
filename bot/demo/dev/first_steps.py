"""What to write in a folder that has no signoff.toml."""

import json
import re
from pathlib import Path

from bot.config import config_path
from bot.problems import SetupError

EXAMPLE = {"agent": "agent.py:graph"}


def required_config_file() -> Path:
    if path := config_path():
        return path.resolve()
    graphs, lead = {}, "Write one that names your graph's file and variable"
    try:
        if graphs := _graphs_in(Path("langgraph.json")):
            lead = "For the graphs in langgraph.json, write"
    except FileNotFoundError:
        pass
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        lead = f"The graphs in langgraph.json can't be read ({type(error).__name__}: {error}). {lead}"
    tables = (
        f"[flows.{name}]\ngraph = {json.dumps(address, ensure_ascii=False)}"
        for name, address in (graphs or EXAMPLE).items()
    )
    raise SetupError("\n\n".join([f"There is no signoff.toml in {Path.cwd()}. {lead}:", *tables]))


def _graphs_in(path: Path) -> dict[str, str]:
    """By names that a command can have."""
    listed = json.loads(path.read_bytes())["graphs"].items()
    graphs: dict[str, str] = {}
    for given, entry in listed:
        if isinstance(address := entry.get("path") if isinstance(entry, dict) else entry, str):
            name = (
                re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "_", given.lower()))[:20].rstrip("_") or "graph"
            )
            graphs[f"{name}_{len(graphs) + 1}" if name in graphs else name] = address.removeprefix("./")
    return graphs
