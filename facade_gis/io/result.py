"""What every command returns, and its folder on disk."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
from pyproj import CRS

from facade_gis.core.arrays import Bytes
from facade_gis.core.errors import InputError
from facade_gis.core.layers import Layer
from facade_gis.core.progress import Progress
from facade_gis.core.rasters import Raster
from facade_gis.io.folders import folder_for
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_writing import write_raster
from facade_gis.io.reports import write_report
from facade_gis.io.staging import REPORT, staged
from facade_gis.io.vectors import FORMATS, write_layers


@dataclass(frozen=True)
class Summary:
    """The report of a command whose results are too many to hold, and the folder they are in."""

    folder: Path | None
    report: dict[str, Any]


@dataclass
class Result:
    """A command's report, rasters and vector layers, each under the name that it has on disk.

    `folder` is where it was saved, or None. `inputs` are the files read, the main one first.
    `parts` are results that go in subfolders.
    """

    inputs: tuple[Path, ...]
    report: dict[str, Any]
    preview: Bytes = field(repr=False)
    rasters: dict[str, Raster] = field(default_factory=dict, repr=False)
    layers: dict[str, Layer] = field(default_factory=dict, repr=False)
    crs: CRS | None = None
    folder: Path | None = None
    parts: dict[str, "Result"] = field(default_factory=dict, repr=False)
    command: str = "save"

    def save(self, folder: PathLike, *, vector_format: str = "gpkg") -> list[str]:
        """Write all files into `folder` and return their names. None appears until all are."""
        if vector_format not in FORMATS:
            raise InputError(
                f"the vector format must be one of {', '.join(FORMATS)}, not {vector_format!r}"
            )
        if vector_format == "geojson" and self.crs and not self.crs.to_epsg():
            raise InputError("GeoJSON cannot hold a CRS that has no EPSG code; use a GeoPackage")
        folder = Path(folder).absolute()
        with staged(folder, self.inputs, self.command) as staging:
            self._write(staging, folder, vector_format)
            names = [path.relative_to(staging).as_posix() for path in staging.rglob("*.*")]
        self.folder = folder
        return names

    def _write(self, staging: Path, folder: Path, vector_format: str) -> None:
        with ThreadPoolExecutor(1) as beside:
            preview = beside.submit(write_preview, staging / "preview.png", self.preview)
            for name, raster in self.rasters.items():
                write_raster(staging / f"{name}.tif", raster)
            if self.layers:
                write_layers(
                    staging / next(iter(self.layers)), self.layers, self.crs, vector_format
                )
        preview.result()
        write_report(staging / REPORT, folder, self.inputs[0], self.report)
        for name, part in self.parts.items():
            (staging / name).mkdir()
            part._write(staging / name, folder / name, vector_format)


def write_preview(path: Path, picture: Bytes) -> None:
    path.write_bytes(cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].data)


def delivered(
    command: str,
    result: Result,
    out: PathLike | None,
    progress: Progress,
    vector_format: str = "gpkg",
) -> Result:
    result.command = command
    if out is not None:
        progress(0.9, "Writing the results")
        result.save(folder_for(result.inputs[0], out), vector_format=vector_format)
    return result
