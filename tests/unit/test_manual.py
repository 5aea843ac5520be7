"""The manual says what the code does."""

import re
import tomllib
from pathlib import Path

import pytest
import typer

from bot import client, config
from bot.app import load
from bot.cli import app
from bot.client.commands import parser_of
from bot.settings import Settings
from flows.text import Reader

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text()


def rows(start):
    """The first two cells of the reference's rows that start this way."""
    return dict(re.findall(rf"^\| `({start}[^`]*)` \| (.*?) \|", REFERENCE, re.MULTILINE))


def test_every_chat_command_is_listed_with_its_arguments_and_role():
    def usage(name, command):
        return f"/{name} {Reader().show(command.usage)}" if command.usage else f"/{name}"

    commands = load(Settings.only(), config.Config())[1].commands
    assert rows("/") == {
        usage(name, command): command.role for name, command in commands.items() if command.role
    }


def test_every_terminal_command_is_listed_with_its_options():
    def commands(command, path):
        for name, inner in getattr(command, "commands", {}).items():
            yield from commands(inner, f"{path} {name}")
        if command.name in client.COMMANDS:
            yield path, {*re.findall(r"--[\w-]+", parser_of(command.name).format_usage())}
        elif not hasattr(command, "commands"):
            yield path, {name for option in command.params for name in option.opts if name.startswith("--")}

    listed = {
        re.match(r"signoff( [a-z][a-z-]*)+", row)[0]: {*re.findall(r"--[\w-]+", row)}
        for row in rows("signoff")
    }
    assert listed == dict(commands(typer.main.get_command(app), "signoff"))


def test_every_setting_is_listed_with_its_default():
    listed = {name.lower(): default for name, default in rows("(?!SIGNOFF)[A-Z]").items()}
    assert listed.keys() == Settings.model_fields.keys()
    literal = {name: default.strip("`") for name, default in listed.items() if default.startswith("`")}
    defaults = Settings.only()
    assert Settings.only(**literal).model_dump() == defaults.model_dump()
    assert [name for name in listed.keys() - literal.keys() if getattr(defaults, name)] == ["timezone"]


def test_the_example_policy_works_and_has_every_key():
    (example,) = re.findall(r"```toml\n(.*?)```", REFERENCE, re.DOTALL)
    config.Config.model_validate(tomllib.loads(example))
    keys = {key for section in config.Section.__subclasses__() for key in section.model_fields}
    assert keys <= {*re.findall(r"\w+", re.sub("#.*", "", example))}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", words).replace(" ", "-") for words in headings], anchor
