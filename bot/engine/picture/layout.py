"""Puts a diagram's boxes in rows, from its start down, and routes its arrows between them.

It is Sugiyama's layered method. Its libraries don't limit a row, and a phone has room for three boxes.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, combinations, pairwise
from statistics import fmean
from typing import NamedTuple

from bot.engine.picture.diagram import END

ROW_LIMIT = 3
BOX_GAP, LANE_GAP, ROW_GAP = 44, 22, 52
SLANT = 0.16  # how much a row's gap grows with the sideways distance that an arrow must cover in it
PORT_GAP = 30
SWEEPS = 8

type Ends = tuple[str, str]
type Point = tuple[float, float]


class Lane(NamedTuple):
    """Where arrows pass through a row. Those that share their start, or their end, share it."""

    node: str
    side: int  # 0 if that node is their start
    upward: bool
    row: int


type Stop = str | Lane


class Layout(NamedTuple):
    centres: dict[str, Point]
    routes: dict[Ends, list[Point]]  # from start to end, running vertically at each point


def lay_out(sizes: Mapping[str, Point], arrows: Iterable[Ends]) -> Layout:
    """In a loop, later arrows are the first to point down."""
    arrows = [(start, end) for start, end in arrows if start != end]
    row_of = _rows(list(sizes), arrows)
    chains = _chains(arrows, row_of)
    links = list(dict.fromkeys(link for chain in chains.values() for link in pairwise(chain)))
    rows: list[list[Stop]] = [[] for _row in range(max(row_of.values()) + 1)]
    for stop in dict.fromkeys([*row_of, *(stop for link in links for stop in link)]):
        rows[stop.row if isinstance(stop, Lane) else row_of[stop]].append(stop)
    rows = _untangled(rows, links)
    x = _spread(rows, links, sizes)

    bands: dict[Stop, Point] = {}  # each stop's row, from top to bottom
    top = 0.0
    for row in rows:
        bottom = top + max(sizes[stop][1] for stop in row if isinstance(stop, str))
        bands |= dict.fromkeys(row, (top, bottom))
        top = bottom + ROW_GAP + SLANT * max((abs(x[a] - x[b]) for a, b in links if a in row), default=0)
    centres = {name: (x[name], fmean(bands[name])) for name in sizes}

    # Arrows in opposite directions get ports of their own.
    ports: defaultdict[tuple[Stop, bool], set[tuple[float, bool]]] = defaultdict(set)
    for (start, end), chain in chains.items():
        ports[chain[0], True].add((x[chain[1]], chain[0] != start))
        ports[chain[-1], False].add((x[chain[-2]], chain[-1] != end))

    def port(name: str, below: bool, toward: Stop, upward: bool) -> list[Point]:
        (centre_x, centre_y), (width, height), others = centres[name], sizes[name], sorted(ports[name, below])
        step = min(PORT_GAP, (width - PORT_GAP) / len(others))
        port_x = centre_x + step * (others.index((x[toward], upward)) - (len(others) - 1) / 2)
        ys = (centre_y + height / 2, bands[name][1]) if below else (bands[name][0], centre_y - height / 2)
        return [(port_x, y) for y in ys]

    routes = {}
    for (start, end), chain in chains.items():
        upper, lower = (end, start) if (upward := chain[0] != start) else (start, end)
        passing = [(x[lane], y) for lane in chain[1:-1] for y in bands[lane]]
        points = [*port(upper, True, chain[1], upward), *passing, *port(lower, False, chain[-2], upward)]
        routes[start, end] = points[::-1] if upward else points
    return Layout(centres, routes)


def _rows(names: list[str], arrows: Sequence[Ends]) -> dict[str, int]:
    """Each box lies below those that lead to it, leaving aside arrows that close a loop."""
    finished: list[str] = []
    seen = {END}

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for end in reversed([end for start, end in arrows if start == name]):
                visit(end)
            finished.append(name)

    order: list[str] = []
    for name in names:  # the start is first, and whatever it doesn't lead to follows
        visit(name)
        order += [done for done in reversed(finished) if done not in order]
    row_of: dict[str, int] = {}
    for name in order:
        above = [row_of[start] for start, end in arrows if end == name and start in row_of]
        above += [row_of[end] for start, end in arrows if start == name and end in row_of]
        row = max(above, default=0 if row_of else -1) + 1
        while list(row_of.values()).count(row) == ROW_LIMIT:
            row += 1
        row_of[name] = row
    return row_of | {END: max(row_of.values()) + 1}


def _chains(arrows: Sequence[Ends], row_of: Mapping[str, int]) -> dict[Ends, list[Stop]]:
    """Each arrow's stop in every row that it touches, from the top down."""
    long = [ends for ends in arrows if abs(row_of[ends[0]] - row_of[ends[1]]) > 1]
    sharing = Counter((node, side) for ends in long for side, node in enumerate(ends))
    chains: dict[Ends, list[Stop]] = {}
    for ends in arrows:
        upper, lower = sorted(ends, key=row_of.__getitem__)
        side = int(sharing[ends[1], 1] > sharing[ends[0], 0])
        lanes = (
            Lane(ends[side], side, upper != ends[0], row) for row in range(row_of[upper] + 1, row_of[lower])
        )
        chains[ends] = [upper, *lanes, lower]
    return chains


def _untangled(rows: list[list[Stop]], links: Sequence[tuple[Stop, Stop]]) -> list[list[Stop]]:
    """Sorts each row by where its neighbours are, down and up in turn, and keeps the fewest crossings."""
    tried = []
    for sweep in range(SWEEPS):
        pulls = links if sweep % 2 == 0 else [(b, a) for a, b in links]
        place = {stop: (at + 0.5) / len(row) for row in rows for at, stop in enumerate(row)}
        for row in rows if sweep % 2 == 0 else reversed(rows):
            row.sort(key=lambda stop: fmean([place[a] for a, b in pulls if b == stop] or [place[stop]]))
            place |= {stop: (at + 0.5) / len(row) for at, stop in enumerate(row)}
        crossings = sum(
            (place[a] - place[c]) * (place[b] - place[d]) < 0
            for row in rows
            for (a, b), (c, d) in combinations([link for link in links if link[0] in row], 2)
        )
        tried.append((crossings, [row.copy() for row in rows]))
    return min(tried, key=lambda one: one[0])[1]


def _spread(
    rows: list[list[Stop]], links: Sequence[tuple[Stop, Stop]], sizes: Mapping[str, Point]
) -> dict[Stop, float]:
    """Each stop's distance from the middle: near its neighbours', within the width of the fullest row."""

    def room(stop: Stop) -> float:
        return sizes[stop][0] + BOX_GAP if isinstance(stop, str) else LANE_GAP

    neighbours: defaultdict[Stop, list[Stop]] = defaultdict(list)
    for a, b in links:
        weight = 4 if isinstance(a, Lane) and isinstance(b, Lane) else 1  # keeps a long arrow straight
        neighbours[a] += [b] * weight
        neighbours[b] += [a] * weight
    width = max(sum(map(room, row)) for row in rows) + 2 * BOX_GAP
    x = {stop: 0.0 for row in rows for stop in row}
    for sweep in range(4 * SWEEPS):
        for row in rows if sweep % 2 == 0 else reversed(rows):
            offsets = [
                end - room(stop) / 2 for stop, end in zip(row, accumulate(map(room, row)), strict=True)
            ]
            wanted = [fmean([x[other] for other in neighbours[stop]] or [0]) for stop in row]
            shifts = _rising([want - offset for want, offset in zip(wanted, offsets, strict=True)])
            most = width / 2 - sum(map(room, row))
            for stop, offset, shift in zip(row, offsets, shifts, strict=True):
                x[stop] = offset + min(max(shift, -width / 2), most)
    return x


def _rising(values: Iterable[float]) -> list[float]:
    """The nearest sequence that never falls, so that no stop overlaps the one before it."""
    pools: list[list[float]] = []
    for value in values:
        pools.append([value])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    return [fmean(pool) for pool in pools for _value in pool]
