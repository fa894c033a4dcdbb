"""Layers and spreadsheets as people keep them: any format, any spelling of names and numbers."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pyproj
import shapely

from facade_gis.errors import InputError

Bounds = tuple[float, float, float, float]
#: What a column may be called, in lower case and with `_` between words.
COLUMNS = {
    "image": ("image", "picture", "photo", "image_path", "file", "filename", "path"),
    "base_height": ("base_height", "base_height_m", "base_z", "base", "ground_height"),
    "height": ("height", "height_m", "wall_height"),
    "footprint_height": ("height", "height_m", "measuredheight", "building_height"),
    "wall_id": ("wall_id",),
    "building_id": ("building_id", "gml_id", "identificatie", "osm_id"),
}
_LAYER = "|layername="  # after a path, as in QGIS
_BATCH = 20_000


@dataclass(frozen=True)
class Row:
    """`number` counts features, or a text file's lines, from 1."""

    number: int
    geometry: shapely.Geometry | None
    values: dict[str, Any]
    #: Whether a comma parts the file's columns, and so is unlikely to be its decimal mark.
    commas: bool = False
    #: The values in the order of the table's fields.
    cells: Sequence[Any] = ()

    def text(self, *names: str) -> str | None:
        """Return the first of these columns that is filled in."""
        for value in map(self.values.get, names):
            if isinstance(value, float):
                value = None if math.isnan(value) else int(value) if value.is_integer() else value
            if value is not None and str(value).strip():
                return str(value).strip()
        return None

    def figure(self, *names: str) -> float | None:
        text = self.text(*names)
        if text is None:
            return None
        digits = re.sub(r"[\s']|m$", "", text).replace("\N{MINUS SIGN}", "-")
        if self.commas and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", digits):
            raise InputError(f"{text!r} could be a fraction or thousands; write it with a point")
        marks = re.findall("[.,]", digits)
        decimal = marks[-1] if marks and marks.count(marks[-1]) == 1 else None
        digits = re.sub("[.,]", lambda mark: "." if mark[0] == decimal else "", digits)
        try:
            if math.isfinite(value := float(digits)):
                return value
        except ValueError:
            pass
        raise InputError(f"its {names[0]} is {text!r}, which is not a number")


def column_names(fields: Mapping[str, str] | None) -> dict[str, tuple[str, ...]]:
    """Return `COLUMNS`, with the user's own names in place of ours."""
    if unknown := (fields or {}).keys() - COLUMNS.keys():
        raise InputError(f"{min(unknown)!r} is none of the fields {', '.join(COLUMNS)}")
    return COLUMNS | {key: (_plain(name),) for key, name in (fields or {}).items()}


def layers_in(path: Path) -> dict[str, str | None]:
    """Return the name and geometry type of each layer."""
    import pyogrio  # a second GDAL, which a run with no vectors need not load

    path = Path(str(path).partition(_LAYER)[0])
    if not path.exists():
        raise InputError(f"{path}: there is no such file")
    try:
        return dict(pyogrio.list_layers(path).tolist())
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise InputError(f"{path}: it cannot be read as a vector layer") from error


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
        import pyogrio

        file, _, named = str(path).partition(_LAYER)
        self._layer = named or layer or next(iter(layers_in(path)), None)
        self.path = path = Path(file)
        try:
            facts = pyogrio.read_info(path, layer=self._layer)
            crs = facts["crs"] and pyproj.CRS.from_user_input(facts["crs"])
        except (
            pyogrio.errors.DataSourceError,
            pyogrio.errors.DataLayerError,
            IndexError,
            pyproj.exceptions.CRSError,
        ) as error:
            raise InputError(f"{path}: it cannot be read as a vector layer") from error
        # This is how a GeoPackage says that it has none.
        self.crs: pyproj.CRS | None = crs if crs and not crs.name.startswith("Undefined") else None
        self.fields: list[str] = facts["fields"].tolist()
        # A shapefile cuts names after ten letters.
        whole = {name[:10]: name for names in COLUMNS.values() for name in reversed(names)}
        self.names = [whole.get(name, name) for name in map(_plain, self.fields)]

    def rows(self, within: Bounds | None = None) -> Iterator[Row]:
        from pyogrio import errors, raw

        for start in count(0, _BATCH):
            try:
                _, _, geometries, columns = raw.read(
                    self.path, layer=self._layer, bbox=within, skip_features=start,
                    max_features=_BATCH, datetime_as_string=True,
                )  # fmt: skip
            except (errors.DataSourceError, errors.DataLayerError) as error:
                raise InputError(f"{self.path}: it is damaged ({error})") from error
            size = len(columns[0]) if geometries is None and len(columns) else 0
            shapes = (
                [None] * size
                if geometries is None
                else shapely.from_wkb(geometries, on_invalid="ignore")
            )
            lists = [column.tolist() for column in columns]
            for index, shape in enumerate(shapes):
                cells = [column[index] for column in lists]
                values = dict(zip(self.names, cells, strict=True))
                yield Row(start + index + 1, shape or None, values, cells=cells)
            if len(shapes) < _BATCH:
                return


def read_csv(path: Path, needed: Sequence[str]) -> tuple[list[str], list[Row]]:
    """Read the rows below the first line that has one of the `needed` columns."""
    try:
        text = path.read_text("utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for header in reader:
                names = [_plain(name) for name in header]
                if len(names) > 1 and any(name in names for name in needed):
                    return names, [
                        Row(
                            reader.line_num,
                            None,
                            dict(zip(names, cells, strict=False)),
                            separator == ",",
                        )
                        for cells in reader
                        if any(cell.strip() for cell in cells)
                    ]
    except UnicodeError as error:
        raise InputError(f"{path}: it is not UTF-8 text; save it as CSV UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except csv.Error as error:
        raise InputError(f"{path}: it is not a CSV table ({error})") from error
    return [], []


def _plain(name: str) -> str:
    """Lose case, spacing, and a unit in brackets."""
    return re.sub(r"[\W_]+", "_", re.sub(r"[(\[]m[)\]]", "", name.lower())).strip("_")
