"""Holes, notches and reveals, written once for all formats.

Each face is cut on its own and in its own plane, so a warped or triangulated wall keeps its shape.
A new point on an edge goes into every face that has that edge, so a closed shell stays closed.
"""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
import shapely

from facade_gis.city.fitting import Hole
from facade_gis.city.model import (
    Body,
    Broken,
    Change,
    Edge,
    Face,
    Filling,
    Point,
    Ring,
    edges_of,
    open_edges,
)
from facade_gis.city.sides import Side
from facade_gis.city.texturing import joined, pieces_of

# All choices.
_ON_EDGE, _ON_RIM = 1e-7, 1e-4  # metres
_SAME_POINT = 1e-6  # share of an edge
_FLAT = 0.002  # metres by which the parts of one opening may differ and still be one polygon


def cut(body: Body, walls: list[tuple[Side, list[Hole]]], recess: float = 0) -> Change:
    """Cut fitted holes into their walls, and set their fillings this many metres back."""
    change, splits = Change(), _EdgeSplits()
    pieces: dict[int, list[list[Ring]]] = {}
    openings = []
    for side, holes in walls:
        parts: list[list[tuple[float, int, list[Ring]]]] = [[] for _ in holes]
        shapes = [hole.shape for hole in holes]
        for index, flat in side.shapes.items():
            touched = shapely.intersects(flat, shapes).nonzero()[0].tolist()
            if not touched:
                continue
            unproject = _Unprojection(side, body.faces[index], splits)
            for number in touched:
                for part in _polygons(flat.intersection(shapes[number])):
                    parts[number].append((part.area, index, unproject.polygon(part)))
            rest = flat.difference(shapely.multipolygons([shapes[n] for n in touched]))
            pieces[index] = [unproject.polygon(part) for part in _polygons(rest)]
            for first in pieces[index][:1]:  # it takes the slivers, which have no place
                first += [ring for ring in body.faces[index].rings if len(ring) < 3]
        change.walls.append(side.faces)
        openings += [(side, *pair) for pair in zip(holes, parts, strict=True)]

    def with_splits(index: int, polygons: list[list[Ring]]) -> list[Face]:
        rings = [[splits.inserted(ring) for ring in polygon] for polygon in polygons]
        face = body.faces[index]
        return [face] if rings == [face.rings] else pieces_of(face, rings, splits.of_point)

    for side, hole, found in openings:
        faces = [
            Face(f.rings, textures=[t for t in f.textures if t.image not in body.tiled_images])
            for _, index, polygon in found
            for f in with_splits(index, [polygon])
        ]
        change.fillings.append(_filling(side, hole, max(found)[1], faces, recess))
    for index, face in enumerate(body.faces):
        if (made := with_splits(index, pieces.get(index, [face.rings]))) != [face]:
            change.replaced[index] = made
    _check_closed(body, change)
    return change


class _EdgeSplits:
    """The new points on the body's edges, each with its share of the way along."""

    def __init__(self) -> None:
        self.on_edge: dict[Edge, dict[float, Point]] = defaultdict(dict)
        self.of_point: dict[Point, tuple[Edge, float]] = {}

    def point(self, side: Side, start: Point, end: Point, share: float) -> Point:
        edge, share = ((start, end), share) if start < end else ((end, start), 1 - share)
        for known, point in self.on_edge[edge].items():
            if abs(known - share) < _SAME_POINT:
                return point
        first, last = map(side.project, edge)
        along, up, out = (a + share * (b - a) for a, b in zip(first, last, strict=True))
        point = self.on_edge[edge][share] = side.lift(along, up, out)
        self.of_point[point] = edge, share
        return point

    def inserted(self, ring: Ring) -> Ring:
        if not self.on_edge:
            return ring
        longer = []
        for start, end in edges_of(ring):
            longer += [start, *self._between(start, end)]
        return longer

    def _between(self, start: Point, end: Point) -> Ring:
        """Return the new points on an edge, or on a part of one."""
        known = self.of_point.get(start) or self.of_point.get(end)
        edge = known[0] if known else (min(start, end), max(start, end))
        if edge not in self.on_edge:
            return []
        points = [edge[0], *(point for _, point in sorted(self.on_edge[edge].items())), edge[1]]
        if start not in points or end not in points:
            return []
        first, last = points.index(start), points.index(end)
        return points[first + 1 : last] if first < last else points[last + 1 : first][::-1]


class _Unprojection:
    """From wall coordinates back onto one face."""

    def __init__(self, side: Side, face: Face, splits: _EdgeSplits) -> None:
        self.side, self.splits = side, splits
        flat = {point: side.project(point) for ring in face.rings for point in ring}
        self.known = {place[:2]: point for point, place in flat.items()}
        self.edges = [
            (start, end, flat[start], flat[end])
            for ring in face.rings
            for start, end in edges_of(ring)
            if flat[start][:2] != flat[end][:2]
        ]
        self.plane = _fit_plane(list(flat.values()))

    def polygon(self, shape: shapely.Polygon) -> list[Ring]:
        shape = shapely.orient_polygons(shape, exterior_cw=self.side.inside_out)
        return [
            [self._point(*place) for place in shapely.get_coordinates(ring)[:-1].tolist()]
            for ring in shapely.get_rings(shape)
        ]

    def _point(self, along: float, up: float) -> Point:
        if (along, up) not in self.known:
            self.known[along, up] = self._new_point(along, up)
        return self.known[along, up]

    def _new_point(self, along: float, up: float) -> Point:
        for start, end, (x0, y0, _), (x1, y1, _) in self.edges:
            x, y = x1 - x0, y1 - y0
            if abs(x * (up - y0) - y * (along - x0)) < _ON_EDGE * math.hypot(x, y):
                share = (x * (along - x0) + y * (up - y0)) / (x * x + y * y)
                if 0 < share < 1:
                    return self.splits.point(self.side, start, end, share)
        by_along, by_up, offset = self.plane
        return self.side.lift(along, up, by_along * along + by_up * up + offset)


def _fit_plane(places: list[Point]) -> list[float]:
    """Fit a plane that gives the distance outward from the other two coordinates."""
    known = np.array(places)
    out = known[:, 2].copy()
    known[:, 2] = 1
    return np.linalg.lstsq(known, out)[0].tolist()


def _polygons(shape: shapely.Geometry) -> list[shapely.Polygon]:
    parts = [shape] if shape.geom_type == "Polygon" else shapely.get_parts(shape)
    return [part for part in parts if part.area > 0]


def _filling(side: Side, hole: Hole, host: int, faces: list[Face], recess: float) -> Filling:
    rim = list(open_edges(face.rings for face in faces))
    if len(faces) > 1:
        # Faces that do not share their points leave a seam, which is no part of the rim.
        middles = [np.add(side.project(a), side.project(b))[:2] / 2 for a, b in rim]
        outer = shapely.distance(hole.shape.exterior, shapely.points(middles)) < _ON_RIM
        ring = _one_ring(side, rim)
        faces = [whole] if ring and (whole := joined(faces, ring)) else faces
        rim = [edge for edge, kept in zip(rim, outer, strict=True) if kept]
    if not recess:
        return Filling(hole.kind, hole.attributes, host, faces, [])

    def back(point: Point) -> Point:
        along, up, out = side.project(point)
        return side.lift(along, up, out - recess)

    pushed = [replace(face, rings=[list(map(back, ring)) for ring in face.rings]) for face in faces]
    reveals = [[start, end, back(end), back(start)] for start, end in rim]
    return Filling(hole.kind, hole.attributes, host, pushed, reveals)


def _one_ring(side: Side, rim: list[Edge]) -> Ring | None:
    """Return a rim as a ring, if it is a single flat one."""
    following, ring = dict(rim), [rim[0][0]]
    while len(ring) <= len(rim) and following.get(ring[-1], ring[0]) != ring[0]:
        ring.append(following[ring[-1]])
    places = [side.project(point) for point in ring]
    by_along, by_up, offset = _fit_plane(places)
    flat = all(abs(by_along * x + by_up * y + offset - out) < _FLAT for x, y, out in places)
    return ring if flat and len(ring) == len(rim) == len(following) else None


def _check_closed(body: Body, change: Change) -> None:
    if open_edges(face.rings for face in body.faces):
        return
    after = [
        piece.rings
        for index, face in enumerate(body.faces)
        for piece in change.replaced.get(index, [face])
    ]
    for filling in change.fillings:
        after += [
            *(face.rings for face in filling.faces),
            *([reveal] for reveal in filling.reveals),
        ]
    if open_edges(after):
        raise Broken("its faces overlap, so that cutting them would open its shell")
