"""Rasters in memory, always upright, and the files they come from and go to."""

import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import rasterio
import rasterio.shutil
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin, TiffImagePlugin, WebPImagePlugin
from rasterio._err import CPLE_BaseError
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import DriverRegistrationError, NotGeoreferencedWarning, RasterioError
from rasterio.transform import from_gcps

from facade_gis.arrays import Array, Bytes, Mask
from facade_gis.classes import COLOURS
from facade_gis.errors import InputError, OutputError
from facade_gis.geo.grid import PLAIN, Grid
from facade_gis.geo.wall import Wall

MAX_PIXELS = 400_000_000
MAX_BANDS = 16
_ORIENTATION = "FACADE_ORIENTATION"
_WITH_EXIF: dict[str, Any] = {
    "JPEG": JpegImagePlugin.JpegImageFile,
    "PNG": PngImagePlugin.PngImageFile,
    "GTiff": TiffImagePlugin.TiffImageFile,
    "WEBP": WebPImagePlugin.WebPImageFile,
}


@dataclass(frozen=True)
class Raster:
    """Upright (bands, rows, columns) values, alpha aside. `valid` is None where all have data."""

    bands: Array
    grid: Grid
    valid: Mask | None = None
    nodata: float | None = None
    palette: Mapping[int, tuple[int, ...]] | None = None
    names: tuple[str | None, ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.upright_shape

    def in_colour(self) -> "Raster":
        """Return the raster with any palette applied."""
        if self.palette is None:
            return self
        table = np.zeros((3, np.iinfo(self.bands.dtype).max + 1), np.uint8)
        table[:, list(self.palette)] = np.array([colour[:3] for colour in self.palette.values()]).T
        return replace(self, bands=table[:, self.bands[0]], palette=None, nodata=None, names=())

    def rgb(self) -> Bytes:
        """Return the picture as (rows, columns, 3) bytes."""
        bands = self.in_colour().bands
        bands = bands[:3] if len(bands) >= 3 else bands[[0, 0, 0]]
        if bands.dtype != np.uint8:
            values = bands.ravel() if self.valid is None else bands[:, self.valid].ravel()
            # A few hot pixels must not darken all others.
            top = np.percentile(values[:: 1 + values.size // 10**6], 99.9) if values.size else 0
            # White is 1 for fractions, and else the end of as many bits as are used, at least 8.
            white = (
                1
                if top <= 1.5 and bands.dtype.kind == "f"
                else 2 ** max(8, int(top).bit_length()) - 1
            )
            bands = np.stack(
                [
                    (np.nan_to_num(b * np.float32(255 / white)) + 0.5).clip(0, 255).astype(np.uint8)
                    for b in bands
                ]
            )
        return np.dstack(tuple(bands))


def coded(labels: Bytes, grid: Grid, colours: Mapping[Any, tuple[int, ...]] = COLOURS) -> Raster:
    """Wrap codes, in which 0 is see-through."""
    return Raster(
        labels[None],
        grid,
        nodata=0,
        palette={int(code): colour for code, colour in colours.items()},
    )


@contextmanager
def _gdal() -> Iterator[None]:
    # The PNG shortcut takes a truncated file for a whole one.
    with warnings.catch_warnings(), rasterio.Env(GDAL_PNG_WHOLE_IMAGE_OPTIM="NO"):
        warnings.simplefilter("ignore", NotGeoreferencedWarning)
        yield


def read_raster(path: Path) -> Raster:
    """Read any raster that GDAL knows, or raise an InputError that names the file and the cause."""
    try:
        if not path.is_file():
            raise InputError(
                "it is a folder, not a picture" if path.is_dir() else "there is no such file"
            )
        if not path.stat().st_size:
            raise InputError("the file is empty")
        with _gdal():
            try:
                source = rasterio.open(path.absolute())
            except UnicodeError as error:
                raise InputError("its name is not valid UTF-8; rename it") from error
            except RasterioError as error:
                raise InputError("it is not a picture in a known format, or is damaged") from error
            with source:
                return _read(source)
    except RasterioError as error:
        raise InputError(f"{path}: the picture is truncated or damaged") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _read(source: rasterio.DatasetReader) -> Raster:
    if source.width * source.height > MAX_PIXELS:
        raise InputError(
            f"it has {source.width} x {source.height} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )
    kinds = source.colorinterp
    indexes = [index for index in source.indexes if kinds[index - 1] != ColorInterp.alpha]
    if not 0 < len(indexes) <= MAX_BANDS or "complex" in source.dtypes[0]:
        raise InputError(f"it must have 1 to {MAX_BANDS} bands of real numbers")
    grid, bands = _grid(source), source.read(indexes)
    palette = source.colormap(1) if kinds[0] == ColorInterp.palette else None
    valid = _valid(source, bands, palette)
    names = tuple(source.descriptions[index - 1] for index in indexes)
    upright = None if valid.all() else np.ascontiguousarray(grid.upright(valid))
    return Raster(grid.upright(bands), grid, upright, source.nodata, palette, names)


def _valid(
    source: rasterio.DatasetReader, bands: Array, palette: Mapping[int, tuple[int, ...]] | None
) -> Mask:
    valid: Mask = np.broadcast_to(True, source.shape)
    if ColorInterp.alpha in source.colorinterp:
        valid = source.read(source.colorinterp.index(ColorInterp.alpha) + 1) > 0
    elif MaskFlags.all_valid not in source.mask_flag_enums[0]:
        valid = source.dataset_mask() > 0
    if palette and (clear := [index for index, colour in palette.items() if colour[3] == 0]):
        valid = valid & ~np.isin(bands[0], clear)
    return valid & np.isfinite(bands).all(0) if bands.dtype.kind == "f" else valid


def _grid(source: rasterio.DatasetReader) -> Grid:
    transform, crs, (points, points_crs) = source.transform, source.crs, source.gcps
    if transform.is_identity:
        transform, crs = (from_gcps(points), points_crs) if len(points) >= 3 else (PLAIN, crs)
    if "FACADE_BASE_LINE" not in source.tags() or not crs:
        return Grid(source.shape, transform, crs, orientation=_orientation(source))
    grid = Grid(
        source.shape,
        transform,
        crs,
        Wall.from_tags(source.tags(), pyproj.CRS.from_wkt(crs.to_wkt())),
    )
    # Warping keeps the tags but not their meaning.
    with suppress(InputError):
        pixel = grid.to_wall
        assert pixel is not None
        if (
            max(abs(pixel.b), abs(pixel.d)) < 1e-3 * min(pixel.a, -pixel.e)
            and abs(pixel.c) + abs(pixel.f) < 5000
        ):
            return grid
    raise InputError(
        "it was reprojected or moved after it was placed; place the original picture again"
    )


def _orientation(source: rasterio.DatasetReader) -> int:
    """Read the EXIF orientation, which GDAL reports for JPEG alone."""
    if (passed_on := source.tags().get(_ORIENTATION)) in map(str, range(1, 9)):
        return int(passed_on)
    if source.count > 4:  # no photo, and Pillow would log as much
        return 1
    with suppress(KeyError, SyntaxError, OSError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        with _WITH_EXIF[source.driver](source.name) as image:
            # The base class reads the header only, where PNG's own would decode the picture.
            orientation = Image.Image.getexif(image)[ExifTags.Base.Orientation]
        return orientation if orientation in range(1, 9) else 1
    return 1


def write_raster(path: Path, raster: Raster) -> None:
    """Write a GeoTIFF that lies on its grid exactly as the input did."""
    grid, bands = raster.grid, list(raster.bands)
    colour = len(bands) == 3 and not any(raster.names)
    kinds = (
        [ColorInterp.red, ColorInterp.green, ColorInterp.blue]
        if colour
        else [ColorInterp.gray] + [ColorInterp.undefined] * (len(bands) - 1)
    )
    # Without alpha or nodata, QGIS paints the corners of a rotated raster black.
    if raster.nodata is None and (raster.valid is not None or not grid.transform.is_rectilinear):
        opaque = np.iinfo(bands[0].dtype).max if bands[0].dtype.kind == "u" else 255
        valid = np.ones(raster.shape, bool) if raster.valid is None else raster.valid
        bands.append(valid * bands[0].dtype.type(opaque))
        kinds.append(ColorInterp.alpha)
    profile = {
        "height": grid.shape[0],
        "width": grid.shape[1],
        "count": len(bands),
        "dtype": bands[0].dtype,
        "crs": grid.crs,
        "transform": grid.transform,
        "nodata": raster.nodata,
        "compress": "deflate",
        "zlevel": 1,
        "tiled": True,
        "interleave": "band",
        "bigtiff": "if_safer",
    }
    # GDAL only logs a failed write, such as on a full disk; Python raises it.
    with _gdal(), rasterio.MemoryFile() as memory:
        with memory.open(driver="GTiff", **profile) as target:
            if raster.palette:
                target.write_colormap(1, raster.palette)
            else:
                target.colorinterp = kinds
            target.update_tags(**(grid.wall.tags() if grid.wall else {}))
            if grid.orientation != 1:
                target.update_tags(**{_ORIENTATION: grid.orientation})
            for index, name in enumerate(raster.names, 1):
                target.set_band_description(index, name or "")
            for index, band in enumerate(bands, 1):
                target.write(grid.stored(band), index)
        path.write_bytes(memory.getbuffer())


def convert_raster(source: Path, target: Path, driver: str, crs: str | None) -> None:
    """Copy a GeoTIFF into another format, with a CRS in place of its own if one is given."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # A VRT holds no pixels, so its GeoTIFF stays beside it.
    tiff = {"GTiff": target, "VRT": target.with_name(f"{target.name}.tif")}.get(driver, source)
    if tiff != source:
        shutil.copyfile(source, tiff)
    try:
        with _gdal():
            if crs:
                with rasterio.open(tiff, "r+") as opened:
                    opened.crs = crs
            if tiff != target:
                rasterio.shutil.copy(tiff, target, driver=driver)
    except (RasterioError, CPLE_BaseError, DriverRegistrationError) as error:
        raise OutputError(
            f"{target.name}: this raster cannot be saved as {driver} ({error}); choose GeoTIFF"
        ) from error
