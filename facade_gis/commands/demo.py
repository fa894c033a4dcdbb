"""The main job, on a scene that needs no download."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from facade_gis.city.model import GROUND, ROOF, WALL
from facade_gis.commands.enrich import enrich
from facade_gis.commands.parse import parse
from facade_gis.commands.place import place
from facade_gis.core.arrays import Bytes
from facade_gis.core.grid import Grid
from facade_gis.core.progress import Progress, silent, within
from facade_gis.core.rasters import Raster
from facade_gis.drawing import Design, draw_facade, draw_tree, paste
from facade_gis.io.folders import folder_for
from facade_gis.io.paths import PathLike
from facade_gis.io.result import Result
from facade_gis.io.staging import staged

DESIGN = Design(
    bays=("window", "french", "window", "window", "window", "french", "window"),
    floors=5,
    doors=(3,),
    shops=(4, 7),
    top="dormers",
    material="stone",
)
_EPSG, _LEFT, _ALONG = 32631, (500_000.0, 5_400_000.0), (0.96, 0.28)
_DEPTH = 11  # metres


def demo_picture() -> Bytes:
    image = draw_facade(DESIGN, seed=3, pixels_per_metre=36).image
    paste(image, draw_tree(np.random.default_rng(2), leaves=160), (-40, 290, 400, len(image)))
    return image


def demo(out: PathLike, *, progress: Progress = silent) -> Result:
    """Draw a façade behind a tree, place and parse it, and build its LoD3 model, in `out/demo/`."""
    folder, image = folder_for(Path(out, "demo", "placed.tif"), out, "demo"), demo_picture()
    picture, placed = folder / "picture.tif", folder / "placed.tif"
    drawn = Raster(np.moveaxis(image, -1, 0), Grid(image.shape[:2]))
    Result((placed,), {}, image, {"picture": drawn}, command="demo").save(folder)
    right = np.add(_LEFT, np.multiply(_ALONG, DESIGN.width))
    names: dict[str, Any] = {"wall_id": "demo", "building_id": "house"}
    on_wall = place(picture, line=(*_LEFT, *right), crs=_EPSG, base_height=0, **names)
    replace(on_wall, command="demo").save(folder)
    result = replace(parse(placed, progress=within(progress, 0, 0.8)), command="demo")
    result.save(folder)
    with staged(folder, (), "demo") as staging:
        (staging / "lod2.city.json").write_text(json.dumps(_house()))
    enrich(
        folder / "lod2.city.json",
        folder / "lod3.city.json",
        openings=folder / "openings.gpkg",
        surfaces=True,
    )
    return result


def _house() -> dict[str, Any]:
    """The LoD2 model behind the picture, with a mansard roof."""
    eaves, ridge = DESIGN.eaves, DESIGN.eaves + 2.9
    gable = (0, 0), (0, eaves), (0.8, ridge), (_DEPTH - 0.8, ridge), (_DEPTH, eaves), (_DEPTH, 0)
    turn = np.array([(*_ALONG, 0), (-_ALONG[1], _ALONG[0], 0), (0, 0, 1)])
    points = [(along, *corner) for along in (0, DESIGN.width) for corner in gable] @ turn
    around = [[a, a + 6, (a + 1) % 6 + 6, (a + 1) % 6] for a in range(6)]
    faces = [[ring] for ring in (*around, list(range(6)), list(range(11, 5, -1)))]
    kinds = [{"type": kind} for kind in (WALL, ROOF, GROUND)]
    semantics = {"surfaces": kinds, "values": [[0, 1, 1, 1, 0, 2, 0, 0]]}
    solid = {"type": "Solid", "lod": "2", "boundaries": [faces], "semantics": semantics}
    return {
        "type": "CityJSON",
        "version": "2.0",
        "metadata": {"referenceSystem": f"https://www.opengis.net/def/crs/EPSG/0/{_EPSG}"},
        "transform": {"scale": [0.001] * 3, "translate": [*_LEFT, 0]},
        "CityObjects": {"house": {"type": "Building", "geometry": [solid]}},
        "vertices": np.rint(1000 * points).astype(int).tolist(),
    }
