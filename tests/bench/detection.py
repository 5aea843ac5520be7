"""Accuracy, speed, memory, start-up and linearity of the detectors, beside Presidio.

    SIGNOFF_TEST_DATA=FOLDER python -m tests.bench.detection

Each detector runs in a process of its own, on one thread. The `names` extra is measured where it is
installed, and Presidio where PRESIDIO_PYTHON names a Python that has it and its two spaCy models.
"""

import json
import os
import re
import resource
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from flows.pseudonymize.detect import detect, detect_all, models
from flows.pseudonymize.spans import Passage
from tests.bench import presidio


class Sample(NamedTuple):
    source: str  # a file of outside data, or a section of detection_texts.txt
    language: str
    names: bool  # whether names are scored, or identifiers
    lower_case: bool = False


SAMPLES = {
    "ids": Sample("ids", "en", names=False),
    "en_synthetic": Sample("en_synthetic", "en", names=False),
    "pl_names": Sample("pl_names", "pl", names=True),
    "en_names": Sample("en_names", "en", names=True),
    "pl_names, lower case": Sample("pl_names", "pl", names=True, lower_case=True),
    "en_names, lower case": Sample("en_names", "en", names=True, lower_case=True),
    "English chat": Sample("English chat", "en", names=True),
    "Polish chat": Sample("Polish chat", "pl", names=True),
    "English business": Sample("English business", "en", names=True),
    "Polish business": Sample("Polish business", "pl", names=True),
}
HELD_OUT = slice(3, None, 4)  # rows whose errors were not looked at while the name rules were written


def own_texts():
    """Made-up, model-labelled lines by section, with each name «between these signs»."""
    sections = Path(__file__).with_name("detection_texts.txt").read_text("utf-8").split("=== ")[1:]
    return {title: list(map(as_row, lines)) for title, *lines in map(str.splitlines, sections)}


def as_row(line):
    spans = [
        {"start": name.start() - 2 * count, "end": name.end() - 2 * count - 2, "kind": "PERSON"}
        for count, name in enumerate(re.finditer("«.*?»", line))
    ]
    return {"text": re.sub("[«»]", "", line), "spans": spans, "source": ""}


def read(sample):
    if rows := own_texts().get(sample.source):
        return rows
    path = Path(os.environ["SIGNOFF_TEST_DATA"], "pii", f"{sample.source}.jsonl")
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    return [row | {"text": row["text"].lower()} for row in rows] if sample.lower_case else rows


def score(rows, answers, names):
    """Recall, precision and same-kind precision, in per cent."""

    def is_scored(kind):
        return kind == "PERSON" if names else kind not in ("PERSON", "ADDRESS", "OTHER")

    recalled, overlapping, same_kind = [], [], []
    for row, spans in zip(rows, answers, strict=True):
        covered = {offset for start, end, _ in spans for offset in range(start, end)}
        for label in row["spans"]:
            if is_scored(label["kind"]):
                offsets = range(label["start"], label["end"])
                recalled.append(all(at in covered or not row["text"][at].isalnum() for at in offsets))
        for start, end, kind in spans:
            if is_scored(kind) and "not_kind" not in row:
                met = [
                    label["kind"] for label in row["spans"] if label["start"] < end and start < label["end"]
                ]
                overlapping.append(bool(met))
                same_kind.append(kind in met)
    return tuple(100 * sum(hits) / max(len(hits), 1) for hits in (recalled, overlapping, same_kind))


def plain():
    models.spacy_model = lambda name: None
    models.bert = lambda: None
    return extra()


def extra():
    return lambda text, language: detect(text)


def cpu_clock(find):
    return find.cpu_s if isinstance(find, presidio.Presidio) else time.process_time()


def measure(load):
    """Speed comes first, on text not seen before, so that no cache of words is warm."""
    find = load()
    find("Anna Smith is here.", "en")
    find("Anna Nowak jest tutaj.", "pl")
    speed = {}
    for name in ("en_names", "pl_names"):
        rows = read(SAMPLES[name])
        pages = ["\n".join(row["text"] for row in rows[at : at + 25]) for at in range(0, len(rows), 25)]
        started = cpu_clock(find)
        for page in pages:
            find(page, SAMPLES[name].language)
        seconds = cpu_clock(find) - started
        speed[f"{name}, first reading, by the page"] = kilobytes(rows) / seconds
    accuracy = {}
    for name, sample in SAMPLES.items():
        rows = read(sample)
        # Presidio has its PESEL check only in Polish.
        languages = ["pl" if "pesel" in row["source"].lower() else sample.language for row in rows]
        started = cpu_clock(find)
        answers = list(map(find, (row["text"] for row in rows), languages, strict=True))
        if name in ("en_names", "pl_names"):
            speed[f"{name}, again by the sentence"] = kilobytes(rows) / (cpu_clock(find) - started)
        accuracy[name] = score(rows, answers, sample.names)
        if name in ("en_names", "pl_names"):
            accuracy[f"{name}, held out"] = score(rows[HELD_OUT], answers[HELD_OUT], sample.names)
    return {"accuracy": accuracy, "speed": speed, "memory": peak_mb(getattr(find, "peak", 0))}


def kilobytes(rows):
    return sum(len(row["text"].encode()) for row in rows) / 1000


def growth():
    """Seconds for 100 KB and for 1 MB of each shape of input."""
    find = plain()
    prose = "\n".join(row["text"] for name in ("en_names", "pl_names") for row in read(SAMPLES[name]))
    find(prose, "")
    shapes = {"prose": prose, "one line": prose.replace("\n", " "), "digits": "1234567890", "@": "@"}
    shapes |= {
        "spaced digits": "12 345 6 ",
        "a@a.": "a@a.",
        "one word": "a",
        "wrapped": "a-\n1\n",
        "escapes": "%20a+",
    }
    rows = []
    for name, unit in shapes.items():
        copies = round(100_000 / len(unit.encode()))
        times = [cpu_seconds(find, unit * count, "") for count in (copies, 10 * copies)]
        rows.append([name, *(f"{seconds:.2f}" for seconds in times), f"{times[1] / times[0]:.1f}"])
    return rows, peak_mb()


def table_seconds():
    """A sheet of 25,000 made-up people in 8 columns."""
    from faker import Faker

    plain()
    fake = Faker("pl_PL")
    fake.seed_instance(1)
    columns = {"Imię": fake.first_name, "Nazwisko": fake.last_name, "PESEL": fake.pesel, "E-mail": fake.email}
    columns |= {"Telefon": fake.phone_number, "Miasto": fake.city, "Data": fake.date, "Kwota": fake.pyint}
    cells = [Passage(str(make()), label) for _ in range(25_000) for label, make in columns.items()]
    return cpu_seconds(detect_all, cells)


def start_seconds(load):
    """The whole of `signoff pseudonymize` on a short text, or Presidio's first answer. A median of three."""
    script = "from tests.bench.detection import *; from tests.bench.presidio import Presidio; "
    script += f"find = {load.__qualname__}(); "
    script += "find(input(), 'en')" if load is presidio.Presidio else "from bot.cli import main; main()"
    text = "Anna Nowak, tel. 601 234 567. Czy to jest jej numer?\nPlease ask John Smith about it."
    times = []
    for _ in range(3):
        started = time.perf_counter()
        command = [sys.executable, "-c", script, "pseudonymize", "-"]
        subprocess.run(command, input=text.encode(), check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def peak_mb(peak=0):
    peak = peak or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def in_a_new_process(work, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def print_table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(row), "|")
    print(flush=True)


def speed_cell(results, title, name):
    speed = results[title]["speed"][name]
    if title == "Plain install" and "Presidio" in results:
        return f"{speed:.0f} ({speed / results['Presidio']['speed'][name]:.0f}× Presidio)"
    return f"{speed:.1f}"


def stored_presidio_accuracy():
    accuracy = {}
    for name, sample in SAMPLES.items():
        rows = read(sample)
        if "presidio" in rows[0] and not sample.lower_case:
            answers = [
                [(span["start"], span["end"], span["kind"]) for span in row["presidio"]] for row in rows
            ]
            accuracy[name] = score(rows, answers, sample.names)
    return accuracy


def main():
    if "SIGNOFF_TEST_DATA" not in os.environ:
        sys.exit("Set SIGNOFF_TEST_DATA to the folder that holds pii/*.jsonl.")
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    detectors = {"Plain install": plain}
    if all(map(find_spec, ("spacy", models.ENGLISH, models.POLISH))):
        detectors["With `names`"] = extra
    if presidio.is_installed():
        detectors["Presidio"] = presidio.Presidio
    results = {title: in_a_new_process(measure, load) for title, load in detectors.items()}

    accuracy = {title: result["accuracy"] for title, result in results.items()}
    accuracy["Presidio, stored answers"] = stored_presidio_accuracy()
    print_table(
        ["Recall / precision / same kind, %", *accuracy],
        [
            [name, *(" / ".join(f"{x:.1f}" for x in of.get(name, ())) for of in accuracy.values())]
            for name in accuracy["Plain install"]
        ],
    )
    print_table(
        ["", *results],
        [
            *(
                [f"{name}, KB/s", *(speed_cell(results, title, name) for title in results)]
                for name in results["Plain install"]["speed"]
            ),
            ["Peak memory, MB", *(f"{result['memory']:.0f}" for result in results.values())],
            ["Start to first answer, s", *(f"{start_seconds(load):.2f}" for load in detectors.values())],
        ],
    )
    rows, memory = in_a_new_process(growth)
    print_table(["Plain install", "100 KB, s", "1 MB, s", "Ratio"], rows)
    print(f"Peak memory on these inputs: {memory:.0f} MB")
    print(f"A table of 200,000 cells: {in_a_new_process(table_seconds):.1f} s")


if __name__ == "__main__":
    main()
