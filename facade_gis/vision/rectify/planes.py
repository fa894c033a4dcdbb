"""The walls in a photo: which way each one runs, and which part of the photo it takes up."""

import math
from dataclasses import dataclass

import numpy as np

from facade_gis.core.arrays import Array
from facade_gis.vision.rectify.camera import FOCALS, UNKNOWN_LENS, Lens, Projection, skew, view_of
from facade_gis.vision.rectify.lines import Segments, vanishing_point

_LEAST_SEGMENTS, _LEAST_WEIGHT = 4, 100
_LEAST_SHARE = 0.11  # of all that could agree; chance gives about half of this
_LESSER = 0.12  # the least support of a further wall, over the main one's
_STRIPS = 64


@dataclass(frozen=True)
class Plane:
    """A wall's view, the segments that are level on it, and those of other walls.

    `tilt` is the degrees by which the photo shows its edges askew, at worst.
    """

    view: Projection
    level: Segments
    foreign: Segments
    tilt: float
    support: float


def find_planes(segments: Segments, lens: Lens = UNKNOWN_LENS) -> list[Plane]:
    """Return the walls, best supported first; none if the lines show no vanishing points."""
    steep = segments[abs(segments.direction[:, 1]) > 0.7]
    zenith = vanishing_point(steep, lambda points: _overhead(points, segments.shape))
    if zenith is None or not _convincing(steep, zenith):
        return []
    rest = segments[segments.agreement(zenith) == 0]
    points = _level_points(rest, zenith)
    if not len(points):
        return []

    # Near the horizon a segment fits every wall, so only the difference in fit tells them apart.
    fits, strips = rest.agreement(points), _strips(rest, zenith)
    found = []
    for index, point in enumerate(points):
        rivals = np.delete(fits, index, axis=0).max(0, initial=0)
        sides = np.sign(
            np.column_stack([rest.middle, np.ones(len(rest))]) @ np.cross(point, zenith)
        )
        for side in (-1, 1):  # both sides of a street share a vanishing point
            own = fits[index] * (sides == side)
            lead = (own - rivals) * rest.weight
            first, last = _best_run(np.bincount(strips, lead, _STRIPS))
            inside = (first <= strips) & (strips <= last)
            level = rest[inside & (own > 0.3)]
            if len(level) >= _LEAST_SEGMENTS:
                foreign = rest[~inside & (rivals > 0.5) & (own == 0)]
                found.append((lead[inside].clip(0).sum(), point, level, foreign))
    found.sort(key=lambda wall: -wall[0])

    planes = []
    for support, point, level, foreign in found:
        if support >= _LESSER * found[0][0]:
            anchor = np.average(level.middle, 0, level.weight)
            view = view_of(point, zenith, anchor, segments.shape, lens)
            tilt = max(_tilt(level, point, 0), _tilt(level, zenith, 1))
            planes.append(Plane(view, level, foreign, tilt, support))
    return planes


def frontal(planes: list[Plane], degrees: float) -> Plane | None:
    """Return a leading plane that the photo shows head-on, within this tilt."""
    leading = (plane for plane in planes if plane.support > planes[0].support / 2)
    return next((plane for plane in leading if plane.tilt < degrees), None)


def _overhead(points: Array, shape: tuple[int, int]) -> Array:
    across, down = abs(points[:, :2] - points[:, 2:] * shape[::-1] / 2).T
    return (across < 0.5 * down) & (down > 0.35 * math.hypot(*shape) * abs(points[:, 2]))


def _convincing(segments: Segments, point: Array) -> bool:
    fit = segments.agreement(point)
    least = max(_LEAST_WEIGHT, _LEAST_SHARE * segments.weight.sum())
    return bool((fit > 0.3).sum() >= _LEAST_SEGMENTS and fit @ segments.weight >= least)


def _level_points(segments: Segments, zenith: Array) -> Array:
    """Find up to three vanishing points that could lie on the horizon."""

    def plausible(points: Array) -> Array:
        return abs(skew(points, zenith, segments.shape, FOCALS[::20])).min(1) < 0.12

    points: list[Array] = []
    while len(points) < 3:
        point = vanishing_point(segments, plausible)
        if point is None or not _convincing(segments, point):
            break
        points.append(point)
        # A bent lens or a settled wall leaves near misses, which are no second wall.
        miss = abs(segments.lines @ point) / segments.reach(point)
        segments = segments[miss > 0.03 + 2 * segments.doubt]
    return np.array(points)


def _strips(segments: Segments, zenith: Array) -> Array:
    """Number the upright strips that the segments lie in, from the left."""
    (x, y), (rows, columns) = segments.middle.T, segments.shape
    crossing = x + (rows / 2 - y) * (zenith[0] - zenith[2] * x) / (zenith[1] - zenith[2] * y)
    return ((crossing / columns + 0.25) / 1.5 * _STRIPS).clip(0, _STRIPS - 1).astype(int)


def _best_run(gains: Array) -> tuple[int, int]:
    """Return the first and last index of the run with the highest sum."""
    total = np.concatenate([[0], np.cumsum(gains)])
    stop = int((total - np.minimum.accumulate(total)).argmax())
    return int(total[: stop + 1].argmin()), stop - 1


def _tilt(where: Segments, point: Array, axis: int) -> float:
    towards = abs(point[:2] - point[2] * where.middle)
    return float(np.degrees(np.percentile(np.arctan2(towards[:, 1 - axis], towards[:, axis]), 95)))
