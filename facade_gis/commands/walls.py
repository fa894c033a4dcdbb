"""A city model's walls as lines, 3D polygons and placed pictures."""

from pathlib import Path

from facade_gis.city.archives import listed_models, unpacked
from facade_gis.city.crs_names import stated_crs
from facade_gis.city.files import open_model
from facade_gis.city.frames import frames_of
from facade_gis.city.storage import ModelFile
from facade_gis.city.wall_index import WallIndex, all_sides, why_no_walls
from facade_gis.commands._options import CrsName, PathLike, Paths
from facade_gis.commands._requests import Requests, textured_items
from facade_gis.core.layers import Layer
from facade_gis.core.progress import Progress, silent
from facade_gis.io.facade_layers import WALL_FIELDS
from facade_gis.io.folders import folder_for
from facade_gis.io.paths import skipped_note
from facade_gis.io.result import Summary
from facade_gis.jobs.merging import OPENING_LAYERS, Job

_LAYERS = {"walls": OPENING_LAYERS["walls"], "walls_3d": Layer("MultiPolygon Z", WALL_FIELDS, [])}


def walls(
    city: Paths,
    out: PathLike,
    *,
    model_crs: CrsName | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Extract a city model's walls and their pictures.

    Each wall with a photo texture gets a folder with that as a placed picture. The others get a
    status that says why not.

    Args:
        city: A CityJSON or CityGML file, or its tiles, or a folder of them.
        out: A folder that gets one folder of results.
        model_crs: The CRS of a city model that names none, or a wrong one.
        workers: How many processes to use. The default is one for each core.
        scheduler: The address of a Dask cluster to run on.
        progress: Is called with the share done, 0 to 1, and the name of the next step.

    Returns:
        The report. In its folder, `walls.gpkg` has the walls' base lines and 3D polygons.

    Examples:
        >>> facade_gis.walls("out/demo/lod2.city.json", "out").report["items"]
        4
    """
    progress(0, "Reading the model")
    paths, skipped = listed_models(city, Path(out).absolute())
    folder = folder_for(paths[0], out, Path(ModelFile(paths[0]).name).stem).absolute()
    files = unpacked(paths, folder / "textures", "walls")
    models = [open_model(file, stated_crs(model_crs)) for file in files]
    neighbours = WallIndex(models, frames_of(models))
    items = textured_items(neighbours, Requests("place", {}, folder), with_polygons=True)
    notes = skipped_note(skipped, "city models") + neighbours.frames.notes
    if next(all_sides(models, neighbours.frames), None) is None:
        notes.append(why_no_walls(models, neighbours.frames))
    job = Job("walls", folder, tuple(paths), workers, scheduler, progress)
    summary = job.run(items, _LAYERS, {"notes": notes})
    pictures = summary.report["statuses"].get("done", 0)
    notes.insert(0, f"{pictures} walls have a picture; see {folder / 'walls.gpkg'}.")
    return summary
