"""Opening a model of any format."""

import codecs
import re
import sqlite3
from contextlib import suppress
from pathlib import Path

from facade_gis.city.citygml import CityGml
from facade_gis.city.cityjson import CityJson
from facade_gis.city.model import CityFile
from facade_gis.city.storage import DAMAGED, ModelFile, members_of
from facade_gis.core.errors import InputError, OutputError

# A model's suffixes: as it is, and also packed.
_PLAIN = (".gml", ".xml", ".citygml", ".json", ".jsonl", ".cityjson")
SUFFIXES = (*_PLAIN, ".gz", ".zip")
# What the start of a city model holds, and that of a GIS layer.
_CITY = re.compile(
    rb'"City(JSON|Objects)"|<(\w+:)?CityModel\b|xmlns[:\w]*=.http://www.opengis.net/citygml'
)
_LAYER = re.compile(rb'FeatureCollection|"features"')


def models_in(path: Path, unpacked: Path | None = None) -> list[ModelFile]:
    """Return a file, or the models in a zip. Its other files are to be `unpacked` there."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        return [ModelFile(path)]
    files = (ModelFile(path, name, unpacked) for name in members_of(path))
    return [f for f in files if f.name.lower().endswith(_PLAIN) and _CITY.search(_start(f))]


def is_model(path: Path) -> bool:
    """Tell a city model from a GIS layer, which may end in .json, .gml or .zip too."""
    if path.suffix and path.suffix.lower() not in SUFFIXES:
        return False
    starts = map(_start, models_in(path))
    return any(_CITY.search(start) or not _LAYER.search(start) for start in starts)


def open_model(source: Path | ModelFile, crs_name: str | None = None) -> CityFile:
    """Tell the format by the first character, and check the whole file's syntax.

    `crs_name` takes the place of the CRS that the model names.
    """
    file = ModelFile(source) if isinstance(source, Path) else source
    try:
        if not file.path.is_file():
            raise InputError("there is no such file")
        with file.open() as opened:
            start = opened.read(400).lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16 + b"\0 \t\r\n")[:1]
        if start not in (b"{", b"<"):
            raise InputError("it is neither CityJSON nor CityGML")
        return CityJson(file, crs_name) if start == b"{" else CityGml(file, crs_name)
    except DAMAGED as error:
        raise InputError(f"{file}: the archive is damaged ({error})") from error
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from error
    except sqlite3.OperationalError as error:
        raise OutputError(f"the folder for temporary files cannot be used: {error}") from error
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _start(file: ModelFile) -> bytes:
    with suppress(OSError, *DAMAGED), file.open() as opened:
        return opened.read(10**5).replace(b"\0", b"")  # so that UTF-16 reads as text too
    return b""
