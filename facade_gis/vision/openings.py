"""From what is seen of a façade to its real holes, each with a floor and a column."""

from dataclasses import dataclass

import numpy as np

from facade_gis.core.arrays import Array
from facade_gis.core.classes import CHIMNEY, ROOF, WALL, Label
from facade_gis.vision.boxes import Box, Detection, Outline, overlaps, stacked, storey_height
from facade_gis.vision.parsing import Layout

_SLAB = 0.1  # the share of a balcony's height that is its floor
_RAILING = 0.42  # storeys; no railing hides more of a window than this


@dataclass(frozen=True)
class Opening:
    """A hole in the wall, or a balcony. `floor` and `column` count from 0, ground and left."""

    label: Label
    box: Box
    confidence: float
    inferred: bool
    floor: int
    column: int
    behind_balcony: bool = False
    in_roof: bool = False
    name: str | None = None
    outline: Outline | None = None


@dataclass(frozen=True)
class Survey:
    """A façade's openings and balconies, and the gross area of its wall, in cells."""

    openings: tuple[Opening, ...]
    balconies: tuple[Opening, ...]
    wall_area: float

    @property
    def floors(self) -> int:
        """The floors up to the highest with an opening, dormers left out."""
        return max(
            (opening.floor + 1 for opening in self.openings if not opening.in_roof), default=0
        )

    def window_to_wall(self, *, inferred: bool) -> float | None:
        """Return the area of windows and shop fronts over the wall's, or None with no wall."""
        glazed = (o for o in self.openings if o.label != Label.DOOR and not o.in_roof)
        area = sum(opening.box.area for opening in glazed if inferred or not opening.inferred)
        return min(1.0, float(area) / self.wall_area) if self.wall_area else None


def survey(layout: Layout) -> Survey:
    balconies = [element for element in layout.elements if element.label == Label.BALCONY]
    seen = [e for e in layout.elements if e.label in (Label.WINDOW, Label.DOOR)] + list(
        layout.fronts
    )
    holes = _behind_railings(seen, stacked([balcony.box for balcony in balconies]), layout.storey)
    roof = np.isin(layout.regions, (ROOF, CHIMNEY))
    wall = layout.regions == WALL
    in_roof = [_is_dormer(box, roof, wall, layout.storey) for box in holes]
    for box, dormer in zip(holes, in_roof, strict=True):
        wall[box.cells] = not dormer

    boxes = stacked(holes)
    floors, columns = _grounded(_floors(boxes, wall, layout.storey), seen), _columns(boxes, in_roof)
    openings = [
        Opening(
            e.label,
            box,
            e.confidence,
            e.inferred,
            floor,
            column,
            box != e.box,
            dormer,
            e.name,
            e.outline,
        )
        for e, box, floor, column, dormer in zip(seen, holes, floors, columns, in_roof, strict=True)
    ]
    openings.sort(key=lambda opening: (opening.floor, opening.box.x0))
    return Survey(tuple(openings), _served(balconies, openings), float(wall.sum()))


def _behind_railings(seen: list[Detection], balconies: Array, storey: float) -> list[Box]:
    """Carry each window that ends on a railing down to the balcony's floor."""
    boxes = stacked([element.box for element in seen])
    across = overlaps(boxes, boxes)[..., 0] > 0
    holes = []
    for index, (element, shared) in enumerate(zip(seen, overlaps(boxes, balconies), strict=True)):
        box = element.box
        on = (
            (shared[:, 0] > box.width / 2)
            & (shared[:, 1] > -0.07 * storey)
            & (balconies[:, 1] > box.centre[1])
        )
        if element.label == Label.WINDOW and on.any():
            top, bottom = balconies[on][0, 1::2]
            below = boxes[across[index] & (boxes[:, 1] > box.centre[1]), 1]
            sill = min(
                bottom - _SLAB * (bottom - top),
                top + _RAILING * storey,
                below.min(initial=np.inf) - 1,
            )
            box = box._replace(y1=max(box.y1, float(sill)))
        holes.append(box)
    return holes


def _is_dormer(box: Box, roof: Array, wall: Array, storey: float) -> bool:
    """A dormer has roof to its sides, or at least far less wall than the storey below."""
    beside = Box(box.x0 - storey, box.y0, box.x1 + storey, box.y1)
    roofing = beside.mean(roof)
    least = 0.8 if roofing > 0.02 else 0.55  # with no roof in sight, it may be in a gable
    return beside.mean(wall) < max(roofing, least * beside.moved(0, storey).mean(wall))


def _grounded(floors: list[int], seen: list[Detection]) -> list[int]:
    """Doors and shops show best where the ground is. A cellar window joins their floor."""
    entrances = [0 if e.label in (Label.WINDOW, Label.VOID) else e.box.area for e in seen]
    ground = int(np.bincount(floors, entrances).argmax()) if floors else 0
    return [max(0, floor - ground) for floor in floors]


def _floors(boxes: Array, wall: Array, storey: float) -> list[int]:
    """Number the rows of openings, counting also the floors that have none."""
    if not len(boxes):
        return []
    pitch = storey_height([Box(*box) for box in boxes.tolist()]) if len(boxes) > 5 else storey
    pitch = float(np.clip(pitch, 0.8 * storey, 1.25 * storey))
    # Lintels line up better than sills. The fullest rows go first, so a stair window joins one.
    heads, widths = (
        boxes[:, 1] + np.minimum(boxes[:, 3] - boxes[:, 1], 0.5 * pitch) / 2,
        boxes[:, 2] - boxes[:, 0],
    )
    weight = (abs(heads[:, None] - heads) < 0.15 * pitch) @ (widths * (boxes[:, 3] - boxes[:, 1]))
    levels: list[float] = []
    for head in heads[np.argsort(-weight, kind="stable")].tolist():
        if all(abs(head - level) > 0.66 * pitch for level in levels):
            levels.append(head)
    upwards = np.sort(levels)[::-1]
    solid = np.flatnonzero(wall.sum(1) > 0.5 * wall.sum(1).max())
    foot = solid[-1] + 1 if len(solid) else upwards[0]
    # A ground floor is often half as tall again as the others.
    first = max(0, int((foot - upwards[0]) / pitch - 0.35))
    steps = np.maximum(1, np.floor(-np.diff(upwards) / pitch + 0.25))
    numbers = first + np.concatenate([[0], np.cumsum(steps)]).astype(int)
    return numbers[abs(heads[:, None] - upwards).argmin(1)].tolist()


def _columns(boxes: Array, in_roof: list[bool]) -> list[int]:
    """Number the vertical axes. The fullest go first, and a wide opening or a dormer joins one."""
    centres, widths = (boxes[:, 0] + boxes[:, 2]) / 2, boxes[:, 2] - boxes[:, 0]
    company = (abs(centres[:, None] - centres) < widths[:, None].clip(max=widths) / 3).sum(1)
    axes: list[int] = []
    for index in np.lexsort((widths, -company, np.array(in_roof))).tolist():
        if in_roof[index] and axes:
            break
        if (
            abs(centres[axes] - centres[index]) > np.maximum(widths[axes], widths[index]) / 2
        ).all():
            axes.append(index)
    return abs(centres[:, None] - np.sort(centres[axes])).argmin(1).tolist() if axes else []


def _served(balconies: list[Detection], openings: list[Opening]) -> tuple[Opening, ...]:
    """Give each balcony the floor and column of the opening nearest to its top."""
    if not openings:
        return tuple(Opening(b.label, b.box, b.confidence, b.inferred, 0, 0) for b in balconies)
    centres = np.array([opening.box.centre for opening in openings])
    nearest = (
        openings[np.hypot(*((centres - (b.box.centre[0], b.box.y0)) * (1, 3)).T).argmin()]
        for b in balconies
    )
    return tuple(
        Opening(b.label, b.box, b.confidence, b.inferred, opening.floor, opening.column)
        for b, opening in zip(balconies, nearest, strict=True)
    )
