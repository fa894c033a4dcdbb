"""The main job, on a scene that needs no download."""

from pathlib import Path

import numpy as np

from facade_gis.arrays import Bytes
from facade_gis.drawing import Design, draw_facade, draw_tree, paste
from facade_gis.geo.grid import Grid
from facade_gis.geo.rasters import Raster
from facade_gis.workflows.parse import parse
from facade_gis.workflows.place import place
from facade_gis.workflows.result import PathLike, Progress, Result, folder_for, silent

DESIGN = Design(
    bays=("window", "french", "window", "window", "window", "french", "window"),
    floors=5,
    doors=(3,),
    shops=(4, 7),
    top="dormers",
    material="stone",
)
_CRS, _LEFT = "EPSG:32631", (500_000.0, 5_400_000.0)


def demo_picture() -> Bytes:
    image = draw_facade(DESIGN, seed=3, pixels_per_metre=36).image
    paste(image, draw_tree(np.random.default_rng(2), leaves=160), (-40, 290, 400, len(image)))
    return image


def demo(out: PathLike, *, progress: Progress = silent) -> Result:
    """Draw a façade behind a tree, place it on a map and parse it, all into `out/demo/`."""
    folder, image = folder_for(Path(out, "demo", "placed.tif"), out, "demo"), demo_picture()
    picture, placed = folder / "picture.tif", folder / "placed.tif"
    drawn = Raster(np.moveaxis(image, -1, 0), Grid(image.shape[:2]))
    Result((placed,), {}, image, {"picture": drawn}).save(folder)
    right = np.add(_LEFT, np.multiply((0.96, 0.28), DESIGN.width))
    place(picture, line=(*_LEFT, *right), crs=_CRS, wall_id="demo").save(folder)
    result = parse(placed, progress=progress)
    result.save(folder)
    return result
