"""The share of whole documents in which nothing personal is left, beside Presidio's.

    python -m tests.bench.whole_documents tuning|held_out

The files in documents/ are model-written and model-labelled, with each value as «KIND:value». A FIRM value
may be hidden or not. Presidio gets each document decoded and is told its language, and all its finds count.
"""

import html
import quopri
import re
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from flows.pseudonymize import tokens
from flows.pseudonymize.document import pseudonymize
from flows.pseudonymize.spans import Rules, Span
from tests.bench import presidio

VALUE = re.compile("«([A-Z]+):([^»]*)»")


class Outcome(NamedTuple):
    values: int
    left: list[str]  # the values of which a word or a group of digits can still be read
    harmless: int  # words outside the values
    lost: list[str]  # those of them that were hidden


def documents(half):
    paths = sorted(Path(__file__).with_name("documents").glob(f"{half}/*.labelled"))
    return {path.stem: path.read_text("utf-8") for path in paths}


def decoded(text, name):
    if name.endswith(".eml"):
        text = quopri.decodestring(re.sub(r"=\?UTF-8\?Q\?(.*?)\?=", r"\1", text).encode()).decode()
    if name.endswith(".vcf"):
        text = text.replace("\n ", "")
    text = re.sub(r"\\u(\w{4})", lambda escape: chr(int(escape[1], 16)), text)
    return unquote(html.unescape(text.replace("\\n", "\n") if name.endswith(".json") else text))


def words(text):
    return re.findall(r"[^\W_]+", text.lower())


def judge(marked, name, result):
    """`result` is the decoded text with blanks for what was hidden."""
    marked = decoded(marked, name)
    values = [value for kind, value in VALUE.findall(marked) if kind != "FIRM"]
    harmless, shown = Counter(words(VALUE.sub(" ", marked))), Counter(words(result))
    firms = Counter(word for kind, value in VALUE.findall(marked) if kind == "FIRM" for word in words(value))
    extra = shown - harmless - firms
    left = [
        value
        for value in values
        if any(
            word in words(value) or (len(word) > 2 and word.isalpha() and word in value.lower())
            for word in extra
        )
    ]
    return Outcome(len(values), left, harmless.total(), list((harmless - shown).elements()))


def by_signoff(marked, name):
    result = pseudonymize(VALUE.sub(r"\2", marked).encode(), name, Rules())
    text = tokens.TOKEN.sub(
        " ", result.text if name.endswith((".eml", ".vcf")) else decoded(result.text, name)
    )
    return judge(marked, name, text)


def by_presidio(engine, marked, name):
    text = decoded(VALUE.sub(r"\2", marked), name)
    spans = tokens.disjoint(Span(*find) for find in engine.everything(text, "pl" if "-pl." in name else "en"))
    return judge(marked, name, tokens.edited(text, [tokens.Edit(start, end, " ") for start, end, _ in spans]))


def report(title, outcomes):
    clean = sum(not outcome.left for outcome in outcomes.values())
    values, left = (sum(o.values for o in outcomes.values()), sum(len(o.left) for o in outcomes.values()))
    harmless, lost = (sum(o.harmless for o in outcomes.values()), sum(len(o.lost) for o in outcomes.values()))
    print(f"{title}: nothing is left in {clean} of {len(outcomes)} documents.")
    print(f"  {values - left} of {values} values are hidden, and {lost} of {harmless} harmless words.")


def main(half):
    ours = {name: by_signoff(marked, name) for name, marked in documents(half).items()}
    report("Signoff", ours)
    for name, outcome in ours.items():
        print(f"  {name}: left {outcome.left}, needlessly hidden {outcome.lost}")
    if presidio.is_installed():
        engine = presidio.Presidio()
        report(
            "Presidio", {name: by_presidio(engine, marked, name) for name, marked in documents(half).items()}
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
