"""What stops the start: a setting, a policy, a key or a database that can't work."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `signoff ask` starts faster without it
    from pydantic import ValidationError


class SetupError(Exception):
    """One line for the operator that names the cause and the fix."""


def first_problem(error: ValidationError) -> tuple[str, str]:
    """The place and the cause of a validation error, without the value, which may be secret."""
    # A misspelt key also leaves the right one missing, and the misspelling is the better clue.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    causes = {"extra_forbidden": "unknown key", "missing": "is required"}
    return place(problem["loc"]), causes.get(problem["type"], problem["msg"].removeprefix("Value error, "))


def place(path: Iterable[str | int]) -> str:
    """A path such as `payment.tiers[2].steps[1]`, counted from one as people do."""
    return "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")
