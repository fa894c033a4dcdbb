"""DP2, the floor search and the roof line against brute force."""

from itertools import groupby, product

import numpy as np
import pytest

from facade_gis.vision.parsing import floors
from facade_gis.vision.parsing.dp2 import HAS_BALCONY, HAS_WINDOW, best_runs, dp2
from facade_gis.vision.parsing.regions import best_line


def worth(flags, gain, cost):
    return gain @ flags - cost @ np.diff(np.array(flags, bool), prepend=False, append=False)


def every_balcony_has_a_window(windows, balconies):
    runs = groupby(zip(balconies, windows, strict=True), key=lambda column: column[0])
    return all(any(window for _, window in run) for is_balcony, run in runs if is_balcony)


@pytest.mark.parametrize("seed", range(20))
def test_dp2_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    gains, costs = rng.normal(size=(2, 5)), rng.uniform(0, 0.6, (2, 6))
    patterns = list(product((0, 1), repeat=5))
    alone = [
        {p: worth(p, gain, cost) for p in patterns} for gain, cost in zip(gains, costs, strict=True)
    ]
    best = max(
        alone[0][w] + alone[1][b]
        for w, b in product(patterns, patterns)
        if every_balcony_has_a_window(w, b)
    )
    score, states = dp2(*gains, *costs)
    assert score == pytest.approx(best)
    assert alone[0][tuple(HAS_WINDOW[states])] + alone[1][
        tuple(HAS_BALCONY[states])
    ] == pytest.approx(best)
    assert best_runs(gains[0], costs[0]) == pytest.approx(max(alone[0].values()))


def test_a_running_balcony_carries_several_windows():
    _, states = dp2(np.array([-1.0, 1, -1, 1, -1]), np.ones(5), np.zeros(6), np.zeros(6))
    assert HAS_BALCONY[states].all()
    assert HAS_WINDOW[states].tolist() == [False, True, False, True, False]


@pytest.mark.parametrize("seed", range(30))
def test_the_bounded_search_equals_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(6, 14, 2)
    gains = rng.normal(-0.1, 1, (2, rows, columns)).astype(np.float32)
    borders = [
        rng.uniform(0, 0.4, shape).astype(np.float32)
        for shape in ((rows + 1, columns), (rows, columns + 1))
    ]

    def tables():
        return [
            floors.evidence(gain, *borders, 2, tallest)
            for gain, tallest in zip(gains, (5, 3), strict=True)
        ]

    kept = tables()
    for _ in range(4):  # later floors reuse bounds from before a part was taken
        fresh = tables()
        triples = [
            (y, y + h, y + h + d)
            for y, h, d in product(range(rows), range(2, 6), (0, 2, 3))
            if y + h + d <= rows
        ]
        best = max(floors.solve(*fresh, *triple)[0] for triple in triples)
        score, *triple = floors.best_floor(*kept, 0.0)
        assert score == pytest.approx(best, abs=1e-5)
        if best > 0:
            assert floors.solve(*fresh, *triple)[0] == pytest.approx(best, abs=1e-5)
        kind, x, y = rng.integers((2, columns - 3, rows - 3)).tolist()
        floors.take(kept[kind], x, y, x + 3, y + 3)
        gains[kind, y : y + 3, x : x + 3] = floors.TAKEN


@pytest.mark.parametrize("seed", range(10))
def test_the_roof_line_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    gain, highest = rng.normal(size=(4, 4)).astype(np.float32), rng.integers(3, size=4)

    def score(line):
        return (
            sum(gain[:y, x].sum() for x, y in enumerate(line)) - 0.4 * np.abs(np.diff(line)).sum()
        )

    line = best_line(gain, highest, 0.4)
    assert (line >= highest).all()
    assert score(line) == pytest.approx(
        max(map(score, product(*(range(top, 5) for top in highest)))), abs=1e-5
    )
