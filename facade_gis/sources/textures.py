"""One wall of a city model, from its textures."""

from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely
from affine import Affine
from rasterio.features import rasterize

from facade_gis.city.textures import Patch, unwarped
from facade_gis.commands.features import wall_report
from facade_gis.commands.parse import parsed_texture
from facade_gis.commands.place import on_wall
from facade_gis.core.errors import Unusable
from facade_gis.core.grid import Grid
from facade_gis.core.rasters import Raster
from facade_gis.core.wall import Wall
from facade_gis.io.result import Result
from facade_gis.vision import preview
from facade_gis.vision.aerial import photographed


def from_texture(texture: dict[str, Any], *, parse: bool, model: str | None) -> Result:
    """Unwarp a wall as `textured_items` describes it, and parse it if it is legible.

    Of several themes, such as a photo and a solar map, the one that shows the most is taken.
    """
    themes, tried, problems = texture["themes"], [], []
    for theme in themes:
        try:
            tried.append((_from_theme(texture, theme, parse or len(themes) > 1, model), theme))
        except Unusable as problem:
            problems.append(problem)
    if not tried:
        raise problems[0]
    best, theme = max(tried, key=lambda pair: _merit(pair[0]))
    return best if parse or len(themes) == 1 else _from_theme(texture, theme, False, model)


def _merit(result: Result) -> tuple[float, float]:
    features = result.layers["openings"].features if result.layers else []
    return sum(values["confidence"] for _, values in features), result.report.get("seen", 0)


def _from_theme(
    texture: dict[str, Any], theme: list[Any], parse: bool, model: str | None
) -> Result:
    facts, inputs = texture["wall"], (Path(texture["model"]),)
    left, right = map(tuple, facts["line"])
    wall = Wall(
        left, right, pyproj.CRS.from_wkt(facts["crs"]), facts["base_height_m"],
        facts["top_height_m"], facts["wall_id"], facts["building_id"],
    )  # fmt: skip
    patches = [
        Patch([list(map(tuple, ring)) for ring in rings], places, Path(image))
        for rings, places, image in theme
    ]
    picture, valid, pixel = unwarped(patches, wall.length, wall.height)
    across, down = wall.length / valid.shape[1], wall.height / len(valid)
    to_wall = Affine(across, 0, 0, 0, -down, wall.height)
    free = (
        rasterize(
            [shapely.from_wkt(texture["free"])], valid.shape, transform=to_wall, dtype="uint8"
        )
        > 0
    )
    valid &= free & photographed(picture, down)
    if valid.sum() < max(1, 0.1 * free.sum()):
        raise Unusable("blank texture", "its texture is a flat fill")
    placed = on_wall(
        Raster(np.moveaxis(picture, -1, 0), Grid(valid.shape), valid, texel=pixel), wall
    )
    report = wall_report(wall) | {"texture_pixel_m": round(pixel, 3)}
    result = Result(inputs, report, preview.of(placed), crs=placed.grid.crs)
    if parse:
        try:
            network = None if model is None else Path(model)
            result = parsed_texture(inputs[0], placed, wall.wall_id, network, free.mean())
            result.report |= report
        except Unusable as skipped:
            result.report |= skipped.report
    result.rasters["placed"] = placed
    return result
