"""The fixture `signoff_office`. Like bot/launcher.py, it is installed under a name of its own.

Every pytest run beside Signoff imports this, so it imports nothing else until a test asks for the fixture.
"""

import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from bot.demo.testing import Office


@pytest.fixture
def signoff_config(request: pytest.FixtureRequest) -> Path:
    """The signoff.toml that is nearest above the test. Override this fixture to use another file."""
    for folder in request.path.parents:
        if (path := folder / "signoff.toml").is_file():
            return path
    pytest.fail(
        f"There is no signoff.toml in {request.path.parent} or above. Write one, or name yours in a fixture "
        "called signoff_config.",
        pytrace=False,
    )


@pytest.fixture
def signoff_office(signoff_config: Path, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Office]:
    """The real bot with your flows and empty data, and people to send it requests and decide on them."""
    _import_ours()
    from bot.demo.testing import Office

    with Office(Path(signoff_config), tmp_path_factory.mktemp("signoff")) as office:
        yield office


def _import_ours() -> None:
    """A test may have imported its own `flows` folder by now. Its modules join ours, as in the bot."""
    importlib.import_module("signoff_launcher").put_ours_first()
    for name, own_file in (("flows", "kit.py"), ("bot", "log_masking.py")):
        theirs = sys.modules.get(name)
        if theirs and not Path(theirs.__file__ or "none").with_name(own_file).exists():
            del sys.modules[name]
            inner = {key: value for key, value in vars(theirs).items() if isinstance(value, ModuleType)}
            vars(importlib.import_module(name)).update(inner)
