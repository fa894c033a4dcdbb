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
from facade_gis.core.rasters import Raster
from facade_gis.io.paths import PathLike
from facade_gis.io.raster_writing import write_raster
from facade_gis.io.reports import write_report
from facade_gis.io.staging import REPORT, staged
from facade_gis.io.vectors import FORMATS, write_layers


@dataclass(frozen=True)
class Summary:
    """What a command returns if its results are too many to hold in memory.

    Attributes:
        folder: Where the results are, or None if nothing was written.
        report: The values of the report on disk.
    """

    folder: Path | None
    report: dict[str, Any]


@dataclass
class Result:
    """A command's report, rasters and layers. In a notebook, it shows its preview.

    Attributes:
        inputs: The files that were read. The first is the picture, or None for an array.
        report: The values of `report.json`.
        preview: The picture `preview.png`, as an RGB array.
        rasters: Each by the name of its file. Its `bands` are a (bands, rows, columns) array,
            upright even if the input has an EXIF rotation.
        layers: Each by its name, in the input's coordinates.
        crs: The layers' CRS, or None.
        folder: Where it was saved, or None.
        parts: The result in each numbered subfolder, such as a second façade.
    """

    inputs: tuple[Path | None, ...]
    report: dict[str, Any]
    preview: Bytes = field(repr=False)
    rasters: dict[str, Raster] = field(default_factory=dict, repr=False)
    layers: dict[str, Layer] = field(default_factory=dict, repr=False)
    crs: CRS | None = None
    folder: Path | None = None
    parts: dict[str, "Result"] = field(default_factory=dict, repr=False)
    command: str = "save"

    def _repr_png_(self) -> bytes:
        return _as_png(self.preview)

    def save(self, folder: PathLike, *, vector_format: str = "gpkg") -> list[str]:
        """Write all files straight into a folder. None appears until all are written.

        Args:
            folder: It is made if need be.
            vector_format: "gpkg" or "geojson".

        Returns:
            The names of the files.
        """
        if vector_format not in FORMATS:
            raise InputError(
                f"the vector format must be one of {', '.join(FORMATS)}, not {vector_format!r}"
            )
        if vector_format == "geojson" and self.crs and not self.crs.to_epsg():
            raise InputError("GeoJSON cannot hold a CRS that has no EPSG code; use a GeoPackage")
        folder = Path(folder).absolute()
        with staged(folder, filter(None, self.inputs), self.command) as staging:
            self._write(staging, folder, vector_format)
            names = [path.relative_to(staging).as_posix() for path in staging.rglob("*.*")]
        self.folder = folder
        return names

    def _write(self, staging: Path, folder: Path, vector_format: str) -> None:
        with ThreadPoolExecutor(1) as beside:
            preview = beside.submit(write_preview, staging / "preview.png", self.preview)
            for name, raster in self.rasters.items():
                write_raster(staging / f"{name}.tif", raster)
            if layers := {name: one.with_added_fields() for name, one in self.layers.items()}:
                write_layers(staging / next(iter(layers)), layers, self.crs, vector_format)
        preview.result()
        write_report(staging / REPORT, folder, self.inputs[0], self.report)
        for name, part in self.parts.items():
            (staging / name).mkdir()
            part._write(staging / name, folder / name, vector_format)


def write_preview(path: Path, picture: Bytes) -> None:
    path.write_bytes(_as_png(picture))


def _as_png(picture: Bytes) -> bytes:
    return cv2.imencode(".png", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes()
