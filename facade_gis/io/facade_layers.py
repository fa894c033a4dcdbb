"""A façade as GIS layers and as a report, and its elements from a layer again."""

from collections.abc import Mapping
from typing import Any

import shapely
from affine import Affine

from facade_gis.core.doubts import doubt_report
from facade_gis.core.facade import Element, Facade, Numbered
from facade_gis.core.layers import Feature, Layer, transformed
from facade_gis.core.wall import Wall
from facade_gis.io.rows import Row

LAYOUT = 2  # the version of our layers
#: The counts that are summed over walls.
TOTALS = ("windows", "doors", "shops", "inferred")
_FLAGS = ("inferred", "behind_balcony", "in_roof")
SIZES = ("width_m", "height_m", "area_m2", "sill_height_m")
_COMMON = {
    "class": str,
    "wall_id": str,
    "floor": int,
    "column": int,
    "confidence": float,
    **dict.fromkeys(_FLAGS, bool),
}
PLAIN_FIELDS = _COMMON | {"opening_id": str}
PLACED_FIELDS = _COMMON | {"building_id": str, **dict.fromkeys(SIZES, float), "opening_id": str}
WALL_FIELDS = {
    "wall_id": str,
    "building_id": str,
    **dict.fromkeys(("base_height_m", "top_height_m", "length_m", "wall_area_m2"), float),
    **dict.fromkeys(("floors", "windows", "doors", "shops", "balconies", "inferred"), int),
    "window_to_wall_ratio": float,
    "window_to_wall_ratio_seen": float,
    "layout": int,
    "status": str,
    "needs_look": bool,
    "reason": str,
    "picture": str,
    "object_id": str,
    "seen": float,
    "storey_height_m": float,
    "foot_height_m": float,
}
#: The names that are not the user's. A shapefile cuts them to ten letters.
OUR_FIELDS = {"fid", *PLACED_FIELDS, *(name[:10] for name in PLACED_FIELDS)}
OwnFields = Mapping[str, Mapping[str, type]]


def balcony_fields(fields: Mapping[str, type]) -> dict[str, type]:
    return {
        name: kind for name, kind in fields.items() if name not in ("behind_balcony", "in_roof")
    }


def facade_report(facade: Facade) -> dict[str, Any]:
    report: dict[str, Any] = {"wall_id": facade.wall_id}
    if facade.wall:
        report |= wall_report(facade.wall) | {
            "wall_area_m2": facade.area and round(facade.area, 2),
            "storey_height_m": round(facade.storey, 3),
            "foot_height_m": facade.ground and round(facade.ground, 3) + 0.0,
        }
    seen = {} if facade.seen is None else {"seen": facade.seen}
    return report | facade.totals() | seen | doubt_report(facade.doubts)


def wall_report(wall: Wall) -> dict[str, Any]:
    return {
        "wall_id": wall.wall_id,
        "building_id": wall.building_id,
        "base_height_m": wall.base_height,
        "top_height_m": wall.top_height,
        "length_m": round(wall.length, 3),
    }


def facade_layers(
    facade: Facade, to_map: Affine, own_fields: OwnFields | None = None
) -> dict[str, Layer]:
    """Return `openings` and `balconies`, and for a placed wall `openings_3d` and `walls`.

    `to_map` leads from the façade's plane. `own_fields` are the user's, by layer.
    """
    wall, own = facade.wall, own_fields or {}
    ours = PLACED_FIELDS if wall else PLAIN_FIELDS

    def layer(numbered: list[Numbered], fields: Mapping[str, type]) -> Layer:
        shapes = transformed([element.outline for element, *_ in numbered], to_map)
        rows = ({field: row.get(field) for field in fields} for row in map(values, numbered))
        return Layer("Polygon", fields, list(map(Feature, shapes, rows)))

    def values(numbered: Numbered) -> dict[str, Any]:
        element, floor, column = numbered
        left, sill, right, head = element.outline.bounds
        sizes = right - left, head - sill, element.outline.area, sill
        return {
            **element.fields,
            "class": element.name,
            "wall_id": facade.wall_id,
            "floor": floor,
            "column": column,
            "confidence": element.confidence and round(element.confidence, 3),
            **{flag: getattr(element, flag) for flag in _FLAGS},
            "building_id": wall and wall.building_id,
            **{name: round(size, 3) for name, size in zip(SIZES, sizes, strict=True)},
            "opening_id": element.id,
        }

    openings = layer(facade.numbered_openings, {**ours, **own.get("openings", {})})
    fields = {**balcony_fields(ours), **own.get("balconies", {})}
    layers = {"openings": openings, "balconies": layer(facade.numbered_balconies, fields)}
    if wall is None:
        return layers
    upright = [
        Feature(shapely.Polygon(wall.upright(shapely.get_coordinates(e.outline.exterior))), row)
        for (e, *_), (_, row) in zip(facade.numbered_openings, openings.features, strict=True)
    ]
    row: dict[str, Any] = facade_report(facade) | {"layout": LAYOUT, "status": "done"}
    row["reason"] = " ".join(row["doubts"]) or None
    line = Feature(
        shapely.LineString([wall.left, wall.right]), {f: row.get(f) for f in WALL_FIELDS}
    )
    return layers | {
        "openings_3d": Layer("Polygon Z", openings.fields, upright),
        "walls": Layer("LineString", WALL_FIELDS, [line]),
    }


def element_from(row: Row, outline: shapely.Polygon) -> Element:
    """Read a row of the layer `openings`, whose polygon is `outline` in its wall's plane."""
    return Element(
        row.text("class") or "window",
        outline,
        row.figure("confidence"),
        **{flag: row.flag(flag) for flag in _FLAGS},
        id=row.text("opening_id"),
        fields=row.others(OUR_FIELDS),
    )


def stored_heights(row: Row) -> tuple[float | None, float | None]:
    """Return the base and top heights in a row of the layer `walls`."""
    base, top = row.metres("base_height_m"), row.metres("top_height_m")
    if not row.text("layout", "object_id"):  # layout 1 wrote 0 for a base that was not given
        base = base or None
    if base is not None and top is not None and top <= base:  # the user gave a base, and no top
        top += base
    return base, top
