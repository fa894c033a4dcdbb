"""Vector layers in memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import shapely
from affine import Affine

from facade_gis.core.arrays import Array


class Feature(NamedTuple):
    """A shapely geometry, and a dictionary of its fields."""

    geometry: shapely.Geometry
    properties: dict[str, Any]

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        geometry = None if self.geometry is None else self.geometry.__geo_interface__
        return {"type": "Feature", "geometry": geometry, "properties": dict(self.properties)}


@dataclass(frozen=True)
class Layer:
    """Features of one geometry type. `GeoDataFrame.from_features` reads it as it is.

    Attributes:
        geometry_type: As GDAL names it, such as "Polygon" or "Polygon Z".
        fields: The Python type of each field.
        features: Pairs of a shapely geometry and a dictionary of its fields.
    """

    geometry_type: str
    fields: Mapping[str, type]
    features: list[Feature]

    @property
    def __geo_interface__(self) -> dict[str, Any]:
        features = [feature.__geo_interface__ for feature in self.features]
        return {"type": "FeatureCollection", "features": features}


def transformed(shapes: Any, matrix: Affine | Array) -> Any:
    """Apply an affine map or a homography to one flat geometry, or to a list of them."""
    rows = np.reshape(matrix, (3, 3))

    def moved(points: Array) -> Array:
        projective = points @ rows[:, :2].T + rows[:, 2]
        return projective[:, :2] / projective[:, 2:]

    return shapely.orient_polygons(shapely.transform(shapes, moved))
