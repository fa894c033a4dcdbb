"""Reading a wall's texture, which often shows a neighbour's roof, a tree or nothing at all."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from facade_gis.core.arrays import Bytes, Floats, Mask
from facade_gis.core.classes import CHIMNEY, DOOR, ROOF, SHOP, WINDOW, Label
from facade_gis.vision.boxes import Detection
from facade_gis.vision.classify import MAX_WORKING_PIXELS, STRIDE, classify_reduced
from facade_gis.vision.parsing import Layout
from facade_gis.vision.scores import (
    STOREY_CELLS,
    STOREY_METRES,
    VEGETATION,
    Scores,
    resized,
    zoomed,
)

# Limits for skipping a wall, set on the textures that docs/figures.md counts.
_LEAST_SEEN = 0.25  # share of the texture
_LEAST_SQUARENESS = 0.1  # level and upright edges less diagonal ones, over all edges
_LEAST_OPENINGS, _SURE = 3, 0.95  # a count, and the confidence at which one is enough
_PLAINLY_SEEN, _LEAST_BLANK = 0.85, 25  # the share and square metres that make a wall a blank one
# The rest are choices.
_MOST_HOLES, _COVERING = 0.01, 0.3  # shares of the texture: of openings, and of roof or trees
_LEAST_TEXELS = 3  # across an opening
_SIZES = (0.35, 7)  # metres
_EDGE_MARGIN, _SURE_MARGIN = 0.2, 0.15  # shares of an opening's size
_LEAST_INSIDE, _MOST_OVERHANG = 0.9, 1.1  # a box's area on the texture over all, and the inverse
_FLAT_STEP, _FLAT_CHROMA, _BLACK = 1, 2, 5  # grey levels
_BALANCE_GAINS, _BALANCE_POWER, _MOST_GAIN = (0.7, 1.4), 0.6, 5  # factors, and an exponent
_HAZE, _ENDS = 0.7, (1, 98)  # the share of the dark end that is haze; both ends' percentiles
_DARK_LEVEL, _LEVEL_RANGE = 10, 205  # grey levels after dehazing


@dataclass(frozen=True)
class TextureParse:
    """A wall's layout and the share of its picture that shows wall, or the reason for none."""

    scores: Scores
    layout: Layout | None = None
    seen: float = 0
    reason: str | None = None


def has_image_data(picture: Bytes, pixel: float) -> Mask:
    """Return False where flat black or grey stands for no data. `pixel` is in metres."""
    size = max(3, round(1 / pixel)) | 1
    square = np.ones((size, size), np.uint8)
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    even = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, square) <= _FLAT_STEP
    flat = (even & (np.ptp(picture, axis=2) <= _FLAT_CHROMA)) | (cv2.dilate(grey, square) < _BLACK)
    return cv2.dilate(flat.view(np.uint8), square) == 0


def read_wall(
    picture: Bytes,
    valid: Mask,
    width: float,
    texel: float,
    model: Path | None,
    analyse: Callable[[Scores, Bytes], Layout],
) -> TextureParse:
    """Parse a wall that is `width` metres wide, if it is legible. `texel` is in metres too."""
    zoom = STOREY_CELLS * STRIDE / STOREY_METRES * width / picture.shape[1]
    size = zoomed(picture.shape, min(zoom, (MAX_WORKING_PIXELS / valid.size) ** 0.5))
    clear = cv2.resize(
        _dehazed(picture, valid),
        size[::-1],
        interpolation=cv2.INTER_CUBIC if zoom > 1 else cv2.INTER_AREA,
    )
    textured = resized(valid.view(np.uint8), size) > 0
    scores = classify_reduced(clear, textured, size[0] * size[1], model)
    grey = resized(cv2.cvtColor(clear, cv2.COLOR_RGB2GRAY), scores.shape)
    inside, cell = resized(valid.view(np.uint8), scores.shape) > 0, width / scores.shape[1]

    wall = scores.classes[: SHOP + 1].sum(0)
    seen = float((wall * (1 - scores.hidden)).sum() / max(1, inside.sum()))
    if seen < _LEAST_SEEN:
        roofs, trees = scores.classes[[ROOF, CHIMNEY]].sum(), scores.bands[VEGETATION].sum()
        least = _COVERING * inside.sum()
        shown = "a roof" if roofs > max(trees, least) else "trees" if trees > least else "no wall"
        return TextureParse(scores, reason=f"its texture shows {shown}")
    square, energy = _edges(grey, inside)
    if (square * wall).sum() < -_LEAST_SQUARENESS * (energy * wall).sum():
        return TextureParse(scores, reason="its texture shows something at a slant, not this wall")

    def credible(element: Detection) -> bool:
        box, around = element.box, element.box.grown(_EDGE_MARGIN)
        if element.label == Label.BALCONY:
            return True
        return (
            max(_SIZES[0], _LEAST_TEXELS * texel) <= box.height * cell <= _SIZES[1]
            and box.width * cell >= _SIZES[0]
            and box.mean(inside) > _LEAST_INSIDE
            and (element.inferred or around.mean(square) > _LEAST_SQUARENESS * around.mean(energy))
        )

    layout = analyse(scores, grey)
    elements, fronts = (tuple(filter(credible, kind)) for kind in (layout.elements, layout.fronts))
    plain = [e for e in elements if not e.inferred and e.label != Label.BALCONY]
    # One or two dark patches are as likely a shadow or a roof hatch.
    if len(plain) < _LEAST_OPENINGS and not any(
        e.confidence > _SURE
        and e.box.grown(_SURE_MARGIN).area
        <= inside[e.box.grown(_SURE_MARGIN).cells].sum() * _MOST_OVERHANG
        for e in plain
    ):
        holes = scores.classes[[WINDOW, DOOR]].sum() / inside.sum()
        if seen < _PLAINLY_SEEN or holes > _MOST_HOLES or inside.sum() * cell**2 < _LEAST_BLANK:
            return TextureParse(scores, reason="no opening can be made out, nor that there is none")
        elements, fronts = (), ()
    return TextureParse(scores, replace(layout, elements=elements, fronts=fronts), seen)


def _dehazed(picture: Bytes, valid: Mask) -> Bytes:
    """Reduce an aerial picture's haze, shade and colour cast."""
    sample = picture[valid][:: 1 + valid.size // 50_000].astype(np.float32)
    balance = (sample.mean() / (sample.mean(0) + 1)).clip(*_BALANCE_GAINS) ** _BALANCE_POWER
    dark, bright = np.percentile(sample * balance, _ENDS)
    gain = min(_MOST_GAIN, _LEVEL_RANGE / (bright - _HAZE * dark + 1))
    return cv2.transform(
        picture,
        np.column_stack([np.diag(gain * balance), np.full(3, _DARK_LEVEL - _HAZE * gain * dark)]),
    )


def _edges(grey: Bytes, inside: Mask) -> tuple[Floats, Floats]:
    """Return edge strengths, first signed: positive if level or upright, negative if diagonal."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
    strength, angle = cv2.cartToPolar(cv2.Scharr(smooth, -1, 1, 0), cv2.Scharr(smooth, -1, 0, 1))
    strength *= cv2.erode(inside.view(np.uint8), np.ones((5, 5), np.uint8))
    return strength * np.cos(4 * angle), strength
