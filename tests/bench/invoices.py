"""How much is read from invented invoices: python -m tests.bench.invoices [COUNT] [--photos]"""

import random
import sys
import time
from collections import Counter, defaultdict

from flows.payment.reading.invoices import read_invoice
from flows.text import Refusal
from tests.invoices import generated, photo

FIRST_SEED = 1000  # the tests use those below


def main(count, photos):
    scores, took_s = defaultdict(Counter), 0
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        data, truth = generated(seed)
        if photos:
            chance = random.Random(seed)
            data = photo(data, chance.choice([0, 0, 90, 180, 270]) + chance.uniform(-4, 4))
        started = time.perf_counter()
        try:
            invoice = read_invoice(data)
        except Refusal:
            invoice = None
        took_s += time.perf_counter() - started
        for field, true in truth.items():
            read = getattr(invoice, field, None)
            verdict = "right" if read == true else "left out" if read is None else "wrong"
            scores[field][verdict] += 1
            if verdict == "wrong":
                print(f"seed {seed}: {field} is {true}, not {read}")
    for field, score in scores.items():
        print(f"{field:10}", *(f"{score[verdict]:5} {verdict}" for verdict in ("right", "left out", "wrong")))
    print(f"{took_s / count:.2f} s each")


if __name__ == "__main__":
    main(next((int(word) for word in sys.argv if word.isdigit()), 500), "--photos" in sys.argv)
