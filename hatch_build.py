"""Runs when Signoff is installed. It makes the word tables, and leaves out Morfeusz where it has no wheel.

The tables are 2 MB of what phonenumbers, Faker, Mimesis and spacy-lookups-data hold. The last three take
136 MB, and are needed only here. The tables are installed as the package `signoff_words`, and nothing is
written into the checkout.
"""

import gzip
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from importlib import import_module
from importlib.metadata import distribution
from importlib.resources import files
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from faker.providers.date_time import Provider as Dates
from faker.providers.geo import Provider as Geography
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig
from mimesis.datasets import STOCK_NAMES
from packaging.tags import sys_tags
from phonenumbers.geodata import GEOCODE_DATA

FAKER_LOCALES = "en_US en_GB en_IE en_IN en_NZ en_PK en_KE en_NG pl_PL de_DE es_ES fr_FR pt_BR ro_RO"
ROMANIZED_LOCALES = "ja_JP zh_CN zh_TW"
MIMESIS_LOCALES = "en en-gb pl cs da de es fi fr hr hu it nl no pt sv tr"
# The English tables list a million words by frequency. Detection was tuned on this many from the top.
FREQUENCY_WORDS = 173_728
CLUSTER_WORDS = 167_356

# All that morfeusz2 publishes. It has no source distribution to fall back on.
MORFEUSZ_WHEELS = {
    "cp310-abi3-manylinux_2_28_x86_64",
    "cp310-abi3-macosx_11_0_universal2",
    "cp310-abi3-win_amd64",
}


class Hook(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = TemporaryDirectory()
        write_tables(Path(self.scratch.name))
        build_data["force_include"][self.scratch.name] = "signoff_words"
        # The marker in pyproject.toml can't see musl, an old glibc or macOS, or a free-threaded Python.
        if MORFEUSZ_WHEELS.isdisjoint(map(str, sys_tags())):
            required = self.metadata.core.dependencies
            required[:] = [line for line in required if not line.startswith("morfeusz2")]

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()


def write_tables(folder: Path) -> None:
    lemmas = english("lemma_lookup")
    clusters = islice(english("lexeme_cluster").items(), CLUSTER_WORDS)
    tables: dict[str, Collection[str]] = {
        "given_names": sorted({*faker_names("first_names"), *mimesis_names("names")}),
        "surnames": sorted({*faker_names("last_names"), *mimesis_names("surnames")}),
        "places": sorted(set(places())),
        "firms_and_towns": sorted(set(firms_and_towns())),
        "dictionary": sorted({*lemmas, *map(str, lemmas.values())}),
        "frequencies": dict(islice(english("lexeme_prob").items(), FREQUENCY_WORDS)),
        "clusters": {word: cluster for word, cluster in clusters if cluster and word.istitle()},
    }
    people, others = (
        {name.lower() for table in pair for name in tables[table]}
        for pair in (("given_names", "surnames"), ("firms_and_towns", "dictionary"))
    )
    tables["letter_odds"] = letter_odds(people, others - people)
    for name, table in tables.items():
        packed = gzip.compress(json.dumps(table, separators=(",", ":")).encode(), mtime=0)
        (folder / f"{name}.json.gz").write_bytes(packed)
    (folder / "LICENSES.txt").write_text("\n\n".join(licences()), "utf-8")
    (folder / "__init__.py").touch()


def letter_odds(people: set[str], others: set[str]) -> dict[str, float]:
    """The log odds that each run of three or four letters belongs to a name, and not to another word."""
    in_names, elsewhere = letter_runs(people), letter_runs(others)
    scale = elsewhere.total() / in_names.total()
    return {
        run: round(math.log((scale * in_names[run] + 0.5) / (elsewhere[run] + 0.5)), 1)
        for run, count in sorted((in_names + elsewhere).items())
        if count > 2
    }


def letter_runs(words: Iterable[str]) -> Counter[str]:
    edged = (f"^{word}$" for word in words if word.isalpha())
    return Counter(
        word[at : at + size] for word in edged for size in (3, 4) for at in range(len(word) - size + 1)
    )


def faker_names(kind: str) -> Iterator[str]:
    for locale in f"{FAKER_LOCALES} {ROMANIZED_LOCALES}".split():
        provider = import_module(f"faker.providers.person.{locale}").Provider
        for attribute, names in vars(provider).items():  # without the placeholders that it inherits
            romanized = "romanized" in attribute and kind in attribute.replace("_romanized", "")
            if romanized if locale in ROMANIZED_LOCALES else kind in attribute:
                yield from names


def mimesis_names(kind: str) -> Iterator[str]:
    for locale in MIMESIS_LOCALES.split():
        names = json.loads(mimesis_file(locale, "person")).get(kind, [])
        for of_one_gender in names.values() if isinstance(names, dict) else [names]:
            yield from of_one_gender


def places() -> Iterator[str]:
    yield from json.loads(mimesis_file("pl", "address"))["city"]
    for locale in ("en", "pl"):
        address = json.loads(mimesis_file(locale, "address"))
        yield from address["country"]["name"] + address["state"]["name"] + address["continent"]
    # Only capitals of several words: "Sofia" is a person too.
    yield from (country.capital for country in Dates.countries if " " in country.capital)


def firms_and_towns() -> Iterator[str]:
    for firm in STOCK_NAMES:
        if one_word := re.fullmatch(r"(\w+)(?: Inc\.?| Corporation)?", firm):
            yield one_word[1]
    for locale in MIMESIS_LOCALES.split():
        yield from json.loads(mimesis_file(locale, "address"))["city"]
    yield from (place[2] for place in Geography.land_coords)
    # The towns of the world's dialling codes. America's small ones are mostly surnames, and are left out.
    codes = Counter(
        (town, prefix.startswith("1"))
        for prefix, area in GEOCODE_DATA.items()
        for town in re.split(r", | - |/", area.get("en", ""))
    )
    yield from (
        town for (town, american), count in codes.items() if town.istitle() and (count > 3 or not american)
    )


def mimesis_file(locale: str, topic: str) -> bytes:
    return (files("mimesis") / "datasets" / locale / f"{topic}.json").read_bytes()


def english(name: str) -> dict[str, str | float]:
    packed = (files("spacy_lookups_data") / "data" / f"en_{name}.json.gz").read_bytes()
    table: dict[str, str | float] = json.loads(gzip.decompress(packed))
    return table


def licences() -> Iterator[str]:
    for name in ("faker", "mimesis", "phonenumbers", "spacy-lookups-data"):
        source = distribution(name)
        (notice,) = (file for file in source.files or [] if file.name.startswith("LICENSE"))
        yield f"{name} {source.version}\n\n{notice.read_text('utf-8')}"
    yield (files("spacy_lookups_data") / "data" / "en_license.txt").read_text("utf-8")
