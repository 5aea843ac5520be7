"""Times Signoff through a Bot API server with a 50 ms round trip. docs/benchmarks.md has the method."""

import argparse
import asyncio
import os
import platform

from tests.bench.speed import callers, commands, memory, scale, taps

PARTS = {
    "taps": taps.report,
    "scale": scale.report,
    "commands": commands.report,
    "memory": memory.report,
    "callers": callers.report,
    "workers": taps.report_workers,
}


async def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)} (default: all)")
    parser.add_argument("--peer-python", help="a Python 3.12 with langgraph-external-hitl[all]==0.6.0")
    parser.add_argument("--ended", type=int, default=100_000, help="ended threads in the large database")
    parser.add_argument("--threads", type=int, default=20_000, help="payments in the memory run")
    options = parser.parse_args()
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    for part in options.parts or PARTS:
        print(f"\n== {part}", flush=True)
        await PARTS[part](options)


if __name__ == "__main__":
    asyncio.run(main())
