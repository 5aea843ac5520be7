"""Drives the real bot through random stories about money, and judges them by a model of its own."""

import argparse
import asyncio
import gc
import logging
import sys
import time
import traceback
from collections import Counter
from contextlib import nullcontext
from itertools import count

from tests.bench.money.episode import play
from tests.bench.money.mutations import WITHOUT


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.money", description=__doc__)
    parser.add_argument("--steps", type=int, default=2000, help="at least this many, in whole episodes")
    parser.add_argument("--seed", type=int, default=1, help="the first episode's; the others count on")
    parser.add_argument("--without", choices=WITHOUT, help="takes a safeguard out")
    parser.add_argument("--keep-going", action="store_true", help="plays on after an episode has failed")
    options = parser.parse_args()
    logging.disable(logging.WARNING)  # the provider's faults are meant
    gc.freeze()
    gc.set_threshold(50_000)
    counts, failed, started = Counter(), [], time.monotonic()
    with WITHOUT[options.without]() if options.without else nullcontext():
        for seed in count(options.seed):
            try:
                asyncio.run(play(seed, counts))
            except Exception as error:
                failed.append(seed)
                traceback.print_exception(error, file=sys.stdout)
                print(f"FAILED with --steps 1 --seed {seed}: {error!r}", flush=True)
            print(f"seed {seed}: {counts['steps']} steps so far", file=sys.stderr)
            if counts["steps"] >= options.steps or (failed and not options.keep_going):
                break
    for name, number in sorted(counts.items()):
        print(f"{number:8} {name}")
    print(f"{time.monotonic() - started:.0f} s, of which {time.process_time():.0f} s on a core.")
    print(f"Failed seeds: {failed}" if failed else f"Seeds {options.seed} to {seed} are clean.")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
