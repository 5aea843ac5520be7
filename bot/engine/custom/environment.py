"""The environment variables of users' graphs: their own keys from `.env`, and none of Signoff's secrets."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from bot.config import ENV_FILE, Config, read_env_file
from bot.settings import Settings

OURS = {name.upper() for name in Settings.model_fields}
SECRETS = {name.upper() for name, field in Settings.model_fields.items() if not field.repr}
SECRETS |= {"NEW_ENCRYPTION_KEY", "SIGNOFF_TOKEN"}  # those of its commands
# They would send every state out in clear, from the programs that a node starts too.
TRACING = {
    *(f"{maker}_TRACING{version}" for maker in ("LANGSMITH", "LANGCHAIN") for version in ("", "_V2")),
    "LANGCHAIN_HANDLER",
}


def for_graphs(config: Config) -> dict[str, str]:
    """The real environment outranks the working folder's file, and that the one beside signoff.toml."""
    written = {
        name: value
        for path in (config.folder / ENV_FILE, ENV_FILE)
        for name, value in read_env_file(path).items()
        if value is not None and name.upper() not in OURS
    }
    return _without_secrets({**written, **os.environ})


def _without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.upper() not in SECRETS | TRACING}


def become(variables: Mapping[str, str]) -> None:
    """Never empty in between, since other threads may be reading."""
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def drop_secrets() -> None:
    """A graph's own `load_dotenv()` has read the whole file."""
    become(_without_secrets(os.environ))


@contextmanager
def lent(config: Config) -> Iterator[None]:
    """While the bot imports graphs. A proxy or key of theirs mustn't then become the bot's."""
    ours = dict(os.environ)
    become(for_graphs(config))
    try:
        yield
    finally:
        become(ours)
