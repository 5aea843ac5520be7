"""The statistical models of the `names` extra. Each is used if installed, and never fetched unasked."""

import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flows.pseudonymize.detect.bert import Bert

ENGLISH, POLISH = "en_core_web_lg", "pl_core_news_md"

_BERT = "dslim/distilbert-NER"
_BERT_REVISION = "dfa2838a127384aabb82ed7719e16dab84c42a2a"
_BERT_FILES = ("model.safetensors", "vocab.txt")


@cache
def spacy_model(name: str) -> Any:
    """The named pipeline with only its name finder, or None."""
    if not (find_spec("spacy") and find_spec(name)):
        return None
    import spacy

    return spacy.load(
        name,
        exclude=["tok2vec", "tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer"],
    )


@cache
def bert() -> Bert | None:
    if not all(map(find_spec, ("huggingface_hub", "safetensors", "numpy"))):
        return None
    from huggingface_hub import try_to_load_from_cache  # reads the disk only

    paths = [try_to_load_from_cache(_BERT, name, revision=_BERT_REVISION) for name in _BERT_FILES]
    if not all(isinstance(path, str) for path in paths):
        return None
    from flows.pseudonymize.detect.bert import Bert

    return Bert(*(Path(str(path)) for path in paths))


def download() -> None:
    if not (find_spec("spacy") and find_spec("huggingface_hub")):
        sys.exit("Install the extra first: pip install '.[names]'")
    from huggingface_hub import hf_hub_download

    for name in _BERT_FILES:
        hf_hub_download(_BERT, name, revision=_BERT_REVISION)
    for name in (ENGLISH, POLISH):
        if not find_spec(name):
            subprocess.run([sys.executable, "-m", "spacy", "download", name], check=True)
    print("The models are installed.")
