"""Drawn trees as RGBA sprites, and pasting any sprite over a picture."""

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Floats

SUMMER = (78, 112, 48)  # the RGB of leaves; a choice


def draw_tree(
    rng: np.random.Generator,
    *,
    leaves: int = 90,
    colour: tuple[float, ...] = SUMMER,
    size: int = 384,
) -> Bytes:
    """Draw a square tree with this many leaves on each twig; 0 gives a bare one."""
    sprite = np.zeros((size, size, 4), np.uint8)
    bark = (*(rng.uniform(30, 100) * np.array([1, 0.85, 0.7])).tolist(), 255)
    twigs: list[Array] = []

    def grow(start: Array, angle: float, length: float, depth: int) -> None:
        end = start + length * np.array([np.sin(angle), -np.cos(angle)])
        thickness = max(1, round(size / 45 * 0.6**depth))
        cv2.line(sprite, start.astype(int).tolist(), end.astype(int).tolist(), bark, thickness)
        if depth in (3, 4):
            twigs.append(end)
        for turn in rng.permutation([-0.7, 0, 0.7])[: 0 if depth == 6 else 2 + (depth < 4)]:
            shorter = length * rng.uniform(0.55, 0.8)
            grow(end, angle + turn + rng.normal(0, 0.2), shorter, depth + 1)

    grow(np.array([size / 2, size]), 0, 0.29 * size, 0)
    for twig in rng.permutation(twigs):
        light = rng.uniform(0.6, 1.3)
        for offset in rng.normal(0, size / 28, (leaves, 2)):
            tone = np.multiply(colour, light * rng.uniform(0.5, 1.4) - 3 * offset[1] / size)
            centre, radius = (twig + offset).astype(int).tolist(), int(rng.integers(1, 4))
            cv2.circle(sprite, centre, radius, (*tone.clip(0, 255).tolist(), 255), -1)
    return sprite


def paste(image: Bytes, sprite: Bytes, box: tuple[float, float, float, float]) -> Floats:
    """Paint a sprite stretched over (x0, y0, x1, y1) into `image`, and return its opacity."""
    x0, y0, x1, y1 = map(round, box)
    cover = np.zeros(image.shape[:2], np.float32)
    target = np.s_[max(y0, 0) : max(y1, 0), max(x0, 0) : max(x1, 0)]
    height, width = cover[target].shape
    if height and width:
        # Premultiplied, so that the colour of clear pixels does not bleed into the edge.
        scaled = cv2.resize(cv2.cvtColor(sprite, cv2.COLOR_RGBA2mRGBA), (x1 - x0, y1 - y0))
        scaled = scaled[max(-y0, 0) :, max(-x0, 0) :][:height, :width]
        cover[target] = scaled[..., 3] / np.float32(255)
        image[target] = (image[target] * (1 - cover[target][..., None]) + scaled[..., :3]).clip(
            0, 255
        )
    return cover
