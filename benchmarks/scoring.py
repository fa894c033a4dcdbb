"""The measures of the benchmarks and of the tests on real pictures.

They share no code with the library, so a fault there cannot hide itself here. Boxes are rows of
x0, y0, x1, y1 in pixels, and labels have the codes of `labels.tif`.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

import facade_gis
from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.classes import Label

SMALLEST_SIDE = 4  # pixels; anything thinner is a sliver of the labelling
_BUILDING = (Label.WALL, Label.WINDOW, Label.DOOR, Label.BALCONY, Label.SHOP)
_PARIS = {Label.ROOF: (Label.CHIMNEY,), Label.WALL: (Label.BLIND,), Label.SKY: (Label.BACKGROUND,)}
#: For each set, the classes that one of its labels also stands for.
_STANDS_FOR: dict[str, Mapping[Label, tuple[Label, ...]]] = {
    "ecp": _PARIS,
    "artdeco": _PARIS,
    "graz50": {
        Label.WALL: (Label.BALCONY, Label.SHOP, Label.ROOF, Label.CHIMNEY, Label.BLIND),
        Label.SKY: (Label.BACKGROUND,),
    },
    "cmp": {Label.BACKGROUND: (Label.ROOF, Label.SKY, Label.CHIMNEY)},
}


@dataclass(frozen=True)
class Tally:
    """How many objects are labelled, how many were found, and how many of those pair up."""

    true: int = 0
    found: int = 0
    paired: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.true + other.true, self.found + other.found, self.paired + other.paired)

    @property
    def precision(self) -> float:
        return self.paired / max(self.found, 1)

    @property
    def recall(self) -> float:
        return self.paired / max(self.true, 1)

    @property
    def f1(self) -> float:
        return 2 * self.paired / max(self.true + self.found, 1)


def boxes_in(mask: Mask) -> Array:
    """Return the box of each connected part. Parts that only touch at a corner are two."""
    stats = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=4)[2][1:]
    corner, size = stats[:, :2], stats[:, 2:4]
    return np.hstack([corner, corner + size])[(size >= SMALLEST_SIDE).all(1)]


def boxes_of(result: facade_gis.Result, kind: str = "window") -> Array:
    """Return the boxes of a plain picture's openings of one class."""
    bounds = [
        shape.bounds for shape, row in result.layers["openings"].features if row["class"] == kind
    ]
    return np.reshape([(x0, -y1, x1, -y0) for x0, y0, x1, y1 in bounds], (-1, 4))


def share_in(boxes: Array, mask: Mask) -> Array:
    """Return the share of each box that lies on the mask."""
    sums = cv2.integral(mask.astype(np.uint8))
    x0, y0, x1, y1 = np.rint(boxes).astype(int).clip(0, mask.shape[::-1] * 2).T
    inside = sums[y1, x1] - sums[y0, x1] - sums[y1, x0] + sums[y0, x0]
    return inside / np.maximum((x1 - x0) * (y1 - y0), 1)


def iou(first: Array, second: Array) -> Array:
    """Return the intersection over union of every first box with every second one."""
    ax0, ay0, ax1, ay1 = np.reshape(first, (-1, 4)).T[..., None]
    bx0, by0, bx1, by1 = np.reshape(second, (-1, 4)).T
    across = np.maximum(np.minimum(ax1, bx1) - np.maximum(ax0, bx0), 0)
    down = np.maximum(np.minimum(ay1, by1) - np.maximum(ay0, by0), 0)
    return across * down / ((ax1 - ax0) * (ay1 - ay0) + (bx1 - bx0) * (by1 - by0) - across * down)


def has_partner(boxes: Array, others: Array, least: float = 0.5) -> Mask:
    """Pair boxes one to one at this IoU or more, and return which of the first are in a pair."""
    fit = iou(boxes, others)
    fit[fit < least] = 0
    rows, columns = linear_sum_assignment(fit, maximize=True)
    return np.isin(np.arange(len(fit)), rows[fit[rows, columns] > 0])


def tally(true: Array, found: Array, unlabelled: Mask | None = None, least: float = 0.5) -> Tally:
    """Count pairs. A box with no partner is excused if half of it lies where labels say nothing."""
    if unlabelled is not None:
        found = found[has_partner(found, true) | (share_in(found, unlabelled) < 0.5)]
    return Tally(len(true), len(found), int(has_partner(true, found, least).sum()))


def unlabelled_in(truth: Bytes) -> Mask:
    """CMP's background holds the neighbours' windows, and its blinds may or may not cover one."""
    return np.isin(truth, (Label.VOID, Label.BLIND, Label.BACKGROUND))


def tally_labels(
    truth: Bytes, labels: Bytes, kind: Label = Label.WINDOW, least: float = 0.5
) -> Tally:
    """Count the pairs among one class's connected parts in two label pictures."""
    return tally(boxes_in(truth == kind), boxes_in(labels == kind), unlabelled_in(truth), least)


def green(image: Bytes) -> Mask:
    """Return where leaves are, by their colour, for a set that does not label them."""
    mean = cv2.blur(image.astype(float), (9, 9), borderType=cv2.BORDER_REFLECT)
    red, leaf, blue = cv2.split(mean)
    excess = 2 * leaf - red - blue
    return (excess > 0.045 * (red + leaf + blue + 1)) & (leaf > 0.97 * red)


def parsing_figures(name: str, cases: Iterable[tuple[Bytes, Bytes, Bytes]]) -> dict[str, float]:
    """Score a set's pictures, each given with its true and its found labels, in percent."""
    as_labelled = np.arange(len(Label))
    for label, others in _STANDS_FOR[name].items():
        as_labelled[list(others)] = label
    measures = {
        "window_f1_50": (Label.WINDOW, 0.5),
        "window_f1_75": (Label.WINDOW, 0.75),
        "door_f1_50": (Label.DOOR, 0.5),
    }
    tallies, pixels, close, hidden = dict.fromkeys(measures, Tally()), Counter[str](), [], []
    for image, truth, labels in cases:
        for measure, (kind, least) in measures.items():
            tallies[measure] += tally_labels(truth, labels, kind, least)
        known = (truth != Label.VOID) & (truth != Label.BLIND)
        true, found = as_labelled[truth[known]], as_labelled[labels[known]]
        pixels.update(right=np.count_nonzero(true == found), all=len(true))
        glazing = [np.mean(a[np.isin(true, _BUILDING)] == Label.WINDOW) for a in (true, found)]
        close.append(np.ptp(glazing) <= 0.05)
        if name == "artdeco":
            windows = boxes_in(truth == Label.WINDOW)
            recalled = has_partner(windows, boxes_in(labels == Label.WINDOW))
            hidden.extend(recalled[share_in(windows, green(image)) >= 0.5])
    shares = {measure: counted.f1 for measure, counted in tallies.items()}
    shares |= {"pixel_accuracy": pixels["right"] / pixels["all"], "wwr_within_5": np.mean(close)}
    if hidden:
        shares["hidden_window_recall"] = np.mean(hidden)
    return {measure: round(100 * float(share), 1) for measure, share in shares.items()}


def window_grid(truth: Bytes) -> Array | None:
    """Return the boxes, row by row, of a façade whose commonest windows form a full grid.

    Those windows are within 12% of one size, at least six, and in two or more rows and columns.
    No other window may be nearly their size, since it would be neither right nor wrong to find it.
    """
    windows = boxes_in(truth == Label.WINDOW)
    if not len(windows):
        return None
    sizes = windows[:, 2:] - windows[:, :2]
    unlike = abs(sizes / sizes[:, None] - 1).max(-1)
    unlike = unlike[(unlike <= 0.12).sum(1).argmax()]
    equal = windows[unlike <= 0.12]
    if len(equal) < 6 or ((unlike > 0.12) & (unlike < 0.2)).any():
        return None
    columns, rows = (_ranks(equal[:, axis], equal[:, axis + 2]) for axis in (0, 1))
    cells = rows * (columns.max() + 1) + columns
    full = sorted(cells) == list(range((rows.max() + 1) * (columns.max() + 1)))
    return equal[cells.argsort()] if full and rows.any() and columns.any() else None


def _ranks(starts: Array, ends: Array) -> Array:
    """Number the groups of intervals whose middles lie within a quarter of their length."""
    middles = (starts + ends) / 2
    ordered = np.sort(middles)
    firsts = ordered[1:][np.diff(ordered) > np.median(ends - starts) / 4]
    return np.searchsorted(firsts, middles, side="right")


def psnr(true: Bytes, filled: Bytes, hole: Mask) -> float:
    """Return the peak signal-to-noise ratio inside a hole, in decibels."""
    return float(10 * np.log10(255**2 / np.square(true[hole].astype(float) - filled[hole]).mean()))


def mapped(homography: Array, points: Array) -> Array:
    """Carry rows of x and y through a homography."""
    moved = np.c_[points, np.ones(len(points))] @ np.transpose(homography)
    return moved[:, :2] / moved[:, 2:]


def squareness(outline: Array) -> float:
    """Return a shape's share of its upright bounding box."""
    return cv2.contourArea(outline.astype(np.float32)) / np.ptp(outline, axis=0).prod()


def squareness_of_windows(truth: Bytes, rectified: facade_gis.Result) -> Array:
    """Return a row of before and after for each large window that a rectified photo shows."""
    windows = (truth == Label.WINDOW).view(np.uint8)
    found = cv2.findContours(windows, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    outlines = [cv2.convexHull(c)[:, 0] + 0.5 for c in found if cv2.contourArea(c) > 300]
    size, rows = rectified.rasters["rectified"].bands.shape[:0:-1], []
    for outline in outlines:
        moved = mapped(rectified.report["homography"], outline)
        if (abs(moved.mean(0) / size - 0.5) < 0.5).all():
            rows.append((squareness(outline), squareness(moved)))
    return np.reshape(rows, (-1, 2))
