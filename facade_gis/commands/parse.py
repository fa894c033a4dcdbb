"""The main job: a façade picture in, labels and openings out."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import shapely

from facade_gis.commands.classify import label_rasters
from facade_gis.commands.features import describe
from facade_gis.core.arrays import Array
from facade_gis.core.classes import COLOURS, INFERRED, Label, label_named
from facade_gis.core.errors import InputError, Unusable
from facade_gis.core.layers import Feature
from facade_gis.core.progress import Progress, silent
from facade_gis.core.rasters import Raster, coded
from facade_gis.io.folders import folder_for
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_reading import read_raster
from facade_gis.io.result import Result, delivered
from facade_gis.sources.inputs import Scored, about, model_path, read_other_scores, score
from facade_gis.sources.photos import Photo, Rectified, taken_at
from facade_gis.vision import preview
from facade_gis.vision.aerial import read_wall
from facade_gis.vision.analysis import analyse
from facade_gis.vision.openings import survey
from facade_gis.vision.parsing import Layout
from facade_gis.vision.rectify.camera import mapped
from facade_gis.vision.rectify.facades import warped


def parse(
    image: PathLike,
    out: PathLike | None = None,
    *,
    scores: PathLike | None = None,
    labels: PathLike | None = None,
    symmetry: bool = True,
    lattices: bool = True,
    rectify: bool = True,
    wall_id: str | None = None,
    model: PathLike | None = None,
    vector_format: str = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Find the windows, doors, shop fronts and balconies in a façade picture.

    The result has the rasters `labels` and `occlusion` and the layers `openings` and `balconies`,
    all lying on the input. A picture from `place` also gives metres, `openings_3d` and `walls`.
    With `out`, it is saved in `out/<stem>/`.

    An oblique photo is rectified first, unless it is georeferenced or `rectify` is off. The totals
    are then those of its main façade, and `parts` has the head-on result of each façade.

    `scores` or `labels` is a raster from another model, to use instead of the network.
    `symmetry` and `lattices` let those two fill in what trees hide; either way, an opening that is
    mostly hidden needs support from visible ones, and is marked `inferred`.
    """
    progress(0, "Reading the picture")
    raster, network = read_raster(source := Path(image)), model_path(model)
    name = wall_id or folder_for(source, out).name

    def parsed(scored: Scored, name: str) -> Result:
        progress(0.6, "Fitting floors and openings")
        layout = analyse(scored.scores, scored.grey, symmetry=symmetry, lattices=lattices)
        return described(scored, layout, name)

    progress(0.15, "Finding walls, windows and trees")
    if scores is not None or labels is not None:
        result = parsed(read_other_scores(source, raster, scores, labels), name)
    elif raster.texel and raster.grid.wall:
        result = parsed_texture(source, raster, name, network)
    elif rectify and (photo := Photo(raster, network)).is_oblique:
        with about(source):
            facades = photo.facades()
        names = [name, *(f"{name}-{number}" for number in range(2, len(facades) + 1))]
        parts = [
            parsed(score(source, f.raster, network), n) for f, n in zip(facades, names, strict=True)
        ]
        result = _on_photo(raster, facades, parts)
    else:
        result = parsed(score(source, raster, network), name)
    result.report |= taken_at(raster)
    return delivered("parse", result, out, progress, vector_format)


def parsed_texture(
    source: Path, raster: Raster, name: str, model: Path | None, free: float = 1
) -> Result:
    """Parse a placed texture, in which the wall takes the share `free`, if it is legible."""
    if not (raster.grid.wall and raster.texel):
        raise InputError(f"{source}: it is no placed texture")
    valid = np.ones(raster.shape, bool) if raster.valid is None else raster.valid
    reading = read_wall(raster.rgb, valid, raster.grid.wall.length, raster.texel, model)
    if reading.layout is None:
        raise Unusable("not legible", str(reading.reason))
    result = described(Scored((source,), raster, reading.scores), reading.layout, name)
    result.report["seen"] = round(reading.seen * valid.mean() / free, 2)
    return result


def described(scored: Scored, layout: Layout, name: str) -> Result:
    found, cells, grid = survey(layout), scored.scores.shape, scored.raster.grid
    layers, report = describe(found, cells, grid, name)
    codes = layout.labels(scored.raster.shape)
    picture = preview.with_openings(preview.tinted(scored.raster, codes), found, cells)
    return Result(scored.inputs, report, picture, label_rasters(scored, codes), layers, grid.crs)


def _on_photo(photo: Raster, facades: list[Rectified], parts: list[Result]) -> Result:
    """Carry the results of head-on façades back to the photo."""
    planes = {name: np.zeros(photo.shape, np.uint8) for name in parts[0].rasters}
    layers = {name: replace(layer, features=[]) for name, layer in parts[0].layers.items()}
    for facade, part in zip(facades, parts, strict=True):
        back = np.linalg.inv(facade.homography)
        free = planes["labels"] == 0
        for name, plane in planes.items():
            np.copyto(
                plane,
                warped(part.rasters[name].bands[0], back, photo.shape, blend=False),
                where=free,
            )
        move = partial(_moved, np.reshape(photo.grid.to_map, (3, 3)) @ back @ np.diag([1, -1, 1]))
        for name, layer in layers.items():
            layer.features.extend(
                Feature(move(shape), values) for shape, values in part.layers[name].features
            )
        part.rasters["rectified"] = facade.raster
        part.report |= facade.report()
    np.putmask(planes["labels"], planes["labels"] == 0, Label.BACKGROUND)

    canvas = preview.tinted(photo, planes["labels"])
    to_canvas = np.diag([*np.divide(canvas.shape[1::-1], photo.shape[::-1]), 1]) @ np.reshape(
        ~photo.grid.to_map, (3, 3)
    )
    for shape, values in layers["openings"].features:
        colour = INFERRED if values["inferred"] else COLOURS[label_named(values["class"])]
        corners = np.rint(mapped(to_canvas, shapely.get_coordinates(shape)) - 0.5).astype(np.int32)
        cv2.polylines(canvas, [corners], True, colour, 2)
    numbered = {str(number): part for number, part in enumerate(parts, 1)}
    report = parts[0].report | {
        "rectified": True,
        "facades": [{"folder": name, **part.report} for name, part in numbered.items()],
        "notes": [
            "The photo is oblique, so it was rectified first. Neighbours in the façade's "
            "plane are left out."
        ],
    }
    rasters = {
        name: coded(plane if photo.valid is None else plane * photo.valid, photo.grid)
        for name, plane in planes.items()
    }
    return Result(parts[0].inputs, report, canvas, rasters, layers, parts=numbered)


def _moved(homography: Array, shape: shapely.Geometry) -> shapely.Geometry:
    return shapely.orient_polygons(shapely.transform(shape, partial(mapped, homography)))
