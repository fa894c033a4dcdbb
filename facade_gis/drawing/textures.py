"""Surfaces for drawn façades, as float RGB arrays."""

import cv2
import numpy as np

from facade_gis.core.arrays import Array

# The kinds of surface, and the size of one brick, panel, board or stone; choices.
MATERIALS = ("stucco", "brick", "panel", "boards", "stone")
_UNIT_METRES = {
    "brick": (0.09, 0.25),
    "panel": (1.5, 1.9),
    "boards": (0.17, 6),
    "stone": (0.4, 0.9),
}


def clouds(rng: np.random.Generator, shape: tuple[int, int], grain: float) -> Array:
    """Return smooth noise of about unit spread, whose largest blobs are `grain` pixels wide."""
    total = np.zeros(shape, np.float32)
    for octave in range(4):
        size = [int(side / max(1, grain / 2.5**octave)) + 2 for side in shape]
        noise = rng.standard_normal(size, np.float32)
        total += cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC) * 0.6**octave
    return total


def surface(
    rng: np.random.Generator, shape: tuple[int, int], material: str, colour: Array, scale: float
) -> Array:
    """Return a weathered surface at `scale` pixels a metre."""
    shade = 1 + clouds(rng, shape, 4 * scale) * rng.uniform(0.01, 0.06)
    if material in _UNIT_METRES:
        high, wide = np.multiply(_UNIT_METRES[material], scale * rng.uniform(0.8, 1.4))
        y, x = np.indices(shape)
        course = (y // high).astype(int)
        x = x + (material != "panel") * (course % 2) * wide / 2
        unit = (x // wide).astype(int)
        shade += rng.normal(0, rng.uniform(0.01, 0.08), (61, 67))[course % 61, unit % 67]
        shade[(y % high < 1) | (x % wide < 1)] *= rng.uniform(0.7, 1.2)
    return shade[..., None] * colour


def sky(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    cover = (rng.uniform(0, 1.1) + 0.3 * clouds(rng, shape, shape[0] / 3)).clip(0, 1)[..., None]
    return (1 - cover) * np.array([110, 160, 230]) + cover * rng.uniform(215, 255)
