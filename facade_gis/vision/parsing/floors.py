"""The best floor of all, found exactly with few calls of DP2.

A floor is three rows y1 < y2 <= y3: windows span y1 to y2, and balconies y2 to y3. DP2's only
link between the two is that a balcony needs a window. Dropping it gives

    DP2(y1, y2, y3) <= runs(windows, y1, y2) + runs(balconies, y2, y3)

and since borders never pay a reward, each `runs` is at most the sum of its positive column gains.
Both bounds depend on two rows instead of three. The cheap one is tabled for all pairs, replaced
by the tight one when a pair is first in the running, and DP2 runs only where even that beats the
best floor so far.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from facade_gis.core.arrays import Array, Floats
from facade_gis.vision.parsing.dp2 import best_runs, dp2

TAKEN = -1000.0  # the gain of a cell that an element already holds; a choice, far below -1


class Evidence(NamedTuple):
    """Gains and costs of one kind of element, as prefix sums over the rows."""

    gain: Array  # (rows + 1, columns): gains summed from the top
    edge: Array  # (rows + 1, columns): the cost of a top or bottom border on that row
    side: Array  # (rows + 1, columns + 1): costs of a left or right border, summed from the top
    lowest: int
    bound: Array  # (rows + 1, tallest + 1): an upper bound by first row and height
    tight: Array


def evidence(gain: Floats, edge: Floats, side: Floats, lowest: int, tallest: int) -> Evidence:
    """Table (rows, columns) gains and non-negative border costs for heights in this range."""
    shape = (len(gain) + 1, tallest + 1)
    tables = Evidence(
        _summed(gain),
        edge.astype(np.float32),
        _summed(side),
        lowest,
        np.zeros(shape),
        np.zeros(shape, bool),
    )
    _fill_cheap_bounds(tables)
    return tables


def _summed(values: Floats) -> Array:
    total = np.zeros((len(values) + 1, values.shape[1]))
    np.cumsum(values, axis=0, out=total[1:])
    return total


@njit(cache=True)
def take(tables: Evidence, x0: int, y0: int, x1: int, y1: int) -> None:
    """Forbid a box to later floors. Gains only fall, so all bounds hold, though less tightly."""
    for x in range(x0, x1):
        fall, above = 0.0, tables.gain[y0, x]
        for y in range(y0 + 1, len(tables.gain)):
            if y <= y1:
                fall += max(0.0, tables.gain[y, x] - above - TAKEN)
                above = tables.gain[y, x]
            tables.gain[y, x] -= fall
    tables.tight[max(0, y0 - tables.tight.shape[1]) : y1] = False


@njit(cache=True)
def column_gains(tables: Evidence, top: int, bottom: int) -> tuple[Array, Array]:
    """Return DP2's gains and costs for a band of rows. An empty band holds nothing."""
    gain, cost = np.empty(tables.gain.shape[1]), np.empty(tables.side.shape[1])
    for x in range(len(gain)):
        gain[x] = _gain(tables, top, bottom, x) if bottom > top else TAKEN
    for x in range(len(cost)):
        cost[x] = tables.side[bottom, x] - tables.side[top, x]
    return gain, cost


@njit(cache=True, inline="always")
def _gain(tables: Evidence, top: int, bottom: int, x: int) -> float:
    return (
        tables.gain[bottom, x] - tables.gain[top, x] - tables.edge[top, x] - tables.edge[bottom, x]
    )


@njit(cache=True, fastmath={"reassoc", "nsz", "nnan"})
def _positive_sum(tables: Evidence, top: int, bottom: int) -> float:
    total = 0.0
    for x in range(tables.gain.shape[1]):
        total += max(0.0, _gain(tables, top, bottom, x))
    return total


@njit(cache=True)
def _fill_cheap_bounds(tables: Evidence) -> None:
    rows = len(tables.gain) - 1
    for top in range(rows):
        for height in range(tables.lowest, min(tables.bound.shape[1], rows - top + 1)):
            tables.bound[top, height] = _positive_sum(tables, top, top + height)


@njit(cache=True)
def _tighten(tables: Evidence, top: int, height: int, needed: float) -> float:
    """Return a bound for a band, computing the tight one only if the cheap one exceeds `needed`."""
    if tables.bound[top, height] > max(needed, 0.0) and not tables.tight[top, height]:
        tables.bound[top, height] = min(
            tables.bound[top, height], _positive_sum(tables, top, top + height)
        )
        if tables.bound[top, height] > max(needed, 0.0):
            gain, cost = column_gains(tables, top, top + height)
            tables.bound[top, height], tables.tight[top, height] = best_runs(gain, cost), True
    return tables.bound[top, height]


@njit(cache=True)
def best_floor(windows: Evidence, balconies: Evidence, least: float) -> tuple[float, int, int, int]:
    """Return the score, y1, y2 and y3 of the best floor, or `least` and -1s if none beats that."""
    rows = len(windows.gain) - 1
    upper_bound = np.zeros(rows + 1)
    for y2 in range(rows + 1):
        for height in range(windows.lowest, min(windows.bound.shape[1], y2 + 1)):
            upper_bound[y2] = max(upper_bound[y2], windows.bound[y2 - height, height])
        upper_bound[y2] += balconies.bound[y2].max()

    best = (least, -1, -1, -1)
    while True:
        y2 = int(upper_bound.argmax())
        if upper_bound[y2] <= best[0]:
            return best
        upper_bound[y2] = -np.inf
        best = _best_on_row(windows, balconies, y2, best)


@njit(cache=True)
def _best_on_row(
    windows: Evidence, balconies: Evidence, y2: int, best: tuple[float, int, int, int]
) -> tuple[float, int, int, int]:
    """Try the windows that end on row y2 and the balconies that start there, best bounds first."""
    above = np.full(windows.bound.shape[1], -np.inf)
    for height in range(windows.lowest, min(len(above), y2 + 1)):
        above[height] = windows.bound[y2 - height, height]
    while True:
        height, below = int(above.argmax()), balconies.bound[y2].copy()
        if above[height] + below.max() <= best[0]:
            return best
        above[height] = -np.inf
        alone = _tighten(windows, y2 - height, height, best[0] - below.max())
        while True:
            depth = int(below.argmax())  # 0 is no balcony, and wins over those that gain nothing
            if alone + below[depth] <= best[0]:
                break
            below[depth] = -np.inf
            gained = _tighten(balconies, y2, depth, best[0] - alone)
            if alone + gained > best[0] and (gained > 0 or depth == 0):
                score, _ = solve(windows, balconies, y2 - height, y2, y2 + depth)
                if score > best[0]:
                    best = (score, y2 - height, y2, y2 + depth)


@njit(cache=True)
def solve(windows: Evidence, balconies: Evidence, y1: int, y2: int, y3: int) -> tuple[float, Array]:
    """Run DP2 on one floor."""
    window, window_cost = column_gains(windows, y1, y2)
    balcony, balcony_cost = column_gains(balconies, y2, y3)
    return dp2(window, balcony, window_cost, balcony_cost)
