"""Façades whose openings are known, because a user has corrected them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from facade_gis.core.arrays import Mask
from facade_gis.core.classes import Label, label_named
from facade_gis.core.errors import InputError
from facade_gis.core.rasters import Raster
from facade_gis.io.corrections import corrected_example
from facade_gis.io.paths import PICTURES, PathLike, as_paths
from facade_gis.io.raster_reading import read_raster
from facade_gis.io.records import has_corrections, read_record
from facade_gis.io.reports import read_report
from facade_gis.io.rows import Row
from facade_gis.io.staging import REPORT, renamed
from facade_gis.io.vectors import read_features
from facade_gis.sources.inputs import about, codes, read_companion
from facade_gis.sources.photos import Photo
from facade_gis.vision.boxes import Box
from facade_gis.vision.openings import survey
from facade_gis.vision.rectify.camera import mapped
from facade_gis.vision.tracing import trace

Paths = PathLike | Sequence[PathLike]
MAX_EXAMPLES = 200
_SIDECARS = (".gpkg", ".geojson", ".shp", ".fgb", ".png")


@dataclass(frozen=True)
class Known:
    """A head-on picture, its openings in pixels, and the pixels that they speak for."""

    raster: Raster
    openings: list[tuple[Label, Box]]
    judged: Mask


@dataclass(frozen=True)
class Example:
    """A picture and the files with its openings. `names` pick them if those are of many walls."""

    picture: Path
    answers: tuple[Path, ...]
    names: tuple[str, ...] = ()

    def read(self) -> Known:
        raster = read_raster(self.picture)
        if self.answers[0].suffix.lower() == ".png":
            return self._from_labels(raster)
        features = [f for path in self.answers for f in read_features(path, raster.grid)]
        if self.names:
            names = (raster.grid.wall.wall_id,) if raster.grid.wall else self.names
            features = [f for f in features if f[1].text("wall_id") in names]
            if not features:
                raise InputError(f"{self.picture}: no opening has its wall_id, {names[0]!r}")
        if (photo := Photo(raster)).is_oblique:
            facade = photo.facades()[0]
            raster = facade.raster
            features = [
                (shapely.transform(s, lambda p: mapped(facade.homography, p)), v)
                for s, v in features
            ]
        openings = [
            (label, box)
            for shape, row in features
            if (label := _label(row))
            and (box := Box(*shape.bounds).clipped(raster.shape)).area > 0.6 * shape.envelope.area
        ]
        if features and not openings:
            raise InputError(
                f"{self.answers[0]}: none of its windows or doors lies on {self.picture}"
            )
        return Known(
            raster, openings, np.ones(raster.shape, bool) if raster.valid is None else raster.valid
        )

    def _from_labels(self, raster: Raster) -> Known:
        other = read_companion(self.answers[0], raster)
        with about(self.answers[0]):
            if other.shape != raster.shape:
                raise InputError("labels must have their picture's size")
            labels = codes(other)
            found = survey(trace(labels, np.zeros(labels.shape, bool))).openings
        judged = ~np.isin(labels, (Label.VOID, Label.BACKGROUND, Label.BLIND))
        if not judged.any():
            raise InputError(f"{self.answers[0]}: it labels no façade")
        return Known(raster, [(opening.label, opening.box) for opening in found], judged)


def _label(row: Row) -> Label:
    """A misspelt class would teach the model that its window is wall."""
    name = (row.text("class") or "window").lower()
    if not label_named(name) and name != "balcony":
        raise row.error(f"its class is {name!r}; it must be window, door, shop or balcony")
    return label_named(name)


def find_examples(given: Paths, openings: Paths = ()) -> list[Example]:
    """Take folders of results, pictures with a file of the same stem, or folders of either."""
    shared = tuple(as_paths(openings))
    examples = []
    for path in as_paths(given):
        inside = sorted(path.iterdir()) if path.is_dir() and not _picture_of(path) else None
        found = [e for item in inside or [path] if (e := _example(item, shared))]
        if not found:
            raise InputError(
                f"{path}: it is no folder of results from parse, and no picture with a .gpkg, "
                ".geojson, .shp or .png of the same name beside it"
            )
        examples += found
    if not 0 < len(examples) <= MAX_EXAMPLES:
        raise InputError(f"give 1 to {MAX_EXAMPLES} examples, not {len(examples)}")
    return list(dict.fromkeys(examples))


def _example(path: Path, shared: tuple[Path, ...]) -> Example | None:
    if picture := _picture_of(path):
        answers = shared or (corrected_example(path),)
        return Example(
            picture, answers, () if answers[0].parent == path and not shared else (path.name,)
        )
    if not path.is_file() or path.suffix.lower() not in PICTURES:
        return None
    if shared:
        return Example(path, shared, (path.stem,))
    beside = (path.with_suffix(suffix) for suffix in _SIDECARS if suffix != path.suffix.lower())
    return next((Example(path, (other,)) for other in beside if other.exists()), None)


def _untouched(path: Path) -> bool:
    return path.name in read_record(path.parent) and not has_corrections(path)


def uncorrected(examples: list[Example]) -> list[str]:
    """Return a note on the examples whose openings are still as `parse` wrote them, if any."""
    count = sum(all(map(_untouched, example.answers)) for example in examples)
    return [
        f"{count} of {len(examples)} façades were never edited. Unless you checked them, they "
        "only repeat what a model found."
    ] * bool(count)


def _picture_of(folder: Path) -> Path | None:
    for report in map(read_report, (folder / REPORT, renamed(folder / REPORT, "parse"))):
        if "floors" in report:
            own = (folder / name for name in ("placed.tif", "rectified.tif"))
            return next(filter(Path.exists, own), report["input"])
    return None
