"""The process that masks the log's entries, and writes them. The first that needs it starts it."""

import json
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from urllib.parse import unquote

from dotenv import dotenv_values

from bot.config import ENV_FILE, load_config, read_env_file
from bot.problems import SetupError
from flows.pseudonymize.masking import mask_data
from flows.pseudonymize.spans import Rules

TEXT_LIMIT = 8000  # of a message, or of the text of one exception
SHORTEST_SECRET = 8
SECRET = "[SECRET]"

_SECRET_NAME = r"(?:key|token|secret|passw(?:or)?d|passphrase|hasło|credentials?|authorization|cookie|dsn)"
_SECRET_SHAPES = re.compile(
    rf"""
    (?P<lead>
        (?<=://)(?=[^\s/@]+@)                                       # the login in an address
      | {_SECRET_NAME}\\?["']?\s?[=:]\s?\\?["']?(?:(?:bearer|basic)\s)?
      | \bbearer\s
    )(?:(?<=://)[^\s/@]+|(?<=")[^"\n]+|(?<=')[^'\n]+|[^\s"',;&)}}]+)
    | (?<!\d)\d{{6,12}}:[\w-]{{30,}}                                # a Telegram bot's token
    | \b(?:[sprw]k|whsec|gh[pousr]|github_pat|glpat|xox[a-z]|hf|lsv2|tvly)[-_][\w+/=-]{{16,}}
    | \b(?:AKIA|ASIA|AIza|eyJ)[\w.-]{{16,}}
    | -----BEGIN[\sA-Z]+PRIVATE\sKEY-----[^-]*
    # Any other long run of small letters, capitals and digits:
    | (?<![\w+])(?=[a-z0-9+]*[0-9])(?-i:(?=[a-z0-9+]*[A-Z])(?=[A-Z0-9+]*[a-z]))[a-z0-9+]{{32,}}
    """,
    re.VERBOSE | re.IGNORECASE,
)
# With the lines of source below it, which are left out: they can hold a key, and masking would garble them.
_FRAME = re.compile(
    r'^(([ |]*)File "[^"\n]+", line \d+(?:, in [\w<>. ]+)?'
    r"|[ |+]*(?:Exception Group )?Traceback \(most recent call last\):)$"
    r"(?(2)(?:\n\2  .*)*)",
    re.MULTILINE,
)
_QUOTED = re.compile(r"""(?<!\w)b?(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")""")
_LONG_NUMBER = re.compile(r"(?<![\d.])\d{9,}")  # a log gives the detectors less context than prose does
_COLOUR_OR_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def known_secrets(variables: Iterable[Mapping[str, str | None]]) -> list[str]:
    """Longest first, since one can be part of another."""
    values = {
        value
        for mapping in variables
        for name, value in mapping.items()
        if value and len(value) >= SHORTEST_SECRET and re.search(_SECRET_NAME, name, re.IGNORECASE)
    }
    return sorted(values, key=len, reverse=True)


def _spelled_out(text: str) -> str:
    """JSON, `repr` and addresses write a name or a line break in ways that the detectors can't read."""
    text = re.sub(r"(?:\\u[0-9a-fA-F]{4})+", lambda escapes: json.loads(f'"{escapes[0]}"'), text)
    return _COLOUR_OR_CONTROL.sub("", unquote(re.sub(r"\\+[nrt]", " ", text)))


def _cut(text: str) -> str:
    """A value that is cut in two is no longer recognized, so its last words go too."""
    return text if len(text) <= TEXT_LIMIT else " ".join([*text[:TEXT_LIMIT].split(" ")[:-8], "…\n"])


def mask(words: str, rules: Rules, secrets: Iterable[str], *, ours: bool = False) -> str:
    """Frames stay whole. Signoff's own errors can quote a request, so their quotations go altogether."""
    for secret in secrets:
        words = words.replace(secret, SECRET)
    parts = _FRAME.split(words)
    texts, frames = [_spelled_out(_cut(text)) for text in parts[::3]], [*parts[1::3], ""]
    texts = [_SECRET_SHAPES.sub(lambda found: (found["lead"] or "") + SECRET, text) for text in texts]
    if ours:
        texts = [_QUOTED.sub("'…'", text) for text in texts]
    texts = [_LONG_NUMBER.sub("[NUMBER]", text) for text in mask_data(texts, rules)]
    return "".join(text + frame for text, frame in zip(texts, frames, strict=True)).rstrip()


def main() -> None:
    os.nice(10)
    for model in ("spacy", "huggingface_hub"):  # the `names` extra takes gigabytes
        sys.modules[model] = None  # type: ignore[assignment]
    rules, secrets = Rules(), known_secrets([os.environ])
    with suppress(SetupError):  # a file is being edited
        config = load_config()
        rules, beside = (
            config.pseudonymize.rules(),
            dotenv_values(config.folder / ENV_FILE, encoding="utf-8-sig"),
        )
        secrets = known_secrets([os.environ, read_env_file(), beside])
    for line in sys.stdin:
        heading, words, ours = json.loads(line)
        try:
            words = mask(words, rules, secrets, ours=ours)
        except Exception as error:
            words = f"(left out, since masking it raised {type(error).__name__})"
        sys.stderr.write(f"{heading}{words}\n")
