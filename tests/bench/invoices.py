"""How much is read from invented invoices: python -m tests.bench.invoices [--photos]"""

import random
import sys
import time
from collections import Counter, defaultdict

from flows.payment.reading.invoices import read_invoice
from flows.text import Refusal
from tests.invoices import generated, photo, typed_out


def measure(title, samples):
    scores, started = defaultdict(Counter), time.perf_counter()
    for name, (data, truth) in samples.items():
        try:
            invoice = read_invoice(data)
        except Refusal:
            invoice = None
        for field, true in truth.items():
            read = getattr(invoice, field, None)
            verdict = "right" if read == true else "left out" if read is None else "wrong"
            scores[field][verdict] += 1
            if verdict == "wrong":
                print(f"{name}: {field} is {true}, not {read}")
    print(f"{title}: {len(samples)}, at {(time.perf_counter() - started) / len(samples):.2f} s each")
    for field, score in scores.items():
        print(f"{field:10}", *(f"{score[verdict]:5} {verdict}" for verdict in ("right", "left out", "wrong")))


def photographed(samples):
    chance = random.Random(0)
    return {
        name: (photo(data, chance.choice([0, 0, 90, 180, 270]) + chance.uniform(-4, 4)), truth)
        for name, (data, truth) in samples.items()
    }


if __name__ == "__main__":
    if "--photos" in sys.argv:
        measure("Photos of typed-out pages", photographed(typed_out()))
    else:
        measure("Ordinary pages", typed_out("invoice_pages_ordinary.txt"))
        measure("Awkward pages", typed_out())
        measure("Generated pages", {seed: generated(seed) for seed in range(1000, 1500)})
