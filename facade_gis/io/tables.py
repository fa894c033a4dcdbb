"""Vector layers in any format that GDAL reads."""

import glob
import os
import re
import shutil
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import pyproj
import shapely

from facade_gis.core.errors import InputError
from facade_gis.io.geojson import check_geojson
from facade_gis.io.rows import Header, Row

Bounds = tuple[float, float, float, float]
_LAYER = "|layername="  # after a path, as in QGIS
_BATCH = 20_000
_TYPES = {"int": int, "flo": float, "boo": bool}  # by the start of a dtype's name


def split_layer(path: Path) -> tuple[Path, str | None]:
    """Return a file, and the layer that is named after it."""
    file, _, layer = str(path).partition(_LAYER)
    return Path(file), layer or None


def layers_in(path: Path) -> dict[str, str | None]:
    """Return the name and geometry type of each layer."""
    with _opened(split_layer(path)[0]) as (pyogrio, source):
        return dict(pyogrio.list_layers(source).tolist())


def only_layer(path: Path, geometry: str, preferred: str | None = None) -> str | None:
    """Return the one layer of a file that can be meant, or refuse to guess."""
    layers = layers_in(path)
    names = [name for name, kind in layers.items() if geometry in (kind or "")]
    if len(names) > 1 and preferred not in names and _LAYER not in str(path):
        raise InputError(
            f"{path}: it has the layers {', '.join(names)}; name one, as in "
            f'"{path.name}{_LAYER}{names[-1]}"'
        )
    return preferred if preferred in layers else next(iter(names), None)


class Table:
    """One layer of a file that GDAL reads, by default the first."""

    def __init__(self, path: Path, layer: str | None = None) -> None:
        self.path, named = split_layer(path)
        self._layer = named or layer or next(iter(layers_in(path)), None)
        is_json = _is_json(self.path)
        with _opened(self.path) as (pyogrio, source):
            facts = pyogrio.read_info(source, layer=self._layer, force_total_bounds=is_json)
            crs = facts["crs"] and pyproj.CRS.from_user_input(facts["crs"])
        # A GeoPackage says so if it has none, and GDAL takes GeoJSON that has none for degrees.
        unstated = not crs or crs.name.startswith("Undefined")
        unstated |= bool(crs and is_json and crs.is_geographic and not _in_degrees(facts))
        self.crs: pyproj.CRS | None = None if unstated else crs
        types = (_TYPES.get(str(dtype)[:3], str) for dtype in facts["dtypes"])
        self.header = Header(facts["fields"].tolist(), types)

    def rows(self, within: Bounds | None = None) -> Iterator[Row]:
        with _opened(self.path, checked=True) as (pyogrio, source):
            for start in count(0, _BATCH):
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Non closed ring|Several features with id")
                    _, _, geometries, columns = pyogrio.raw.read(
                        source, layer=self._layer, bbox=within, skip_features=start,
                        max_features=_BATCH, datetime_as_string=True,
                    )  # fmt: skip
                size = len(columns[0]) if geometries is None and len(columns) else 0
                shapes = (
                    [None] * size
                    if geometries is None
                    else shapely.from_wkb(geometries, on_invalid="fix")
                )
                lists = [column.tolist() for column in columns]
                for index, shape in enumerate(shapes):
                    cells = [column[index] for column in lists]
                    yield Row(self.path.name, start + index + 1, shape or None, self.header, cells)
                if len(shapes) < _BATCH:
                    return


def no_crs(path: Path) -> InputError:
    degrees = " and is not in degrees" * _is_json(path)
    return InputError(f"{path}: it does not state its CRS{degrees}; give one such as EPSG:28992")


def _is_json(path: Path) -> bool:
    return path.suffix.lower() in (".geojson", ".json")


def _in_degrees(facts: dict[str, Any]) -> bool:
    west, south, east, north = facts["total_bounds"] or (0, 0, 0, 0)
    return max(-west, east) <= 360 and max(-south, north) <= 90


@contextmanager
def _opened(path: Path, *, checked: bool = False) -> Iterator[tuple[Any, Path]]:
    """Yield pyogrio and the path to give it, and put its errors in the user's words."""
    import pyogrio  # a second GDAL, which a run with no vectors need not load

    if not path.exists():
        raise InputError(f"{path}: there is no such file")
    if _is_json(path) and not checked:
        check_geojson(path)
    # Else GDAL asks the service that a saved WFS reply came from for its schema.
    is_old = pyogrio.__gdal_version__ < (3, 10)
    pyogrio.set_gdal_config_options({f"GML_DOWNLOAD_{'WFS_' * is_old}SCHEMA": "NO"})
    errors = pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError
    try:
        with _alias(path.absolute()) as source:
            yield pyogrio, source
    except (*errors, IndexError, UnicodeError, pyproj.exceptions.CRSError) as error:
        where = "".join(re.findall(r"At line \d+, character \d+", str(error))).lower()
        raise InputError(f"{path}: it cannot be read as a vector layer {where}".strip()) from error


@contextmanager
def _alias(path: Path) -> Iterator[Path]:
    """Read GML elsewhere, since GDAL writes a .gfs beside it; so too a path with a "!".

    pyogrio takes that for the start of an archive's content.
    """
    if "!" not in str(path) and path.suffix.lower() not in (".gml", ".xml"):
        yield path
        return
    link = shutil.copyfile if os.name == "nt" else os.symlink  # Windows grants links to few
    with tempfile.TemporaryDirectory() as folder:
        for file in {path, *path.parent.glob(f"{glob.escape(path.stem)}.*")}:
            if file.suffix.lower() != ".gfs":
                link(file, Path(folder, file.name.replace("!", "_")))
        yield Path(folder, path.name.replace("!", "_"))
