"""Footprints from a city model, for users who have no layer of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyproj
import shapely

from facade_gis.city.files import SUFFIXES, is_model, open_model
from facade_gis.city.frames import Frames
from facade_gis.city.model import GROUND, Body, Broken
from facade_gis.city.sides import offset
from facade_gis.geo.footprints import FootprintLayer, Footprints, Plan
from facade_gis.geo.tables import Bounds
from facade_gis.geo.wall import Point

_GAP = 0.02  # metres between faces that are meant to meet


def footprints_in(path: Path, crs: pyproj.CRS | None, near: Sequence[Point]) -> Footprints:
    """Read the footprints near some points, from a layer or from a city model."""
    modelled = path.suffix.lower() in SUFFIXES and is_model(path)
    return Footprints(_ModelPlans(path) if modelled else FootprintLayer(path), crs, near)


class _ModelPlans:
    def __init__(self, path: Path) -> None:
        self.path, self._model = path, open_model(path)
        self._frames = Frames(self._model.crs_name)
        self.crs: pyproj.CRS | None = self._frames.crs

    def plans(self, within: Bounds) -> Iterator[Plan]:
        area = shapely.box(*within)
        for building in self._model.buildings():
            for body in building.bodies:
                with suppress(Broken, shapely.errors.GEOSException):
                    if (
                        body.faces
                        and not body.stands_for_parts
                        and (plan := self._plan(body, area))
                    ):
                        yield plan

    def _plan(self, body: Body, area: shapely.Polygon) -> Plan | None:
        """Roofs overhang, so they count only where a body has no ground surface."""
        faces = [face for face in body.faces if face.kind == GROUND] or body.faces
        frame = self._frames.near(faces[0].rings[0][0])[0]
        polygons = [[np.array(list(map(frame.on_map, r))) for r in face.rings] for face in faces]
        points = np.concatenate([rings[0] for rings in polygons])
        if not area.intersects(shapely.MultiPoint(points).envelope):
            return None
        gap = _GAP / frame.metres[1]
        flat = (
            shapely.Polygon(rings[0][:, :2], [r[:, :2] for r in rings[1:]]) for rings in polygons
        )
        grown = [offset(shape, gap) for shape in flat if shape.area > gap**2]
        outline = offset(shapely.union_all(grown), -gap)
        return Plan(body.building_id, outline, float(points[:, 2].min())) if outline else None
