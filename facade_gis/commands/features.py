"""A survey as GIS layers and as a report."""

from collections import Counter
from typing import Any

import numpy as np
import shapely
from affine import Affine

from facade_gis.core.arrays import Array
from facade_gis.core.classes import Label
from facade_gis.core.grid import Grid
from facade_gis.core.layers import Feature, Layer
from facade_gis.core.wall import Wall
from facade_gis.vision.boxes import Box, Outline, outline_of
from facade_gis.vision.openings import Opening, Survey

_FIELDS = {
    "class": str,
    "wall_id": str,
    "floor": int,
    "column": int,
    "confidence": float,
    "inferred": bool,
    "behind_balcony": bool,
    "in_roof": bool,
}
PLACED_OPENING_FIELDS = _FIELDS | {
    "building_id": str,
    "width_m": float,
    "height_m": float,
    "area_m2": float,
    "sill_height_m": float,
}
WALL_FIELDS = {
    "wall_id": str,
    "building_id": str,
    "base_height_m": float,
    "top_height_m": float,
    "length_m": float,
    "wall_area_m2": float,
    "floors": int,
    "windows": int,
    "doors": int,
    "shops": int,
    "balconies": int,
    "inferred": int,
    "window_to_wall_ratio": float,
    "window_to_wall_ratio_seen": float,
    "layout": int,
}
LAYOUT = 2  # the version of our layers


def wall_id(grid: Grid, name: str) -> str:
    return grid.wall.wall_id if grid.wall else name


def cells_to_pixels(shape: tuple[int, int], grid: Grid) -> Affine:
    return Affine.scale(grid.upright_shape[1] / shape[1], grid.upright_shape[0] / shape[0])


def corners(box: Box, transform: Affine, outline: Outline | None = None) -> Array:
    return np.column_stack(transform @ tuple(outline_of(box, outline).T))


def polygon(box: Box, to_map: Affine, outline: Outline | None = None) -> shapely.Polygon:
    return shapely.orient_polygons(shapely.Polygon(corners(box, to_map, outline)))


def describe(
    survey: Survey, shape: tuple[int, int], grid: Grid, name: str
) -> tuple[dict[str, Layer], dict[str, Any]]:
    """Return the layers and the report of a survey made on cells of this shape."""
    to_pixels, wall = cells_to_pixels(shape, grid), grid.wall
    to_map, to_wall = grid.to_map @ to_pixels, grid.to_wall @ to_pixels if grid.to_wall else None
    names: dict[str, Any] = {"wall_id": wall_id(grid, name)} | (wall_report(wall) if wall else {})
    fields = PLACED_OPENING_FIELDS if wall else _FIELDS

    def layer(openings: tuple[Opening, ...], layer_fields: dict[str, type]) -> Layer:
        features = []
        for opening in openings:
            values = names | _properties(opening) | (_sizes(opening, to_wall) if to_wall else {})
            features.append(
                Feature(
                    polygon(opening.box, to_map, opening.outline),
                    {field: values[field] for field in layer_fields},
                )
            )
        return Layer("Polygon", layer_fields, features)

    balcony_fields = {
        field: kind for field, kind in fields.items() if field not in ("behind_balcony", "in_roof")
    }
    layers = {
        "openings": layer(survey.openings, fields),
        "balconies": layer(survey.balconies, balcony_fields),
    }
    report = names | _summary(survey)
    if wall and to_wall:
        report["wall_area_m2"] = round(survey.wall_area * abs(to_wall.determinant), 2) or None
        upright = [
            Feature(
                shapely.Polygon(wall.upright(corners(opening.box, to_wall, opening.outline))),
                flat.properties,
            )
            for opening, flat in zip(survey.openings, layers["openings"].features, strict=True)
        ]
        row = Feature(
            shapely.LineString([wall.left, wall.right]),
            {field: report.get(field) for field in WALL_FIELDS} | {"layout": LAYOUT},
        )
        layers |= {
            "openings_3d": Layer("Polygon Z", fields, upright),
            "walls": Layer("LineString", WALL_FIELDS, [row]),
        }
    return layers, report


def wall_report(wall: Wall) -> dict[str, Any]:
    return {
        "wall_id": wall.wall_id,
        "building_id": wall.building_id,
        "base_height_m": wall.base_height,
        "top_height_m": wall.top_height,
        "length_m": round(wall.length, 3),
    }


def _properties(opening: Opening) -> dict[str, Any]:
    return vars(opening) | {
        "class": opening.name or opening.label.name.lower(),
        "confidence": round(opening.confidence, 3),
    }


def _sizes(opening: Opening, to_wall: Affine) -> dict[str, Any]:
    (left, sill), _, (right, head), _ = corners(opening.box, to_wall).tolist()
    width, height = right - left, head - sill
    sizes = {
        "width_m": width,
        "height_m": height,
        "area_m2": polygon(opening.box, to_wall, opening.outline).area,
        "sill_height_m": sill,
    }
    return {field: round(value, 3) for field, value in sizes.items()}


def _summary(survey: Survey) -> dict[str, Any]:
    counts = Counter(opening.label for opening in survey.openings)
    ratio, seen = (survey.window_to_wall(inferred=inferred) for inferred in (True, False))
    return {
        "floors": survey.floors,
        "windows": counts[Label.WINDOW],
        "doors": counts[Label.DOOR],
        "shops": counts[Label.SHOP],
        "balconies": len(survey.balconies),
        "inferred": sum(opening.inferred for opening in survey.openings),
        "window_to_wall_ratio": ratio and round(ratio, 4),
        "window_to_wall_ratio_seen": seen and round(seen, 4),
    }
