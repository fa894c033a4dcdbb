"""Straight edges, and the vanishing points that they meet in.

Points are homogeneous pixels, so one at infinity needs no special case.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes
from facade_gis.vision.scores import resized, zoomed

# All choices.
_MOST_SEGMENTS = 900
_SHORTEST, _MOST_WEIGHT, _END_ERROR = 9, 80, 0.4  # pixels of the reduced copy
_ANGLE_ERROR = 0.006  # radians by which even a long edge misses its direction
_OUTLIER = 3  # standard errors at which Tukey's biweight reaches 0
_TRIALS, _FINALISTS, _REFINEMENTS = 200, 3, 6  # RANSAC's samples, those refined, and iterations
_CLAHE_CLIP, _CLAHE_TILES = 2, (3, 3)  # as OpenCV counts them


@dataclass(frozen=True)
class Segments:
    """(n, 2, 2) end points in a picture of this `shape`, found at `grain` pixels a sample."""

    ends: Array
    shape: tuple[int, int]
    grain: float

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, chosen: Array) -> "Segments":
        return Segments(self.ends[chosen], self.shape, self.grain)

    @cached_property
    def middle(self) -> Array:
        return self.ends.mean(1)

    @cached_property
    def length(self) -> Array:
        return np.hypot(*(self.ends[:, 1] - self.ends[:, 0]).T)

    @cached_property
    def direction(self) -> Array:
        return (self.ends[:, 1] - self.ends[:, 0]) / self.length[:, None]

    @cached_property
    def lines(self) -> Array:
        normal = self.direction[:, ::-1] * (1, -1)
        return np.column_stack([normal, -(normal * self.middle).sum(1)])

    @cached_property
    def weight(self) -> Array:
        """Length, capped so that a wire or the edge of padding does not outweigh a façade."""
        return np.minimum(self.length, _MOST_WEIGHT * self.grain) / self.grain

    @cached_property
    def angle_error(self) -> Array:
        """The standard error of each direction, in radians."""
        return np.hypot(_ANGLE_ERROR, _END_ERROR * self.grain / self.length)

    def reach(self, points: Array) -> Array:
        """Return the (..., n) distances to (..., 3) points, times their third coordinate."""
        x, y, w = (points[..., axis, None] for axis in range(3))
        across, down = x - w * self.middle[:, 0], y - w * self.middle[:, 1]
        return np.sqrt(across**2 + down**2) + 1e-12

    def agreement(self, points: Array) -> Array:
        """Return how well each segment aims at each of (..., 3) points, 0 to 1."""
        miss = points @ self.lines.T / (self.reach(points) * self.angle_error)
        return (1 - miss**2 / _OUTLIER**2).clip(0) ** 2


def find_segments(image: Bytes, pixels: int) -> Segments:
    """Find the longest edges of an RGB picture, in a copy of at most this many pixels."""
    rows, columns = image.shape[:2]
    size = zoomed(image.shape, min(1, math.sqrt(pixels / (rows * columns))))
    grey = resized(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), size)
    grey = cv2.createCLAHE(_CLAHE_CLIP, _CLAHE_TILES).apply(grey)  # for night and shade
    found = cv2.createLineSegmentDetector().detect(grey)[0] if min(size) > _SHORTEST else None
    ends = np.reshape([] if found is None else found, (-1, 2, 2)).astype(float) + 0.5
    segments = Segments(ends * (columns / size[1], rows / size[0]), (rows, columns), rows / size[0])
    longest = np.argsort(-segments.length, kind="stable")[:_MOST_SEGMENTS]
    return segments[longest[segments.length[longest] >= _SHORTEST * segments.grain]]


def vanishing_point(segments: Segments, plausible: Callable[[Array], Array]) -> Array | None:
    """Return the point that most segments aim at, among those for which `plausible` holds."""
    if len(segments) < 2:
        return None
    odds = segments.weight**2
    pairs = np.random.default_rng(0).choice(len(segments), (2, _TRIALS), p=odds / odds.sum())
    points = np.cross(*segments.lines[pairs])
    points = points[np.any(points, axis=1)]
    points = points[plausible(points)]
    if not len(points):
        return None
    support = segments.agreement(points) @ segments.weight
    finalists = np.array([_refined(segments, points[i]) for i in np.argsort(-support)[:_FINALISTS]])
    finalists = finalists[plausible(finalists)]
    if not len(finalists):
        return None
    return finalists[(segments.agreement(finalists) @ segments.weight).argmax()]


def _refined(segments: Segments, point: Array) -> Array:
    """Minimise the angles of the segments that agree, by reweighted least squares."""
    units = np.array([max(segments.shape), max(segments.shape), 1])  # for a well-posed problem
    lines = segments.lines * units
    for _ in range(_REFINEMENTS):
        weight = segments.agreement(point) / (segments.reach(point) * segments.angle_error) ** 2
        point = np.linalg.eigh((lines.T * weight) @ lines)[1][:, 0] * units
    return point
