"""The walls in a photo: which way each one runs, and which part of the photo it takes up."""

import math
from dataclasses import dataclass

import numpy as np

from facade_gis.core.arrays import Array
from facade_gis.vision.boxes import best_run
from facade_gis.vision.rectify.camera import FOCALS, UNKNOWN_LENS, Lens, Projection, skew, view_of
from facade_gis.vision.rectify.lines import Segments, vanishing_point

# All choices.
_LEAST_SEGMENTS, _LEAST_WEIGHT = 4, 100  # a count, and pixels of the reduced copy
_LEAST_SHARE = 0.11  # of all that could agree; chance gives about half of this
_LEAST_SUPPORT = 0.12  # of a further wall, over the main one's
_INLIER, _FOREIGN = 0.3, 0.5  # a segment's agreement with its own wall's point, and another's
_STEEP, _ZENITH_SLANT = 0.7, 0.5  # the sine of an upright segment; the tangent of the most roll
_NEAREST_ZENITH = 0.35  # diagonals from the picture's centre
_MOST_SKEW = 0.12  # the cosine between the zenith and a point on the horizon
_NEAR_MISS, _NEAR_MISS_ERRORS = 0.03, 2  # radians, plus standard errors
_MOST_POINTS, _STRIPS = 3, 64  # counts
_STRIP_MARGIN = 0.25  # share of the picture's width that the strips cover beyond each side
_TILT_PERCENTILE = 95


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
    steep = segments[abs(segments.direction[:, 1]) > _STEEP]
    zenith = vanishing_point(steep, lambda points: _overhead(points, segments.shape))
    if zenith is None or not _well_supported(steep, zenith):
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
            first, stop = best_run(np.bincount(strips, lead, _STRIPS))
            inside = (first <= strips) & (strips < stop)
            level = rest[inside & (own > _INLIER)]
            if len(level) >= _LEAST_SEGMENTS:
                foreign = rest[~inside & (rivals > _FOREIGN) & (own == 0)]
                found.append((lead[inside].clip(0).sum(), point, level, foreign))
    found.sort(key=lambda wall: -wall[0])

    planes = []
    for support, point, level, foreign in found:
        if support >= _LEAST_SUPPORT * found[0][0]:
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
    nearest = _NEAREST_ZENITH * math.hypot(*shape)
    return (across < _ZENITH_SLANT * down) & (down > nearest * abs(points[:, 2]))


def _well_supported(segments: Segments, point: Array) -> bool:
    fit = segments.agreement(point)
    least = max(_LEAST_WEIGHT, _LEAST_SHARE * segments.weight.sum())
    return bool((fit > _INLIER).sum() >= _LEAST_SEGMENTS and fit @ segments.weight >= least)


def _level_points(segments: Segments, zenith: Array) -> Array:
    """Find up to three vanishing points that could lie on the horizon."""

    def plausible(points: Array) -> Array:
        return abs(skew(points, zenith, segments.shape, FOCALS[::20])).min(1) < _MOST_SKEW

    points: list[Array] = []
    while len(points) < _MOST_POINTS:
        point = vanishing_point(segments, plausible)
        if point is None or not _well_supported(segments, point):
            break
        points.append(point)
        # A bent lens or a settled wall leaves near misses, which are no second wall.
        miss = abs(segments.lines @ point) / segments.reach(point)
        segments = segments[miss > _NEAR_MISS + _NEAR_MISS_ERRORS * segments.angle_error]
    return np.array(points)


def _strips(segments: Segments, zenith: Array) -> Array:
    """Number the upright strips that the segments lie in, from the left."""
    (x, y), (rows, columns) = segments.middle.T, segments.shape
    crossing = x + (rows / 2 - y) * (zenith[0] - zenith[2] * x) / (zenith[1] - zenith[2] * y)
    across = (crossing / columns + _STRIP_MARGIN) / (1 + 2 * _STRIP_MARGIN)
    return (across * _STRIPS).clip(0, _STRIPS - 1).astype(int)


def _tilt(where: Segments, point: Array, axis: int) -> float:
    towards = abs(point[:2] - point[2] * where.middle)
    angles = np.arctan2(towards[:, 1 - axis], towards[:, axis])
    return float(np.degrees(np.percentile(angles, _TILT_PERCENTILE)))
