"""What every command returns, and its folder on disk."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import cv2
from rasterio.crs import CRS

from facade_gis.arrays import Bytes
from facade_gis.errors import InputError, OutputError
from facade_gis.geo.raster_writing import write_raster
from facade_gis.geo.rasters import Raster
from facade_gis.geo.vectors import FORMATS, Layer, write_layers

PathLike = str | os.PathLike[str]
#: Called with the share of the work that is done, 0 to 1, and the name of the next step.
Progress = Callable[[float, str], None]
REPORT = "report.json"


def silent(done: float, step: str) -> None:
    """The default `Progress`."""


@dataclass
class Result:
    """A command's report, rasters and vector layers, each under the name that it has on disk.

    `folder` is where it was saved, or None. `inputs` are the files read, the main one first.
    """

    inputs: tuple[Path, ...]
    report: dict[str, Any]
    preview: Bytes = field(repr=False)
    rasters: dict[str, Raster] = field(default_factory=dict, repr=False)
    layers: dict[str, Layer] = field(default_factory=dict, repr=False)
    crs: CRS | None = None
    folder: Path | None = None

    def save(self, folder: PathLike, *, vector_format: str = "gpkg") -> None:
        """Write all files into `folder`. None appears until all are whole."""
        if vector_format not in FORMATS:
            raise InputError(
                f"the vector format must be one of {', '.join(FORMATS)}, not {vector_format!r}"
            )
        if vector_format == "geojson" and self.crs and not self.crs.to_epsg():
            raise InputError("GeoJSON cannot hold a CRS that has no EPSG code; use a GeoPackage")
        folder = Path(folder).absolute()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as staging:
                self._write(Path(staging), vector_format)
                self._publish(Path(staging), folder)
        except OSError as error:
            raise OutputError(
                f"{folder}: cannot write the results: {error.strerror or error}"
            ) from error
        finally:
            with suppress(OSError):
                folder.rmdir()  # only succeeds if nothing was written
        self.folder = folder

    def _write(self, staging: Path, vector_format: str) -> None:
        for name, raster in self.rasters.items():
            write_raster(staging / f"{name}.tif", raster)
        if self.layers:
            write_layers(staging / next(iter(self.layers)), self.layers, self.crs, vector_format)
        (staging / "preview.png").write_bytes(
            cv2.imencode(".png", self.preview[..., ::-1])[1].tobytes()
        )
        report = {"format": 1, "input": str(self.inputs[0].resolve()), **self.report}
        text = json.dumps(report, indent=2, ensure_ascii=False) + "\n"
        (staging / REPORT).write_text(text, "utf-8", "backslashreplace")

    def _publish(self, staging: Path, folder: Path) -> None:
        names = sorted((path.name for path in staging.iterdir()), key=lambda name: name == REPORT)
        for target in (folder / name for name in names):
            if target.exists() and any(
                path.exists() and target.samefile(path) for path in self.inputs
            ):
                raise OutputError(
                    f"{target}: the result would replace this input; choose another output folder"
                )
        for name in names:
            # What GDAL kept beside the old file would be applied to the new one.
            for sidecar in (".aux.xml", ".ovr", "-wal", "-shm"):
                (folder / (name + sidecar)).unlink(missing_ok=True)
            (staging / name).replace(folder / name)


def folder_for(source: Path, out: PathLike | None, stem: str | None = None) -> Path:
    """Return `out/<stem>`, or `<stem>-2` and so on if that holds the results of another file."""
    stem = stem or source.stem.rstrip(". ") or "facade"
    for number in count(1):
        folder = Path(out or "") / (stem if number == 1 else f"{stem}-{number}")
        if out is None or not os.path.exists(folder / REPORT):
            break
        with suppress(OSError, ValueError, KeyError, TypeError):
            if json.loads((folder / REPORT).read_bytes())["input"] == str(source.resolve()):
                break
    return folder


def delivered(
    result: Result, out: PathLike | None, progress: Progress, vector_format: str = "gpkg"
) -> Result:
    if out is not None:
        progress(0.9, "Writing the results")
        result.save(folder_for(result.inputs[0], out), vector_format=vector_format)
    return result
