"""Vector layers in memory, and the files they come from and go to."""

import shutil
import tempfile
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from pyproj import Transformer
from pyproj.exceptions import ProjError
from rasterio.crs import CRS
from rasterio.features import rasterize

from facade_gis.arrays import Mask
from facade_gis.errors import InputError
from facade_gis.geo.grid import Grid

FORMATS = ("gpkg", "geojson")
_DTYPES: dict[type, Any] = {str: object, int: np.int32, float: np.float64, bool: np.bool_}


class Feature(NamedTuple):
    geometry: shapely.Geometry
    properties: dict[str, Any]


@dataclass(frozen=True)
class Layer:
    """Features of one geometry type. `fields` gives each property's type."""

    geometry_type: str
    fields: Mapping[str, type]
    features: list[Feature]


def is_vector(path: Path) -> bool:
    return path.suffix.lower() in (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".gml")


def read_features(path: Path, grid: Grid) -> list[Feature]:
    """Read a file's first layer into pixels of the upright picture, with lower-case field names."""
    from pyogrio import raw
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        meta, _, geometries, columns = raw.read(path, layer=0, force_2d=True)
        shapes = shapely.from_wkb([] if geometries is None else geometries, on_invalid="ignore")
        if grid.crs and meta["crs"]:
            to_crs = Transformer.from_crs(meta["crs"], grid.crs.to_wkt(), always_xy=True)
            shapes = shapely.transform(shapes, to_crs.transform, interleaved=False)
    except (DataSourceError, DataLayerError) as error:
        raise InputError(f"{path}: it cannot be read as a vector layer") from error
    except ProjError as error:
        raise InputError(f"{path}: its CRS cannot be converted to the picture's") from error
    shapes = shapely.transform(shapes, lambda x, y: ~grid.to_map @ (x, y), interleaved=False)
    names = [name.lower() for name in meta["fields"]]
    return [
        Feature(shape, {name: column[index] for name, column in zip(names, columns, strict=True)})
        for index, shape in enumerate(shapes)
        if shape
    ]


def read_covered(path: Path, grid: Grid) -> Mask:
    """Return the pixels of the upright picture that a file's polygons cover."""
    shapes = [shape for shape, _ in read_features(path, grid) if shape.area > 0]
    covered = np.zeros(grid.upright_shape, np.uint8)
    if not shapes or not rasterize(shapes, out=covered).any():
        raise InputError(f"{path}: it has no polygon that lies on the picture")
    return covered > 0


def write_layers(
    stem: Path, layers: Mapping[str, Layer], crs: CRS | None, vector_format: str
) -> None:
    """Write one GeoPackage at `stem`, or beside it one GeoJSON file for each layer."""
    # pyogrio takes a "!" in the user's folders for the start of an archive's content.
    with tempfile.TemporaryDirectory() as plain:
        _write(Path(plain, stem.name), layers, crs, vector_format)
        for path in Path(plain).iterdir():
            shutil.copyfile(path, stem.with_name(path.name))


def _write(stem: Path, layers: Mapping[str, Layer], crs: CRS | None, vector_format: str) -> None:
    from pyogrio import raw  # a second GDAL, which a run with no vectors need not load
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
