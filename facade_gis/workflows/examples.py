"""Façades whose openings are known, because a user has corrected them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from facade_gis.arrays import Mask
from facade_gis.classes import Label, label_named
from facade_gis.errors import InputError
from facade_gis.geo.raster_reading import read_raster
from facade_gis.geo.rasters import Raster
from facade_gis.geo.vectors import Feature, read_features, was_edited
from facade_gis.jobs.merging import is_batch
from facade_gis.methods.boxes import Box
from facade_gis.methods.openings import survey
from facade_gis.methods.rectify.camera import mapped
from facade_gis.methods.tracing import trace
from facade_gis.workflows.batch import PICTURES
from facade_gis.workflows.inputs import about, codes, read_companion
from facade_gis.workflows.photos import Photo
from facade_gis.workflows.result import PathLike, as_paths
from facade_gis.workflows.staging import REPORT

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
            features = [f for f in features if f.properties.get("wall_id") in names]
            if not features:
                raise InputError(f"{self.picture}: no opening has its wall_id, {names[0]!r}")
        if (photo := Photo(raster)).is_oblique:
            facade = photo.facades()[0]
            raster = facade.raster
            features = [
                Feature(shapely.transform(s, lambda p: mapped(facade.homography, p)), v)
                for s, v in features
            ]
        openings = [
            (label, box)
            for shape, values in features
            if (label := label_named(str(values.get("class") or "window").strip()))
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
        own = next(path.glob("openings.geojson"), path / "openings.gpkg")
        merged = path.parent / "openings.gpkg"
        if not shared and is_batch(path.parent) and _untouched(own) and was_edited(merged):
            shared = (merged,)
        return Example(picture, shared, (path.name,)) if shared else Example(picture, (own,))
    if not path.is_file() or path.suffix.lower() not in PICTURES:
        return None
    if shared:
        return Example(path, shared, (path.stem,))
    beside = (path.with_suffix(suffix) for suffix in _SIDECARS if suffix != path.suffix.lower())
    return next((Example(path, (other,)) for other in beside if other.exists()), None)


def _untouched(path: Path) -> bool:
    return path.suffix == ".gpkg" and not was_edited(path)


def uncorrected(examples: list[Example]) -> list[str]:
    """Return a note on the examples whose openings are still as `parse` wrote them, if any."""
    count = sum(all(map(_untouched, example.answers)) for example in examples)
    return [
        f"{count} of {len(examples)} façades were never edited. Unless you checked them, they "
        "only repeat what a model found."
    ] * bool(count)


def _picture_of(folder: Path) -> Path | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        report = json.loads((folder / REPORT).read_bytes())
        if "floors" in report:
            own = (folder / name for name in ("placed.tif", "rectified.tif"))
            return next(filter(Path.exists, own), Path(report["input"]))
    return None
