"""Texture coordinates for points that a face did not have."""

from collections.abc import Mapping, Sequence

import numpy as np

from facade_gis.city.model import Edge, Face, Point, Ring, Texture

Place = tuple[float, float]
_SAME_PLACE = 1e-4  # of an image's side; a choice
_FLAT = 0.02  # a face's thinnest extent over its widest, below which it is rounding; a choice


def completed(rings: list[Ring], listed: Sequence[Sequence[Place]]) -> list[list[Place]] | None:
    """Return a place for each point of a face, or None if its outer ring has too few.

    Files may repeat a ring's first place at its end, and may leave out those of holes.
    """
    if not listed or len(listed[0]) < len(rings[0]):
        return None
    outer, found = list(listed[0][: len(rings[0])]), []
    for ring, places in zip(rings, [*listed, *[()] * len(rings)], strict=False):
        enough = len(places) >= len(ring)
        found.append(list(places[: len(ring)]) if enough else _interpolated(rings[0], outer, ring))
    return found


def pieces_of(
    face: Face, polygons: list[list[Ring]], on_edges: Mapping[Point, tuple[Edge, float]]
) -> list[Face]:
    """Return parts of a face, with each of its textures where it was.

    `on_edges` has the new points that lie on an edge, each with its share of the way along.
    """
    pieces = [Face(polygon, face.kind, face.surface) for polygon in polygons]
    old = [point for ring in face.rings for point in ring]
    for texture in face.textures:
        places = _places(face, texture)
        new = [p for polygon in polygons for ring in polygon for p in ring if p not in places]
        guesses = _interpolated(old, [places[point] for point in old], new) if new else []
        for point, (u, v) in zip(new, guesses, strict=True):
            edge, share = on_edges.get(point, ((), 0))
            if edge and all(end in places for end in edge):
                first, last = (places[end] for end in edge)
                u, v = (a + share * (b - a) for a, b in zip(first, last, strict=True))
            places[point] = round(u, 7), round(v, 7)
        for piece in pieces:
            rings = [[places[point] for point in ring] for ring in piece.rings]
            piece.textures.append(texture._replace(rings=rings))
    return pieces


def joined(faces: list[Face], ring: Ring) -> Face | None:
    """Return one face with this rim in place of several, unless their textures do not meet."""
    if len({tuple((t.image, t.theme, t.back) for t in face.textures) for face in faces}) > 1:
        return None
    whole = Face([ring])
    for number, texture in enumerate(faces[0].textures):
        places: dict[Point, Place] = {}
        for face in faces:
            for point, place in _places(face, face.textures[number]).items():
                if not np.allclose(places.setdefault(point, place), place, 0, _SAME_PLACE):
                    return None
        whole.textures.append(texture._replace(rings=[[places[point] for point in ring]]))
    return whole


def _places(face: Face, texture: Texture) -> dict[Point, Place]:
    pairs = zip(face.rings, texture.rings, strict=True)
    return {point: place for pair in pairs for point, place in zip(*pair, strict=True)}


def _interpolated(old: Ring, values: list[Place], new: Ring) -> list[Place]:
    """Carry values from a face's points to others on it, by the best affine map."""
    centre = np.mean(old, axis=0)
    size = np.ptp(old, axis=0)
    size[:2] = size[:2].max()
    size[size == 0] = 1
    mean = np.mean(values, axis=0)
    slopes = np.linalg.lstsq((old - centre) / size, values - mean, rcond=_FLAT)[0]
    return [(u, v) for u, v in ((new - centre) / size @ slopes + mean).tolist()]
