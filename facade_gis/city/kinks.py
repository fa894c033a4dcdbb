"""Walls that meet at a slight angle, and are cut as one where an opening spans their edge."""

import math
from dataclasses import replace
from itertools import combinations

import shapely

from facade_gis.city.model import Point
from facade_gis.city.sides import Side, mended

# Both choices.
_SLIGHT = math.cos(math.radians(20))  # beyond this, two walls have a corner and not a kink
_SPILL = 0.05  # the share of an opening that may be clipped rather than span a kink


def joined_walls(sides: list[Side], shapes: list[tuple[Side, shapely.Polygon]]) -> dict[str, Side]:
    """Return for each wall's id the wall to cut: itself, or it together with its neighbours."""
    groups = {side.id: [side] for side in sides}
    for side, shape in shapes:
        if side.outline.contains(shape):
            continue
        for other in sides:
            group = groups[side.id] + groups[other.id]
            if groups[other.id] is not groups[side.id] and _spans(shape, side, other, group):
                groups.update((member.id, group) for member in group)
    walls = {group[0].id: _as_one(group) for name, group in groups.items() if name == group[0].id}
    return {name: walls[group[0].id] for name, group in groups.items()}


def _spans(shape: shapely.Polygon, side: Side, other: Side, group: list[Side]) -> bool:
    turns = (
        a.outward[0] * b.outward[0] + a.outward[1] * b.outward[1] for a, b in combinations(group, 2)
    )
    if min(turns) < _SLIGHT or not other.valid or len(_points(side) & _points(other)) < 2:
        return False
    beside = mended(other.carried(other.outline, side))
    return (
        beside.intersection(shape).area > _SPILL * shape.area
        and beside.intersection(side.outline).area < _SPILL * shape.area
    )


def _points(side: Side) -> set[Point]:
    return {point for index in side.faces for point in side.body.faces[index].rings[0]}


def _as_one(group: list[Side]) -> Side:
    if len(group) == 1:
        return group[0]
    whole = replace(group[0], faces=sorted(index for side in group for index in side.faces))
    whole.existing = [side.carried(box, whole) for side in group for box in side.existing]
    return whole
