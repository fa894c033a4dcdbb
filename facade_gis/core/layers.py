"""Vector layers in memory."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import shapely


class Feature(NamedTuple):
    geometry: shapely.Geometry
    properties: dict[str, Any]


@dataclass(frozen=True)
class Layer:
    """Features of one geometry type. `fields` gives each property's type."""

    geometry_type: str
    fields: Mapping[str, type]
    features: list[Feature]
