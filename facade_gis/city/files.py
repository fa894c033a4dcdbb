"""Opening a model of any format, and finding the images that it names."""

import codecs
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from facade_gis.city.citygml import CityGml
from facade_gis.city.cityjson import CityJson
from facade_gis.city.model import CityFile
from facade_gis.errors import InputError

SUFFIXES = (".gml", ".xml", ".citygml", ".json", ".jsonl", ".cityjson")
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]+:|[/\\]{2}")  # a URL or a network share


def is_model(path: Path) -> bool:
    """Tell a city model from a GIS layer, which may end in .json or .gml too."""
    if path.suffix and path.suffix.lower() not in SUFFIXES:
        return False
    with suppress(OSError), path.open("rb") as file:
        found = re.search(
            rb'City(JSON|Objects|Model)|(FeatureCollection|"features")', file.read(10**5)
        )
        return not (found and found[2])
    return True


def open_model(path: Path) -> CityFile:
    """Tell the format by the first character, and check the whole file's syntax."""
    try:
        if not path.is_file():
            raise InputError("there is no such file")
        with path.open("rb") as file:
            start = file.read(400).lstrip(codecs.BOM_UTF8 + codecs.BOM_UTF16 + b"\0 \t\r\n")[:1]
        if start not in (b"{", b"<"):
            raise InputError("it is neither CityJSON nor CityGML")
        return CityJson(path) if start == b"{" else CityGml(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def image_path(model: Path, link: str) -> Path | None:
    """Return the local file that a model's link names, or None. Nothing is ever fetched."""
    for spelling in (link, unquote(link)):
        path = model.parent / spelling.replace("\\", "/")
        if not _ELSEWHERE.match(spelling) and os.path.isfile(path):
            return path
    return None


def relinked(link: str, model: Path, folder: Path) -> str:
    """Return a link that leads from `folder` to where it led from the model."""
    if not link or _ELSEWHERE.match(link) or re.match(r"[/\\]|[A-Za-z]:", link):
        return link
    home = model.parent.resolve()
    try:
        way = Path(os.path.relpath(home, folder.resolve())).as_posix()
    except ValueError:  # another drive
        way = home.as_posix()
    return link if way == "." else os.path.normpath(f"{way}/{link}").replace("\\", "/")
