"""Finds, checks and downloads the model of the `names` extra. Only `download` uses the network."""

import hashlib
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from flows.text import Refusal, Text, _

if TYPE_CHECKING:
    from flows.pseudonymize.detect.windows import Model

NAME = "dslim/bert-base-NER-uncased"
INSTALL, DOWNLOAD = "pip install '.[names]'", "python -m flows.pseudonymize.detect"

_REVISION = "301540b48433e31000058882c971ddd7bc726547"
_WEIGHTS = "model.safetensors"
_WEIGHTS_SHA256 = "cb4581a5ae49cdb280c0cc111dd4f5ecb282526a3fe20fa2572827fc223a6e93"
_FILES = ("config.json", "special_tokens_map.json", "tokenizer_config.json", "vocab.txt", _WEIGHTS)
# What the extra of 0.1.0 downloaded. The first outlives a virtual environment.
_FORMER_BERT = ("dslim/distilbert-NER", "dfa2838a127384aabb82ed7719e16dab84c42a2a")
_FORMER_PACKAGES = ("en_core_web_lg", "pl_core_news_md")


def has_runtime() -> bool:
    return all(map(find_spec, ("huggingface_hub", "torch", "transformers")))


def _on_disk(name: str, revision: str, file: str) -> Path | None:
    if not find_spec("huggingface_hub"):
        return None
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, file, revision=revision)
    return Path(path) if isinstance(path, str) else None


@cache
def folder() -> Path | None:
    """Where the model is, if all of it is there and it can be run."""
    if not has_runtime():
        return None
    paths = [path for file in _FILES if (path := _on_disk(NAME, _REVISION, file))]
    return paths[0].parent if len(paths) == len(_FILES) else None


def unfinished_upgrade() -> Text | None:
    """A warning for those who had the former models, and would otherwise find fewer names unawares."""
    if folder() or not (all(map(find_spec, _FORMER_PACKAGES)) or _on_disk(*_FORMER_BERT, _WEIGHTS)):
        return None
    return _(
        "The names extra lacks its new model, so more names may be missed. An admin must run: {commands}",
        commands=DOWNLOAD if has_runtime() else f"{INSTALL} && {DOWNLOAD}",
    )


@cache
def load() -> Model | None:
    if not (place := folder()):
        return None
    try:
        from flows.pseudonymize.detect.bert import Bert

        return Bert(place)
    except MemoryError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise Refusal(
            _("The model of the names extra doesn't load. An admin must run: signoff doctor")
        ) from error


def works() -> bool:
    """Whether the model is there, is the one that was measured, and loads."""
    if not (place := folder()):
        return False
    with (place / _WEIGHTS).open("rb") as weights:
        if hashlib.file_digest(weights, "sha256").hexdigest() != _WEIGHTS_SHA256:
            return False
    try:
        return load() is not None
    except Refusal:
        return False


def download() -> None:
    if not has_runtime():
        sys.exit(f"Install the extra first: {INSTALL}")
    from huggingface_hub import hf_hub_download

    again = folder() is not None and not works()
    try:
        for file in _FILES:
            hf_hub_download(NAME, file, revision=_REVISION, force_download=again)
    except Exception as error:  # the hub's, its HTTP client's or the disk's
        sys.exit(f"{NAME} wasn't downloaded: {error}\nRun this again to carry on.")
    folder.cache_clear()
    load.cache_clear()
    if not works():
        sys.exit(f"{NAME} is downloaded, but doesn't load. Run {INSTALL}, and then this again.")
    print(f"{NAME} is ready. Restart the bot to use it.")
