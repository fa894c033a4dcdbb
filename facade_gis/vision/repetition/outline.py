"""The element's outline: one more cut, at finer resolution and with the colours right around it."""

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.vision.boxes import RECTANGLE, Box
from facade_gis.vision.repetition import colours
from facade_gis.vision.repetition.pattern import best_pattern, smoothness

# All choices.
_SIDE = 64  # pixels that an element is resampled to, as the root of its area
_RING, _TOLERANCE = 0.22, 0.012  # shares of that: the background around it, and for simplifying
_MOST_VIEWS = 16  # repetitions that are pooled
_SMOOTHNESS, _BALLOON, _CLIP = 4.0, 0.9, 2.0  # log likelihoods: a border, a pixel's bonus, the most
_CORE, _START = 0.6, 0.2  # shares of the box's depth: surely element, and the first guess
_DARK, _BLUR = 8, 0.8  # grey levels added before a ratio; pixels
_NEARLY_FULL, _CONVEX, _SYMMETRIC = 0.94, 0.985, 0.98  # area shares: of box, hull and mirror image


def trace_outline(image: Bytes, boxes: list[Box], allowed: Mask) -> Array:
    """Return the outline that equal boxes share, as (n, 2) fractions of their width and height.

    `allowed` spans a box, and is False where the user's polygon leaves it out.
    """
    zoom = _SIDE / np.sqrt(boxes[0].area)
    width, height = max(4, round(boxes[0].width * zoom)), max(4, round(boxes[0].height * zoom))
    rim = round(_RING * _SIDE)
    views = np.stack([box.sampled(image, width, height, rim) for box in boxes[:_MOST_VIEWS]])
    within = np.pad(
        cv2.resize(allowed.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        > 0,
        rim,
    )
    depth = cv2.distanceTransform(within.view(np.uint8), cv2.DIST_L2, 3)
    core = depth > _CORE * depth.max()

    # Light each view like the others, so that one colour model serves sun and shade.
    light = views[:, ~within].mean(1) + _DARK
    views = (
        (views * (light.mean(0) / light)[:, None, None].astype(np.float32))
        .clip(0, 255)
        .astype(np.uint8)
    )
    bins = colours.binned(views)
    pairwise = _SMOOTHNESS * smoothness(views.reshape(-1, *views.shape[2:])).reshape(
        4, *bins.shape
    ).mean(1)
    present, table = np.flatnonzero(colours.histogram(bins)), np.zeros(colours.BINS, np.float32)
    pattern = depth > _START * depth.max()
    background = colours.fit(colours.histogram(bins[:, ~within])).costs(present)
    for _ in range(2):
        element = colours.fit(colours.histogram(bins[:, pattern]))
        table[present] = (element.costs(present) - background).clip(-_CLIP, _CLIP)
        pattern = best_pattern(table[bins].mean(0) - _BALLOON, pairwise, core, ~within)
    return (_simplified(pattern) - rim) / (width, height)


def is_regular(outline: Array) -> bool:
    """Tell an arch or a circle, convex and symmetric, from what curtains leave of a rectangle."""
    corners = outline.astype(np.float32)
    hull, area = cv2.convexHull(corners), cv2.contourArea(corners)
    mirrored = (hull * (-1, 1) + (corners[:, 0].min() + corners[:, 0].max(), 0)).astype(np.float32)
    even = cv2.intersectConvexConvex(hull, mirrored[::-1].copy())[0]
    return len(outline) > 4 and area > _CONVEX * cv2.contourArea(hull) and even > _SYMMETRIC * area


def _simplified(pattern: Mask) -> Array:
    """Return few corners along the pattern's outer edge: four, if it is nearly a rectangle."""
    fine = (
        cv2.resize(cv2.GaussianBlur(pattern * np.float32(1), (0, 0), _BLUR), None, fx=4, fy=4) > 0.5
    )
    contour = max(
        cv2.findContours(fine.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0],
        key=cv2.contourArea,
    )
    x, y, width, height = cv2.boundingRect(contour)
    if cv2.contourArea(contour) > _NEARLY_FULL * width * height:
        return (RECTANGLE * (width, height) + (x, y)) / 4
    return (cv2.approxPolyDP(contour, 4 * _TOLERANCE * _SIDE, closed=True)[:, 0] + 0.5) / 4
