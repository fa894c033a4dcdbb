"""Vector layers in memory."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import shapely
from affine import Affine

from facade_gis.core.arrays import Array

#: The types of field, each with the values that it holds without loss. All else becomes text.
_KINDS: dict[type, set[type]] = {bool: {bool}, int: {int, bool}, float: {float, int, bool}}
_MISSING = ("nan", "<NA>", "NaT")  # as numpy and pandas print it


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

    def with_added_fields(self) -> "Layer":
        """Return the layer with the fields too that a script has added to its features."""
        kinds: dict[str, set[type]] = defaultdict(set)
        for _, values in self.features:
            for name in (name for name in values if name not in self.fields):
                if (value := values[name]) is not None and str(value) not in _MISSING:
                    kinds[name].add(type(value.item() if isinstance(value, np.generic) else value))
        if not kinds:
            return self
        added = {
            name: next((kind for kind, takes in _KINDS.items() if found <= takes), str)
            for name, found in kinds.items()
        }
        features = [
            Feature(shape, values | {n: _as(kind, values.get(n)) for n, kind in added.items()})
            for shape, values in self.features
        ]
        return Layer(self.geometry_type, {**self.fields, **added}, features)


def _as(kind: type, value: Any) -> Any:
    return None if value is None or str(value) in _MISSING else kind(value)


def transformed(shapes: Any, matrix: Affine | Array) -> Any:
    """Apply an affine map or a homography to one flat geometry, or to a list of them."""
    move = partial(mapped, np.reshape(matrix, (3, 3)))
    return shapely.orient_polygons(shapely.transform(shapes, move))


def mapped(homography: Array, points: Array) -> Array:
    """Apply a homography to (..., 2) points."""
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]
