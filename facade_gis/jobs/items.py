"""The work on one item: place its picture if it has a wall, then run the command on it."""

import tempfile
from pathlib import Path

import shapely

import facade_gis
from facade_gis.commands.place import place
from facade_gis.core.errors import Unusable
from facade_gis.io.raster_writing import write_raster
from facade_gis.io.result import Result
from facade_gis.io.staging import write_error
from facade_gis.jobs.lines import Json
from facade_gis.sources.textures import from_texture

MERGED = ("openings", "openings_3d", "walls")


def work(request: Json) -> tuple[Json, list[str]]:
    """Return the outcome, and the names of the files written."""
    folder, options = Path(request["folder"]), dict(request["options"])
    vector_format = options.pop("vector_format", "gpkg")
    if request["command"] == "parse":
        options["wall_id"] = request["wall_id"]
    try:
        result = _result(request, options)
    except Unusable as skipped:
        return {"report": skipped.report}, []
    result.command = request["command"]
    written = result.save(folder, vector_format=vector_format)
    layers = {
        name: [(shapely.to_wkb(shape, hex=True), values) for shape, values in layer.features]
        for name, layer in result.layers.items()
        if name in MERGED
    }
    crs = result.crs and result.crs.to_wkt()
    outcome = {"report": result.report, "crs": crs, "layers": layers}
    return outcome | {"placed": "placed" in result.rasters}, written


def _result(request: Json, options: Json) -> Result:
    command, model = request["command"], options.get("model")
    if "texture" in request:
        return from_texture(request["texture"], parse=command == "parse", model=model)
    if "placement" not in request:
        return getattr(facade_gis, command)(request["image"], **options)
    placed = place(request["image"], **request["placement"], model=model)
    if command == "rectify":
        return placed
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, Path(request["image"]).name)
        try:
            write_raster(path, placed.rasters["placed"])
        except OSError as error:
            raise write_error(Path(scratch), error) from error
        try:
            result = getattr(facade_gis, command)(path, **options)
        except Unusable as skipped:
            placed.report |= skipped.report
            return placed
    result.inputs, result.report = placed.inputs, placed.report | result.report
    result.rasters |= placed.rasters
    return result
