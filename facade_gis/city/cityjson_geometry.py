"""One CityJSON geometry: its boundaries, and the arrays that run in step with them."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from facade_gis.city.model import (
    FARTHEST,
    MAX_FACES,
    WALL,
    Body,
    Broken,
    Change,
    Face,
    Point,
    Ring,
    Texture,
)

Json = dict[str, Any]
Address = tuple[int, ...]
_DEPTHS = {
    "MultiSurface": 1,
    "CompositeSurface": 1,
    "Solid": 2,
    "MultiSolid": 3,
    "CompositeSolid": 3,
}


class Pools:
    """The vertices and texture coordinates that a document's geometries share."""

    def __init__(self, document: Json, transform: Json | None) -> None:
        self.vertices, self._transform = document["vertices"], transform
        self.appearance = document.get("appearance", {})

    def point(self, index: int) -> Point:
        if index < 0:
            raise IndexError(index)
        x, y, z = self.vertices[index]
        if self._transform:
            (by_x, by_y, by_z), (x0, y0, z0) = (
                self._transform["scale"],
                self._transform["translate"],
            )
            x, y, z = x * by_x + x0, y * by_y + y0, z * by_z + z0
        if not abs(x) + abs(y) + abs(z) < FARTHEST:
            raise Broken("a coordinate is out of range")
        return x, y, z

    def add_point(self, point: Point) -> int:
        stored: list[float] = list(point)
        if self._transform:
            steps = zip(point, self._transform["translate"], self._transform["scale"], strict=True)
            stored = [round((value - start) / scale) for value, start, scale in steps]
        self.vertices.append(stored)
        return len(self.vertices) - 1

    def add_place(self, place: tuple[float, float]) -> int:
        self.appearance["vertices-texture"].append(list(place))
        return len(self.appearance["vertices-texture"]) - 1


def read_faces(geometry: Json, pools: Pools) -> list[Face]:
    semantics, faces = geometry.get("semantics") or {}, []
    for address, rings in _walk(geometry):
        face = Face([[pools.point(index) for index in ring] for ring in rings])
        if not rings or min(map(len, rings)) < 3:
            raise Broken("a ring has fewer than three points")
        face.surface = _at(semantics.get("values"), address)
        if face.surface is not None:
            face.kind = str(semantics["surfaces"][face.surface]["type"])
        for theme, texture in (geometry.get("texture") or {}).items():
            indices = _at(texture.get("values"), address)
            if indices and [len(ring) - 1 for ring in indices] == list(map(len, rings)):
                places, image = pools.appearance["vertices-texture"], indices[0][0]
                face.textures.append(
                    Texture(
                        str(pools.appearance["textures"][image].get("image", "")),
                        [[_place(*places[index]) for index in ring[1:]] for ring in indices],
                        (theme, indices),
                    )
                )
        faces.append(face)
    if len(faces) > MAX_FACES:
        raise Broken(f"it has more than {MAX_FACES} faces")
    return faces


def with_change(geometry: Json, body: Body, change: Change, pools: Pools) -> Json:
    """Return a copy of the geometry that `body` was read from, with openings."""
    originals = list(_walk(geometry))
    numbers = {
        point: index
        for face, (_, rings) in zip(body.faces, originals, strict=True)
        for points, indices in zip(face.rings, rings, strict=True)
        for point, index in zip(points, indices, strict=True)
    }

    def indexed(rings: list[Ring]) -> list[list[int]]:
        for point in (point for ring in rings for point in ring if point not in numbers):
            numbers[point] = pools.add_point(point)
        return [[numbers[point] for point in ring] for ring in rings]

    surfaces, owners = _surfaces(geometry, body, change)
    # What takes the place of each face: its pieces, and then the openings that it hosts.
    rows = [change.replaced.get(index, [face]).copy() for index, face in enumerate(body.faces)]
    semantics = [[owner] * len(row) for owner, row in zip(owners, rows, strict=True)]
    kept = [len(row) for row in rows]
    for filling in change.fillings:
        wall = owners[filling.host]
        assert wall is not None
        surfaces[wall]["children"] = [*surfaces[wall].get("children", []), len(surfaces)]
        rows[filling.host] += [Face([reveal]) for reveal in filling.reveals]
        rows[filling.host] += map(Face, filling.polygons)
        semantics[filling.host] += [wall] * len(filling.reveals)
        semantics[filling.host] += [len(surfaces)] * len(filling.polygons)
        surfaces.append({"type": filling.kind, "parent": wall, **filling.attributes})

    def nested(entries: Callable[[int, Address], list[Any]]) -> list[Any]:
        flat = {address: entries(index, address) for index, (address, _) in enumerate(originals)}
        return _nest(geometry["boundaries"], _DEPTHS[geometry["type"]], flat)

    def material(theme: Json) -> Json:
        def entries(index: int, address: Address) -> list[Any]:
            own = theme.get("value", _at(theme.get("values"), address))
            return [own] * kept[index] + [None] * (len(rows[index]) - kept[index])

        return {"values": nested(entries)}

    def texture(theme: str) -> Json:
        def entries(index: int, address: Address) -> list[Any]:
            own = _at(geometry["texture"][theme].get("values"), address)
            whole = body.faces[index]
            return [
                own if f is whole and own else _mapping(f, whole, theme, pools) for f in rows[index]
            ]

        return {"values": nested(entries)}

    made = geometry | {
        "boundaries": nested(lambda index, _: [indexed(face.rings) for face in rows[index]]),
        "semantics": {"surfaces": surfaces, "values": nested(lambda index, _: semantics[index])},
    }
    if geometry.get("material"):
        made["material"] = {name: material(theme) for name, theme in geometry["material"].items()}
    if geometry.get("texture"):
        made["texture"] = {theme: texture(theme) for theme in geometry["texture"]}
    return made


def _surfaces(geometry: Json, body: Body, change: Change) -> tuple[list[Json], list[int | None]]:
    """Return the semantic surfaces and each face's, with one of its own for each wall cut."""
    surfaces = [dict(s) for s in (geometry.get("semantics") or {}).get("surfaces", [])]
    owners = [face.surface for face in body.faces]
    for wall in change.walls:
        for owner in dict.fromkeys(owners[index] for index in wall):
            own = [index for index in wall if owners[index] == owner]
            if owner is not None and (
                owners.count(owner) == len(own) or {"children", "parent"} & set(surfaces[owner])
            ):
                continue
            surfaces.append({"type": WALL} if owner is None else dict(surfaces[owner]))
            for index in own:
                owners[index] = len(surfaces) - 1
    shared: dict[str, int] = {}
    for index, kind in change.kinds.items():
        if owners[index] is None:
            if kind not in shared:
                shared[kind] = len(surfaces)
                surfaces.append({"type": kind})
            owners[index] = shared[kind]
    return surfaces, owners


def _mapping(piece: Face, whole: Face, theme: str, pools: Pools) -> list[list[int | None]]:
    """Return a face's entry in the texture array, reusing the coordinates that it had."""
    for old, new in zip(whole.textures, piece.textures, strict=False):
        name, indices = old.source
        if name == theme:
            numbers = {
                place: index
                for places, ring in zip(old.rings, indices, strict=True)
                for place, index in zip(places, ring[1:], strict=True)
            }
            return [
                [indices[0][0], *(numbers[p] if p in numbers else pools.add_place(p) for p in ring)]
                for ring in new.rings
            ]
    return [[None] for _ in piece.rings]


def _place(u: float, v: float) -> tuple[float, float]:
    if not math.isfinite(u + v):
        raise Broken("a texture coordinate is not a number")
    return u, v


def _walk(geometry: Json) -> Iterator[tuple[Address, list[list[int]]]]:
    level: list[tuple[Address, Any]] = [((), geometry["boundaries"])]
    for _ in range(_DEPTHS[geometry["type"]]):
        level = [((*at, index), item) for at, items in level for index, item in enumerate(items)]
    return iter(level)


def _at(values: Any, address: Address) -> Any:
    """Look up a face's entry, where null may stand for a whole shell."""
    for index in address:
        values = values[index] if values and index < len(values) else None
    return values


def _nest(
    like: list[Any], depth: int, flat: dict[Address, list[Any]], at: Address = ()
) -> list[Any]:
    if depth == 1:
        return [entry for index in range(len(like)) for entry in flat[(*at, index)]]
    return [_nest(item, depth - 1, flat, (*at, index)) for index, item in enumerate(like)]
