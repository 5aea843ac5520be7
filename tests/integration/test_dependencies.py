"""pyproject.toml asks for what the code imports, and for nothing that can't be installed."""

import ast
import sys
import tomllib
from collections import defaultdict
from importlib.metadata import distributions
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.tags import cpython_tags
from packaging.utils import canonicalize_name

import hatch_build

ROOT = Path(__file__).parents[2]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
OURS = {"bot", "flows", "signoff_words"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.fixture(scope="module")
def providers():
    """The distribution of each installed module. Four of them share the name `langgraph`."""
    found = defaultdict(set)
    for distribution in distributions():
        name = canonicalize_name(distribution.name)
        for file in distribution.files:
            if file.suffix == ".py":
                found[".".join(file.with_suffix("").parts).removesuffix(".__init__")].add(name)
    return found


def provider(name, providers):
    while name not in providers and "." in name:
        name = name.rpartition(".")[0]
    if name == "langgraph":  # a namespace, with no file of its own
        return {name}
    return providers.get(name) or {canonicalize_name(name)}  # the `names` extra isn't installed


def test_every_import_is_declared(providers):
    extras = PROJECT["optional-dependencies"]
    required = PROJECT["dependencies"] + [line for name in extras.keys() - {"dev"} for line in extras[name]]
    declared = {canonicalize_name(Requirement(line).name) for line in required}
    undeclared = {
        f"{path.relative_to(ROOT)}: {name}"
        for path in [*ROOT.glob("bot/**/*.py"), *ROOT.glob("flows/**/*.py")]
        for name in imports(path)
        if name.partition(".")[0] not in sys.stdlib_module_names | OURS
        and not provider(name, providers) & declared
    }
    assert undeclared == set()


def test_a_build_uses_the_versions_that_are_tested():
    pins = {line for line in PYPROJECT["build-system"]["requires"] if line != "packaging"}
    assert pins <= set((ROOT / "constraints.txt").read_text().split())


@pytest.mark.parametrize(
    ("system", "machine", "wanted"),
    [
        ("linux", "x86_64", True),
        ("darwin", "arm64", True),
        ("linux", "aarch64", False),
        ("freebsd14", "amd64", False),
        ("win32", "ARM64", False),
    ],
)
def test_morfeusz_is_asked_for_only_on_systems_that_it_is_built_for(system, machine, wanted):
    (morfeusz,) = (Requirement(line) for line in PROJECT["dependencies"] if line.startswith("morfeusz2"))
    assert morfeusz.marker.evaluate({"sys_platform": system, "platform_machine": machine}) == wanted


@pytest.mark.parametrize(
    ("abi", "platform", "wanted"),
    [
        ("cp314", "manylinux_2_28_x86_64", True),
        ("cp314", "macosx_11_0_universal2", True),
        ("cp314", "musllinux_1_2_x86_64", False),
        ("cp314", "manylinux_2_26_x86_64", False),
        ("cp314t", "manylinux_2_28_x86_64", False),
    ],
)
def test_a_build_leaves_morfeusz_out_where_no_wheel_fits(abi, platform, wanted, monkeypatch, tmp_path):
    monkeypatch.setattr(hatch_build, "sys_tags", lambda: cpython_tags((3, 14), [abi], [platform]))
    monkeypatch.setattr(hatch_build, "write_tables", lambda folder: None)
    builder = WheelBuilder(str(ROOT))
    hook = hatch_build.Hook(str(ROOT), {}, builder.config, builder.metadata, str(tmp_path), "wheel")
    hook.initialize("standard", {"force_include": {}})
    hook.finalize("standard", {}, "")

    metadata = builder.config.core_metadata_constructor(builder.metadata)
    assert ("Requires-Dist: morfeusz2" in metadata) == wanted
    assert "Requires-Dist: langgraph" in metadata
