"""A city model's walls as lines, 3D polygons and placed pictures."""

from collections.abc import Iterator, Sequence

import shapely
from shapely import affinity

from facade_gis.city.files import SUFFIXES, open_model
from facade_gis.city.frames import Frames
from facade_gis.city.model import CityFile
from facade_gis.city.sides import Side
from facade_gis.city.survey import Neighbourhood, all_sides
from facade_gis.city.textures import patches_of
from facade_gis.errors import InputError, Unusable
from facade_gis.geo.vectors import Layer
from facade_gis.geo.wall import MAX_WALL_METRES, vertical_unit
from facade_gis.jobs.merging import OPENING_LAYERS, TABLE_FIELDS, Item, Job
from facade_gis.workflows.batch import Requests, listed
from facade_gis.workflows.result import PathLike, Progress, Summary, folder_for, silent

_LAYERS = {"walls": OPENING_LAYERS["walls"], "walls_3d": Layer("MultiPolygon Z", TABLE_FIELDS, [])}


def walls(
    city: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Extract the walls of a CityJSON or CityGML model, or of its tiles, into `out/<stem>/`.

    `walls.gpkg` has their base lines and their 3D polygons. Each wall with a photo texture gets a
    folder with that as a placed picture; the others get a status that says why not.
    """
    progress(0, "Reading the model")
    paths = listed(city, SUFFIXES)
    models = [open_model(path) for path in paths]
    folder = folder_for(paths[0], out).absolute()
    items = textured_items(neighbourhood(models), Requests("place", {}, folder), with_polygons=True)
    summary = Job(folder, tuple(paths), workers, scheduler, progress).run(items, _LAYERS)
    pictures = summary.report["statuses"].get("done", 0)
    summary.report["notes"] = [f"{pictures} walls have a picture; see {folder / 'walls.gpkg'}."]
    return summary


def neighbourhood(models: list[CityFile]) -> Neighbourhood:
    names = list(dict.fromkeys(model.crs_name for model in models if model.crs_name))
    frames, *others = [Frames(name) for name in names] or [Frames(None)]
    for other in others:
        if other.crs != frames.crs:
            raise InputError(
                f"the tiles must share a CRS, but have {frames.crs.name} and {other.crs.name}"
            )
    return Neighbourhood(models, frames)


def textured_items(
    neighbours: Neighbourhood, requests: Requests, *, with_polygons: bool = False
) -> Iterator[Item]:
    """Yield an item for each wall: a request for its texture, or the reason why there is none."""
    frames, crs = neighbours.frames, neighbours.frames.crs.to_wkt()
    for model, side, done in all_sides(neighbours.models, frames):
        left, base, right, top = side.bounds
        row = {
            "wall_id": side.id,
            "building_id": side.body.building_id,
            "object_id": side.body.id,
            "base_height_m": side.base_height,
            "top_height_m": side.base_height + top - base,
            "length_m": round(right - left, 3),
        }
        try:
            free = _free_part(side, neighbours)
            patches = patches_of(side, model.path)
            texture = {
                "model": str(model.path.absolute()),
                "wall": row | {"line": side.base_line, "crs": crs},
                "free": affinity.translate(free, -left, -base).wkt,
                "patches": [(p.rings, p.places, str(p.image.absolute())) for p in patches],
            }
            images = dict.fromkeys(patch.image for patch in patches)
            item = requests.item(model.path, side.id, done, images, texture=texture)
        except Unusable as skipped:
            item = Item(side.id, done)
            row |= skipped.report
        item.row, item.crs = row, frames.crs
        item.shapes = {"walls": shapely.LineString(side.base_line)}
        if with_polygons:
            faces = (side.body.faces[index].rings for index in side.faces)
            item.shapes["walls_3d"] = shapely.MultiPolygon(
                [upright(side, rings, frames) for rings in faces]
            )
        yield item


def upright(
    side: Side, rings: list[list[tuple[float, float, float]]], frames: Frames
) -> shapely.Polygon:
    """Return a polygon of the model as our 3D layers have it."""
    unit = vertical_unit(frames.crs) or 1
    outer, *holes = (
        [(x, y, z / unit) for x, y, z in map(side.frame.on_map, ring)] for ring in rings
    )
    return shapely.Polygon(outer, holes)


def _free_part(side: Side, neighbours: Neighbourhood) -> shapely.Geometry:
    left, base, right, top = side.bounds
    if side.is_small:
        raise Unusable("too small", "it is too narrow or low for an opening")
    if max(right - left, top - base) > MAX_WALL_METRES:
        raise Unusable("invalid", f"it is over the limit of {MAX_WALL_METRES} m")
    if side.existing:
        raise Unusable("has openings", "the model has openings here already")
    free = side.outline.difference(neighbours.cover(side))
    if free.area < side.outline.area and free.buffer(-0.6).area < 0.01:
        raise Unusable("party wall", "another wall stands against it")
    return free
