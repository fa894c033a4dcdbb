"""Rectangles from gains: the best floor first, each element then free to differ from it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Floats
from facade_gis.vision.boxes import Box
from facade_gis.vision.parsing import floors
from facade_gis.vision.parsing.dp2 import HAS_BALCONY, HAS_WINDOW, dp2

# All choices.
_BORDER_COST = 0.3  # for each cell of border, where a certain cell gains 1
_EDGE_RELIEF = 0.6  # the share of that cost that a strong edge in the picture waives
_STRONG_EDGE = 4  # times the picture's mean step
_OFF_FLOOR_COST = 0.1  # for a top or bottom that leaves its floor's line
_SNAP = 0.015  # storeys; a top or bottom this near its neighbours' is the same line
_STRIP, _LAST_STRIP = 10, 3  # storeys: the least widths that a street is cut into
_LOWEST, _TALLEST_BALCONY = 2, 0.7  # cells, and storeys
_LEAST_FLOOR_GAIN = 0.004  # square storeys of certain cells


class Borders(NamedTuple):
    """What a border costs between rows, (rows + 1, columns), and between columns."""

    level: Floats
    upright: Floats


def border_costs(grey: Bytes) -> Borders:
    """The paper's edge term. Costs stay positive, or slivers along strong edges would gain."""

    def cost(axis: int) -> Floats:
        padded = cv2.copyMakeBorder(grey, 1 - axis, 1 - axis, axis, axis, cv2.BORDER_REPLICATE)
        step = np.abs(np.diff(padded.astype(np.float32), axis=axis))
        strength = np.minimum(1, step / (_STRONG_EDGE * step.mean() + 1))
        return _BORDER_COST * (1 - _EDGE_RELIEF * strength)

    return Borders(cost(0), cost(1))


def find_rows(
    upper: Floats, lower: Floats | None, borders: Borders, storey: float, tallest: float
) -> tuple[list[Box], list[Box]]:
    """Return the boxes of one kind of element, and of the kind that hangs right below it.

    Gains run from -1 to 1. A floor is at most `tallest` storeys high, though an element may be.
    """
    if lower is None:
        lower = np.full_like(upper, -1)
    found: tuple[list[Box], list[Box]] = [], []
    for rows, columns in _parts((upper > 0) | (lower > 0), storey):
        part = Borders(
            borders.level[rows.start : rows.stop + 1, columns],
            borders.upright[rows, columns.start : columns.stop + 1],
        )
        for floor in _floors(
            upper[rows, columns].copy(), lower[rows, columns].copy(), part, storey, tallest
        ):
            for boxes, more in zip(found, floor, strict=True):
                boxes.extend(box.moved(columns.start, rows.start) for box in more)
    return found


def _parts(likely: Array, storey: float) -> Iterator[tuple[slice, slice]]:
    """Cut along empty lines. No floor crosses an empty row; a long street is many façades."""
    used: Array = np.any(likely, axis=0)
    free = np.flatnonzero(~used)
    cuts = [0]
    while (
        len(later := free[free > cuts[-1] + _STRIP * storey])
        and len(used) - later[0] > _LAST_STRIP * storey
    ):
        cuts.append(later[0])
    for left, right in pairwise([*cuts, len(used)]):
        filled = np.convolve(np.pad(likely[:, left:right].any(1), 2), np.ones(5), "valid") > 0
        for top, bottom in _runs(filled):
            yield slice(top, bottom), slice(left, right)


def _floors(
    upper: Floats, lower: Floats, borders: Borders, storey: float, tallest: float
) -> Iterator[tuple[list[Box], list[Box]]]:
    gains = upper, lower
    tables = [
        floors.evidence(
            gain, *borders, _LOWEST, min(len(gain), round(height * storey)) * bool(gain.max() > 0)
        )
        for gain, height in zip(gains, (tallest, _TALLEST_BALCONY), strict=True)
    ]
    while True:
        _, y1, y2, y3 = floors.best_floor(tables[0], tables[1], _LEAST_FLOOR_GAIN * storey**2)
        if y1 < 0:
            return
        _, states = floors.solve(tables[0], tables[1], y1, y2, y3)
        floor: tuple[list[Box], list[Box]] = [], []
        for kind, (holds, top, bottom) in enumerate([(HAS_WINDOW, y1, y2), (HAS_BALCONY, y2, y3)]):
            for left, right in _runs(holds[states]):
                fitted = _fit(gains[kind], left, top, right, bottom)
                floor[kind].extend(_sharpen(gains[kind], *cells) for cells in fitted)
                for x0, y0, x1, y1_ in fitted or [(left, top, right, bottom)]:
                    floors.take(tables[kind], x0, y0, x1, y1_)
                    gains[kind][y0:y1_, x0:x1] = floors.TAKEN
        yield _aligned(floor[0], storey), _aligned(floor[1], storey)


def _fit(
    gain: Floats, left: int, top: int, right: int, bottom: int
) -> list[tuple[int, int, int, int]]:
    """Let an element take its own height, then its own width, which may part it in two."""
    cost = np.full(len(gain) + 1, _BORDER_COST + _OFF_FLOOR_COST)
    cost[[top, bottom]] = _BORDER_COST
    spans = [
        span
        for span in _best_spans(gain[:, left:right].mean(1), cost)
        if span[0] < bottom and span[1] > top
    ]
    if not spans:
        return []
    top, bottom = max(spans, key=lambda span: min(span[1], bottom) - max(span[0], top))
    profile = gain[top:bottom].mean(0)
    spans = _best_spans(profile, np.full(len(profile) + 1, _BORDER_COST / 2))
    return [(x0, top, x1, bottom) for x0, x1 in spans if x0 < right and x1 > left]


def _best_spans(profile: Array, cost: Array) -> list[tuple[int, int]]:
    _, states = dp2(profile.astype(float), np.full(len(profile), floors.TAKEN), cost, cost)
    return _runs(HAS_WINDOW[states])


def _runs(flags: Array) -> list[tuple[int, int]]:
    steps = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(steps[::2], steps[1::2], strict=True))


def _sharpen(gain: Floats, x0: int, y0: int, x1: int, y1: int) -> Box:
    """Move each border, within its cell, to where the gain crosses zero."""

    def crossing(lines: Floats, border: int) -> float:
        if not 0 < border < len(lines):
            return border
        before, after = lines[border - 1 : border + 1].mean(1).clip(-1, 1).tolist()
        return border + (
            min(0.5, max(-0.5, before / (before - after) - 0.5)) if before != after else 0
        )

    across, down = gain[y0:y1].T, gain[:, x0:x1]
    return Box(crossing(across, x0), crossing(down, y0), crossing(across, x1), crossing(down, y1))


def _aligned(boxes: list[Box], storey: float) -> list[Box]:
    """Give the elements of a floor one top and one bottom, unless they clearly differ."""
    if len(boxes) < 2:
        return boxes
    lines = np.array(boxes)[:, 1::2]
    shared = np.median(lines, axis=0)
    lines = np.where(abs(lines - shared) < _SNAP * storey, shared, lines)
    return [
        Box(box.x0, y0, box.x1, y1) if y0 < y1 else box
        for box, (y0, y1) in zip(boxes, lines.tolist(), strict=True)
    ]
