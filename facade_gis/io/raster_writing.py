"""GeoTIFFs that lie on their input, and copies of them in other formats."""

import shutil
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.enums import ColorInterp
from rasterio.errors import DriverRegistrationError, RasterioError

from facade_gis.core.errors import OutputError
from facade_gis.core.rasters import Raster
from facade_gis.io.raster_reading import ORIENTATION_TAG, TEXEL_TAG, quiet_gdal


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
        "interleave": "band",
        "bigtiff": "if_safer",
    }
    if not colour:  # a photo would take long to shrink by little
        profile |= {"compress": "deflate", "zlevel": 1, "tiled": True}
    # GDAL only logs a failed write, such as on a full disk; Python raises it.
    with quiet_gdal(), rasterio.MemoryFile() as memory:
        with memory.open(driver="GTiff", **profile) as target:
            if raster.palette:
                target.write_colormap(1, raster.palette)
            else:
                target.colorinterp = kinds
            target.update_tags(**raster.tags, **(grid.wall.tags() if grid.wall else {}))
            if grid.orientation != 1:
                target.update_tags(**{ORIENTATION_TAG: grid.orientation})
            if raster.texel:
                target.update_tags(**{TEXEL_TAG: raster.texel})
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
        with quiet_gdal():
            if crs:
                with rasterio.open(tiff, "r+") as opened:
                    opened.crs = crs
            if tiff != target:
                rasterio.shutil.copy(tiff, target, driver=driver)
    except (RasterioError, CPLE_BaseError, DriverRegistrationError) as error:
        raise OutputError(
            f"{target.name}: this raster cannot be saved as {driver} ({error}); choose GeoTIFF"
        ) from error
