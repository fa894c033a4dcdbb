"""Vector layers in memory, and the files they come from and go to."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.crs import CRS
from rasterio.features import rasterize

from facade_gis.arrays import Array, Mask
from facade_gis.errors import InputError
from facade_gis.geo.grid import Grid

FORMATS = ("gpkg", "geojson")
_DTYPES: dict[type, Any] = {str: object, int: np.int32, float: np.float64, bool: np.bool_}


class Feature(NamedTuple):
    geometry: shapely.Geometry
    properties: dict[str, Any]


@dataclass(frozen=True)
class Layer:
    """Features of one geometry type. `fields` gives each property's type, so that none is needed."""

    geometry_type: str
    fields: Mapping[str, type]
    features: list[Feature]


def corners(box: tuple[float, float, float, float], transform: Affine) -> Array:
    """Return a pixel box's corners, counter-clockwise from the bottom left as one looks at it."""
    x0, y0, x1, y1 = box
    return np.array([transform @ corner for corner in ((x0, y1), (x1, y1), (x1, y0), (x0, y0))])


def is_vector(path: Path) -> bool:
    return path.suffix.lower() in (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".gml")


def read_covered(path: Path, grid: Grid) -> Mask:
    """Return the pixels of the upright picture that the polygons of a file's first layer cover."""
    from pyogrio import raw
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        meta, _, geometries, _ = raw.read(path, layer=0, columns=[], force_2d=True)
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"{path}: it cannot be read as a layer of polygons") from error
    shapes = shapely.from_wkb([] if geometries is None else geometries)
    shapes = shapes[shapely.get_dimensions(shapes) == 2]
    if grid.crs and meta["crs"]:
        shapes = shapely.transform(
            shapes,
            Transformer.from_crs(meta["crs"], grid.crs.to_wkt(), always_xy=True).transform,
            interleaved=False,
        )
    covered = (
        rasterize(shapes, grid.upright_shape, transform=grid.to_map, dtype="uint8") > 0
        if len(shapes)
        else None
    )
    if covered is None or not covered.any():
        raise InputError(f"{path}: it has no polygon that lies on the picture")
    return covered


def write_layers(
    stem: Path, layers: Mapping[str, Layer], crs: CRS | None, vector_format: str
) -> None:
    """Write one GeoPackage at `stem`, or beside it one GeoJSON file for each layer."""
    from pyogrio import raw  # a second GDAL, which a run that writes no vectors need not load
    from pyogrio.errors import DataLayerError, DataSourceError

    for name, layer in layers.items():
        packaged = vector_format == "gpkg"
        columns = [
            np.array([feature.properties[field] for feature in layer.features], _DTYPES[kind])
            for field, kind in layer.fields.items()
        ]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "'crs' was not provided")
            try:
                raw.write(
                    str(
                        stem.with_suffix(".gpkg") if packaged else stem.with_name(f"{name}.geojson")
                    ),
                    shapely.to_wkb(
                        np.array([feature.geometry for feature in layer.features], object),
                        flavor="iso",
                    ),
                    columns,
                    list(layer.fields),
                    layer=name,
                    driver="GPKG" if packaged else "GeoJSON",
                    geometry_type=layer.geometry_type,
                    crs=crs.to_wkt() if crs else None,
                    # The GDAL of older QGIS releases warns about any later version.
                    dataset_options={"VERSION": "1.2"} if packaged else None,
                )
            except (DataSourceError, DataLayerError) as error:
                raise OSError(str(error)) from error
