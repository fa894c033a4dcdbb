"""A city model's walls as lines, 3D polygons and placed pictures."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import shapely
from shapely import affinity

from facade_gis.city.crs_names import stated_crs
from facade_gis.city.files import SUFFIXES, models_in, open_model
from facade_gis.city.frames import frames_of
from facade_gis.city.sides import Side, upright
from facade_gis.city.storage import ModelFile, members_of, unpack
from facade_gis.city.survey import Neighbourhood, all_sides, why_no_walls
from facade_gis.city.textures import themes_of
from facade_gis.commands.batch import Requests
from facade_gis.core.errors import InputError, Unusable
from facade_gis.core.layers import Layer
from facade_gis.core.progress import Progress, silent
from facade_gis.core.wall import MAX_WALL_METRES
from facade_gis.io.folders import folder_for, legal_name
from facade_gis.io.paths import PathLike, as_paths, listed, skipped_note
from facade_gis.io.result import Summary
from facade_gis.io.staging import staged
from facade_gis.jobs.merging import OPENING_LAYERS, TABLE_FIELDS, Item, Job

_LAYERS = {"walls": OPENING_LAYERS["walls"], "walls_3d": Layer("MultiPolygon Z", TABLE_FIELDS, [])}


def walls(
    city: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    model_crs: str | int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Summary:
    """Extract the walls of a CityJSON or CityGML model, or of its tiles, into `out/<stem>/`.

    `walls.gpkg` has their base lines and their 3D polygons. Each wall with a photo texture gets a
    folder with that as a placed picture; the others get a status that says why not. `model_crs` is
    for a model that names no CRS, or a wrong one.
    """
    progress(0, "Reading the model")
    paths, skipped = listed_models(city, Path(out).absolute())
    folder = folder_for(paths[0], out, Path(ModelFile(paths[0]).name).stem).absolute()
    files = unpacked(paths, folder / "textures", "walls")
    models = [open_model(file, stated_crs(model_crs)) for file in files]
    neighbours = Neighbourhood(models, frames_of(models))
    items = textured_items(neighbours, Requests("place", {}, folder), with_polygons=True)
    notes = skipped_note(skipped, "city models") + neighbours.frames.notes
    if next(all_sides(models, neighbours.frames), None) is None:
        notes.append(why_no_walls(models, neighbours.frames))
    job = Job("walls", folder, tuple(paths), workers, scheduler, progress)
    summary = job.run(items, _LAYERS, {"notes": notes})
    pictures = summary.report["statuses"].get("done", 0)
    notes.insert(0, f"{pictures} walls have a picture; see {folder / 'walls.gpkg'}.")
    return summary


def listed_models(city: PathLike | Sequence[PathLike], out: Path) -> tuple[list[Path], list[str]]:
    """Return the files to read, and the names of others in their folders.

    An archive in a folder counts only if it holds a model that does not lie beside it.
    """
    paths, skipped = listed(city, SUFFIXES, out)
    names, given = {path.name for path in paths}, set(as_paths(city))
    for path in [p for p in paths if p.suffix.lower() in (".zip", ".gz") and p not in given]:
        with suppress(InputError):
            inside = (file.name for file in models_in(path))
            if any(name not in names and name.lower().endswith(SUFFIXES) for name in inside):
                continue
        paths.remove(path)
        skipped.append(path.name)
    if not paths:
        raise InputError("give a city model")
    return paths, skipped


def unpacked(paths: list[Path], folder: Path, command: str) -> list[ModelFile]:
    """Return the models in these files. What else a zip holds is unpacked into `folder`."""
    files = []
    for path in paths:
        home = folder / legal_name(path.stem)
        if not (models := models_in(path, home)):
            raise InputError(f"{path}: the archive holds no CityJSON or CityGML file")
        own = {model.member for model in models}
        if models[0].member and (others := [n for n in members_of(path) if n not in own]):
            with staged(home, paths, command) as staging:
                unpack(path, others, staging)
        files += models
    return files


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
            themes = themes_of(side, model.file)
            texture = {
                "model": str(model.file.path.absolute()),
                "wall": row | {"line": side.base_line, "crs": crs},
                "free": affinity.translate(free, -left, -base).wkt,
                "themes": [[(p.rings, p.places, str(p.image)) for p in theme] for theme in themes],
            }
            images = dict.fromkeys(patch.image for theme in themes for patch in theme)
            item = requests.item(model.file.path, side.id, done, images, texture=texture)
        except Unusable as skipped:
            item = Item(side.id, done)
            row |= skipped.report
        item.row, item.crs = row, frames.crs
        item.shapes = {"walls": shapely.LineString(side.base_line)}
        if with_polygons:
            faces = (side.body.faces[index].proper_rings for index in side.faces)
            item.shapes["walls_3d"] = shapely.MultiPolygon(
                [upright(side, rings, frames) for rings in faces]
            )
        yield item


def _free_part(side: Side, neighbours: Neighbourhood) -> shapely.Geometry:
    left, base, right, top = side.bounds
    if side.is_small:
        raise Unusable("too small", "it is too narrow or low for an opening")
    if max(right - left, top - base) > MAX_WALL_METRES:
        raise Unusable("invalid", f"it is over the limit of {MAX_WALL_METRES} m")
    if side.existing:
        raise Unusable("has openings", "the model has openings here already")
    try:
        free = side.outline.difference(neighbours.cover(side))
    except shapely.errors.GEOSException as error:
        raise Unusable("invalid", "its outline crosses itself") from error
    if free.area < side.outline.area and free.buffer(-0.6).area < 0.01:
        raise Unusable("party wall", "another wall stands against it")
    return free
