"""Upright SIFT features, computed once for both symmetry and lattices."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from facade_gis.core.arrays import Array, Bytes, Floats, Mask

# All choices.
_PER_SQUARE_STOREY, _MOST_FEATURES = 16, 4000
_CORNER_QUALITY = 0.01  # share of the strongest corner's
_GAPS_PER_STOREY, _SIZES_PER_STOREY = 12, 16  # set the corners' least distance, and SIFT's size
_SAME_LINE, PEAK_RADIUS = 1.5, 1.5  # cells
_ALIKE = 0.9  # the dot product of two descriptors

#: SIFT holds 4 x 4 histograms of 8 directions. A mirror swaps left and right in both.
MIRROR = np.arange(128).reshape(4, 4, 8)[:, ::-1, (4 - np.arange(8)) % 8].ravel()


@dataclass(frozen=True)
class Features:
    """(n, 2) x and y in cells, and (n, 128) descriptors whose dot product is their likeness."""

    points: Floats
    descriptors: Floats

    def matches(self, along: int, *, mirrored: bool = False) -> tuple[Array, Array, Array]:
        """Return both points and the likeness of alike pairs in a row (0) or column (1)."""
        order = np.argsort(self.points[:, 1 - along], kind="stable")
        points, own = self.points[order], self.descriptors[order]
        others = np.ascontiguousarray(own[:, MIRROR]) if mirrored else own
        pairs = _alike(points[:, 1 - along].copy(), own, others)
        first, second = pairs[:, :2].astype(int).T
        return points[first], points[second], pairs[:, 2] - _ALIKE


@njit(cache=True, fastmath=True)
def _alike(across: Floats, own: Floats, others: Floats) -> Array:
    """Return both indices and the likeness of each alike pair on a line."""
    found = [0.0][:0]
    for first in range(len(across)):
        for second in range(first + 1, len(across)):
            if across[second] >= across[first] + _SAME_LINE:
                break
            likeness = np.float32(0)
            for index in range(own.shape[1]):
                likeness += own[first, index] * others[second, index]
            if likeness > _ALIKE:
                found += [float(first), float(second), float(likeness)]
    return np.array(found).reshape(-1, 3)


def find_features(grey: Bytes, visible: Mask, storey: float) -> Features:
    """Describe visible corners at one size. A storey sets the scale, so no pyramid is needed."""
    most = min(_MOST_FEATURES, round(_PER_SQUARE_STOREY * grey.size / storey**2) + 1)
    corners = cv2.goodFeaturesToTrack(
        grey, most, _CORNER_QUALITY, storey / _GAPS_PER_STOREY, mask=visible.view(np.uint8)
    )
    if corners is None:
        return Features(np.empty((0, 2), np.float32), np.empty((0, 128), np.float32))
    points = corners.reshape(-1, 2)
    return Features(points + np.float32(0.5), describe(grey, points, storey / _SIZES_PER_STOREY))


def describe(grey: Bytes, points: Floats, size: float) -> Floats:
    """Return the square roots of normalised SIFT histograms, which compare by a dot product."""
    keypoints = [cv2.KeyPoint(x, y, size, 0) for x, y in points.tolist()]
    histograms = cv2.SIFT.create(nOctaveLayers=1).compute(grey, keypoints)[1]
    return np.sqrt(histograms / (histograms.sum(1, keepdims=True) + 1))


def peaks(positions: Array, weights: Array, most: int) -> Array:
    """Return the strongest maxima of a one-dimensional vote, strongest first."""
    if not len(positions):
        return np.empty(0)
    votes = np.convolve(np.bincount(np.rint(positions).astype(int), weights), [1, 2, 1])
    inner = votes[1:-1]
    found = np.flatnonzero((inner > votes[:-2]) & (inner >= votes[2:]))
    found = found[np.argsort(-inner[found], kind="stable")[:most]]
    near = abs(positions - found[:, None]) <= PEAK_RADIUS
    return (near @ (weights * positions)) / (near @ weights)
