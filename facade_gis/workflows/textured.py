"""One wall of a city model, from its textures."""

from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely
from affine import Affine
from rasterio.features import rasterize

from facade_gis.city.textures import Patch, Unusable, unwarped
from facade_gis.geo.grid import Grid
from facade_gis.geo.rasters import Raster
from facade_gis.geo.wall import Wall
from facade_gis.methods.aerial import photographed, read_wall
from facade_gis.workflows import preview
from facade_gis.workflows.features import wall_report
from facade_gis.workflows.inputs import Scored
from facade_gis.workflows.parse import described
from facade_gis.workflows.place import on_wall
from facade_gis.workflows.result import Result


def from_texture(texture: dict[str, Any], *, parse: bool, model: str | None) -> Result:
    """Unwarp a wall as `textured_items` describes it, and parse it if it is legible."""
    facts, inputs = texture["wall"], (Path(texture["model"]),)
    left, right = map(tuple, facts["line"])
    wall = Wall(
        left, right, pyproj.CRS.from_wkt(facts["crs"]), facts["base_height_m"],
        facts["top_height_m"], facts["wall_id"], facts["building_id"],
    )  # fmt: skip
    patches = [
        Patch([list(map(tuple, ring)) for ring in rings], places, Path(image))
        for rings, places, image in texture["patches"]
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
    placed = on_wall(Raster(np.moveaxis(picture, -1, 0), Grid(valid.shape), valid), wall)
    report = wall_report(wall) | {"texture_pixel_m": round(pixel, 3)}
    result = Result(inputs, report, preview.of(placed), crs=placed.grid.crs)
    if parse:
        reading = read_wall(
            picture, valid, wall.length, pixel, None if model is None else Path(model)
        )
        if reading.layout:
            result = described(Scored(inputs, placed, reading.scores), reading.layout, wall.wall_id)
            result.report |= report | {"seen": round(reading.seen * valid.sum() / free.sum(), 2)}
        else:
            result.report |= {"status": "not legible", "reason": reading.reason}
    result.rasters["placed"] = placed
    return result
