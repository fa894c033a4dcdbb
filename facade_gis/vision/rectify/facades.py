"""From the planes of a photo to its façades, each framed for sampling."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.classes import WINDOW
from facade_gis.core.errors import InputError
from facade_gis.core.layers import mapped
from facade_gis.vision.boxes import Box
from facade_gis.vision.classify import classify_reduced
from facade_gis.vision.rectify.camera import Lens, Projection, view_of
from facade_gis.vision.rectify.limits import Limits, find_limits, sharpened
from facade_gis.vision.rectify.planes import Plane
from facade_gis.vision.scores import resized

# All choices.
_REDUCED_PIXELS = 130_000  # of the copy that the network sees
_FARTHEST = 0.3  # no wall is followed to where it looks smaller than this, against its middle
_FARTHEST_MARK = _FARTHEST / 3  # the same, for a user's mark
_LEAST_SCALE, _LEAST_DEPTH = 0.05, 0.1  # homogeneous scales, kept clear of the horizon's 0
_MOST_GROWTH = 1.5  # the result's pixels over the photo's
_MOST_PLANES = 3
_LEAST_PROMINENCE, _WINDOWLESS = 0.05, 0.2  # factors: on the main façade's, and on a blank one's
_LEAST_WINDOWS = 0.25  # square storeys
_LEAST_AREA, _LEAST_ASPECT = 64, 0.01  # pixels between given corners; a plane's sides' ratio
_SEARCH_MARGIN, _FALLBACK_MARGIN = 0.5, 0.05  # shares of the extent of a plane's level edges
_EXTENT, _OUTERMOST = (2, 98), (1, 99)  # percentiles of those edges' ends
_AIM_SPREAD, _LEAST_INTEREST = 0.12, 0.05  # diagonals of the photo; a share of the aim's interest
_CORNER_POINTS, _CORNER_REACH = 12, 2  # ends of another wall's edges that make a corner; storeys


@dataclass(frozen=True)
class FacadeRegion:
    """`view.to_wall` leads from the photo to the coordinates of `limits`."""

    view: Projection
    limits: Limits

    def framing(self, shape: tuple[int, ...]) -> tuple[Array, tuple[int, int]]:
        """Return the homography from a photo of this shape to the result, and the result's shape.

        The nearest part of the façade keeps its detail, as far as that takes no more pixels than
        half as many again as the photo has.
        """
        box, to_wall = self.limits.box, self.view.to_wall
        places = np.stack(np.meshgrid(*np.linspace(box[:2], box[2:], 7).T), -1).reshape(-1, 2)
        pixels = mapped(np.linalg.inv(to_wall), places)
        inside = ((pixels >= 0) & (pixels <= shape[1::-1])).all(1)
        nearness = np.column_stack([pixels, np.ones(len(pixels))]) @ to_wall[2]
        density = abs(nearness**3 / np.linalg.det(to_wall))[inside if inside.any() else ...]
        zoom = math.sqrt(min(density.max(), _MOST_GROWTH * shape[0] * shape[1] / box.area))
        size = max(1, round(box.height * zoom)), max(1, round(box.width * zoom))
        return _onto(box, size) @ to_wall, size

    def marked(self, marks: dict[str, Array]) -> "FacadeRegion":
        """Put the left, right or base through pixels of the photo."""
        box, edges = self.limits.box, {"left": ("x0", 0), "right": ("x1", 0), "base": ("y1", 1)}
        for name, pixel in marks.items():
            if self.view.to_wall[2] @ (*pixel, 1) < _FARTHEST_MARK:
                raise InputError(f"the {name} mark does not lie on the façade's plane")
            edge, axis = edges[name]
            box = box._replace(**{edge: mapped(self.view.to_wall, pixel)[axis]})
        if min(box.width, box.height) <= 0:
            raise InputError("the marks leave no façade; check that left and right are not swapped")
        unseen = tuple(name for name in self.limits.unseen if name not in marks)
        return replace(self, limits=replace(self.limits, box=box, unseen=unseen))


def find_facades(
    image: Bytes,
    valid: Mask | None,
    planes: list[Plane],
    *,
    aim: Array | None = None,
    width: float | None = None,
    model: Path | None = None,
) -> list[FacadeRegion]:
    """Return the façade on each plane that has one, the most prominent first.

    That is the one nearest to the pixel `aim`, by default the middle of the photo. Its `width` in
    metres, if known, helps to tell it from its neighbours.
    """
    aim = np.divide(image.shape[1::-1], 2) if aim is None else aim
    found = [
        seen
        for plane in planes[:_MOST_PLANES]
        if (seen := _facade_on(image, valid, plane, aim, width, model))
    ]
    found.sort(key=lambda seen: -seen[1] * (1 if seen[2] else _WINDOWLESS))
    if not found:  # lines, but nothing that the network knows as a building
        corners = mapped(planes[0].view.to_wall, _samples(image.shape, planes[0].view.to_wall))
        box = _surroundings(planes[0], corners, _FALLBACK_MARGIN)
        return [FacadeRegion(planes[0].view, Limits(box, box.y0, ("left", "right", "base", "top")))]
    main, best, _ = found[0]
    least = _LEAST_PROMINENCE * best
    return [main] + [f for f, score, windows in found[1:] if windows and score > least]


def between_corners(corners: Array, shape: tuple[int, int], lens: Lens) -> FacadeRegion:
    """Return the façade whose four corners are these pixels, in any order."""
    hull = cv2.convexHull(corners.astype(np.float32), returnPoints=False).ravel()
    if len(hull) < 4 or cv2.contourArea(corners[hull].astype(np.float32)) < _LEAST_AREA:
        raise InputError("the four corners must enclose an area, with none inside the other three")
    # Clockwise as one looks at them, from the start of the edge that runs most to the right.
    ring = corners[hull]
    steps = np.roll(ring, -1, axis=0) - ring
    heading = steps[:, 0] / np.hypot(*steps.T)
    ring = np.roll(ring, -int((heading - np.roll(heading, 2)).argmax()), axis=0)
    points = np.column_stack([ring, np.ones(4)])
    top, right, bottom, left = np.cross(points, np.roll(points, -1, axis=0))
    view = view_of(np.cross(top, bottom), np.cross(left, right), ring.mean(0), shape, lens)
    box = Box(*mapped(view.to_wall, ring[::2]).ravel())
    return FacadeRegion(view, Limits(box, box.y0))


def warped(
    values: Array, homography: Array, shape: tuple[int, ...], *, blend: bool = True
) -> Array:
    """Resample by a homography between pixel edges. Codes do not `blend`, and are 0 outside."""
    centres = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    return cv2.warpPerspective(
        values,
        np.linalg.inv(centres) @ homography @ centres,
        shape[1::-1],
        flags=cv2.INTER_LINEAR if blend else cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE if blend else cv2.BORDER_CONSTANT,
    )


def covered(
    valid: Mask | None, photo: tuple[int, ...], homography: Array, shape: tuple[int, ...]
) -> Mask:
    """Return the pixels of a result that the photo has data for."""
    source = np.ones(photo[:2], bool) if valid is None else valid
    return warped(source.view(np.uint8), homography, shape, blend=False).view(bool)


def _facade_on(
    image: Bytes,
    valid: Mask | None,
    plane: Plane,
    aim: Array,
    width: float | None,
    model: Path | None,
) -> tuple[FacadeRegion, float, bool] | None:
    """Return a plane's façade, its prominence, and whether it has windows."""
    to_wall = plane.view.to_wall
    frame = _surroundings(plane, mapped(to_wall, _samples(image.shape, to_wall)), _SEARCH_MARGIN)
    if min(frame.width, frame.height) <= _LEAST_ASPECT * max(frame.width, frame.height):
        return None
    zoom = 2 * math.sqrt(_REDUCED_PIXELS / frame.area)
    size = round(frame.height * zoom), round(frame.width * zoom)
    homography = _onto(frame, size) @ to_wall
    inside = covered(valid, image.shape, homography, size)
    picture = warped(image, homography, size)
    scores = classify_reduced(picture, inside, _REDUCED_PIXELS, model)

    to_cells = _onto(frame, scores.shape)
    cells = np.indices(scores.shape[::-1]).T + 0.5
    to_photo = np.linalg.inv(to_cells @ to_wall)
    depth = (cells @ to_photo[2, :2] + to_photo[2, 2]).clip(_LEAST_DEPTH)
    off = np.linalg.norm(mapped(to_photo, cells) - aim, axis=-1) / math.hypot(*image.shape[:2])
    near_aim = np.exp(-0.5 * (off / _AIM_SPREAD) ** 2) + _LEAST_INTEREST
    interest = abs(np.linalg.det(to_photo)) / depth**3 * near_aim
    own, foreign = (_columns(to_cells @ to_wall, s.ends) for s in (plane.level, plane.foreign))
    first, last = np.percentile(own, _OUTERMOST)
    corners = []
    for outward, edge in ((-1, first), (1, last)):
        beyond = np.sort((foreign - edge) * outward)
        if len(beyond := beyond[beyond > 0]) >= _CORNER_POINTS:
            reach = min(beyond[2], _CORNER_REACH * scores.storey)
            corners.append(tuple(sorted((edge, edge + outward * reach))))
            interest[:, (cells[0, :, 0] - edge) * outward > 0] = 0
    corners = [np.clip(corner, 0, scores.shape[1]).tolist() for corner in corners]
    found = find_limits(
        scores, resized(inside.view(np.uint8), scores.shape) > 0, interest, corners, width
    )
    if found is None:
        return None
    limits, score = found
    windows = scores.bands[WINDOW][limits.box.cells].sum() > _LEAST_WINDOWS * scores.storey**2
    finer = _onto(frame, size) @ np.linalg.inv(to_cells)
    limits = sharpened(limits.moved(finer), picture)
    return FacadeRegion(plane.view, limits.moved(np.linalg.inv(_onto(frame, size)))), score, windows


def _samples(shape: tuple[int, ...], to_wall: Array) -> Array:
    """Return pixels all over the photo, but for those too far along the wall."""
    pixels = np.dstack(np.meshgrid(*np.linspace(0, shape[1::-1], 60).T)).reshape(-1, 2)
    return pixels[pixels @ to_wall[2, :2] + to_wall[2, 2] > _FARTHEST]


def _surroundings(plane: Plane, photo: Array, margin: float) -> Box:
    """Return the wall around a plane's level edges, as far as the photo shows it."""
    ends = mapped(plane.view.to_wall, plane.level.ends.reshape(-1, 2))
    low, high = np.percentile(ends, _EXTENT, axis=0)
    room = margin * (0.5 * (high - low) + 0.25 * (high - low).sum())
    return Box(*np.maximum(low - room, photo.min(0)), *np.minimum(high + room, photo.max(0)))


def _columns(homography: Array, ends: Array) -> Array:
    points = ends.reshape(-1, 2)
    in_front = points @ homography[2, :2] + homography[2, 2] > _LEAST_SCALE
    return mapped(homography, points[in_front])[:, 0]


def _onto(box: Box, shape: tuple[int, ...]) -> Array:
    across, down = shape[1] / box.width, shape[0] / box.height
    return np.array([[across, 0, -across * box.x0], [0, down, -down * box.y0], [0, 0, 1]])
