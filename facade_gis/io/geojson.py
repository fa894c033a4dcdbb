"""Slips in a GeoJSON file that was edited as text, which GDAL would pass over in silence."""

import json
from pathlib import Path
from typing import Any

from facade_gis.core.errors import InputError

_SIMPLE = ("point", "linestring", "polygon")
_GEOMETRIES = (*_SIMPLE, *(f"multi{name}" for name in _SIMPLE), "geometrycollection")


def check_geojson(path: Path) -> None:
    """Refuse a file in which a feature would be lost, or whose CRS GDAL would download."""
    try:
        content = json.loads(path.read_text("utf-8-sig", "replace"), object_hook=_without_points)
    except (OSError, ValueError, RecursionError):
        return  # GDAL is more lenient, and else names the line
    if not isinstance(content, dict):
        return
    if _type(content.get("crs")) in ("link", "url"):
        raise InputError(f"{path}: its CRS is a link, which is not followed; name the CRS in it")
    features = content.get("features") if _type(content) == "featurecollection" else None
    for number, feature in enumerate(features if isinstance(features, list) else (), 1):
        if slip := _slip(feature):
            raise InputError(f"{path}, feature {number}: {slip}")


def _slip(feature: Any) -> str | None:
    if _type(feature) != "feature":
        return f"its type is {_type(feature)!r}, not 'Feature'"
    if "geometry" not in feature:
        return "it has no member 'geometry'"
    if (geometry := feature["geometry"]) is None:
        return None
    if _type(geometry) not in _GEOMETRIES:
        return f"{_type(geometry)!r} is no type of geometry"
    if not geometry.get("coordinates") and "geometries" not in geometry:
        return "its 'coordinates' are missing, or are not all numbers"
    return None


def _type(member: Any) -> str | None:
    return str(member.get("type")).lower() if isinstance(member, dict) else None


def _without_points(member: dict[str, Any]) -> dict[str, Any]:
    """Keep only whether coordinates are numbers, so that a large file takes little memory."""
    if "coordinates" in member:
        member["coordinates"] = _are_numbers(member["coordinates"])
    return member


def _are_numbers(value: Any) -> bool:
    return all(map(_are_numbers, value)) if type(value) is list else type(value) in (int, float)
