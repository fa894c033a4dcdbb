"""DP2: the best windows and balconies along one floor whose three heights are given.

A state is what one column of the floor holds. The paper's four (section 3.3) gain a fifth, a
window with no balcony, and the step from BALCONY_AFTER back to BOTH, which a running balcony
with several windows needs.
"""

import numpy as np
from numba import njit

from facade_gis.core.arrays import Array

# The states, and which elements each one holds.
NOTHING, BALCONY_BEFORE, BOTH, BALCONY_AFTER, WINDOW_ONLY = range(5)
HAS_WINDOW = np.array([False, False, True, False, True])
HAS_BALCONY = np.array([False, True, True, True, False])
#: ALLOWED[a, b] says that state b may follow state a. No balcony ends before a window is on it.
ALLOWED = np.array(
    [[1, 1, 1, 0, 1], [0, 1, 1, 0, 0], [1, 0, 1, 1, 1], [1, 0, 1, 1, 1], [1, 1, 1, 0, 1]],
    dtype=np.bool_,
)


@njit(cache=True)
def dp2(
    window: Array, balcony: Array, window_cost: Array, balcony_cost: Array
) -> tuple[float, Array]:
    """Return the best score and each column's state.

    `window` and `balcony` are the gains of n columns. The costs, n + 1 each, are paid on the
    column borders where that element starts or ends.
    """
    count = len(window)
    came_from = np.empty((count + 1, 5), np.int8)
    best, previous = np.full(5, -np.inf), np.empty(5)
    best[NOTHING] = 0
    for x in range(count + 1):
        best, previous = previous, best
        for state in range(5):
            top, source = -np.inf, NOTHING
            for before in range(5):
                if ALLOWED[before, state]:
                    score = previous[before]
                    if HAS_WINDOW[before] != HAS_WINDOW[state]:
                        score -= window_cost[x]
                    if HAS_BALCONY[before] != HAS_BALCONY[state]:
                        score -= balcony_cost[x]
                    if score > top:
                        top, source = score, before
            if x < count and HAS_WINDOW[state]:
                top += window[x]
            if x < count and HAS_BALCONY[state]:
                top += balcony[x]
            best[state], came_from[x, state] = top, source

    states = np.empty(count, np.int8)
    state = NOTHING
    for x in range(count, 0, -1):
        state = came_from[x, state]
        states[x - 1] = state
    return best[NOTHING], states


@njit(cache=True)
def best_runs(gain: Array, cost: Array) -> float:
    """Return the best score of one kind of element on its own, which DP2 can only lower."""
    outside, inside = 0.0, -np.inf
    for x in range(len(gain)):
        outside, inside = max(outside, inside - cost[x]), max(inside, outside - cost[x]) + gain[x]
    return max(outside, inside - cost[len(gain)])
