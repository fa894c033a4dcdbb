"""What we wrote into a folder, so that a later run can tell it from the user's work."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from facade_gis.io.vectors import edited_layers

_SQLITE_HEADER = 100  # bytes, with counters that change when QGIS merely opens a GeoPackage
# All that GDAL puts in an .aux.xml file when a raster is merely shown.
_STATISTICS = re.compile(rb'/|PAM|Metadata|MDI key="STATISTICS_|Hist|Bucket|IncludeOut|Approx')


class Entry(NamedTuple):
    command: str
    digest: str


def record_name(prefix: str = "") -> str:
    return f".{prefix}written.json"


def read_record(folder: Path, prefix: str = "") -> dict[str, Entry]:
    """Return an entry for each file name. Releases before 0.3 left none."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        entries = json.loads((folder / record_name(prefix)).read_bytes())
        return {name: Entry(*entry) for name, entry in entries.items()}
    return {}


def digest(path: Path) -> str:
    """Hash a file, with what SQLite or GDAL keep beside it that changes its meaning."""
    content = hashlib.sha256()
    with path.open("rb") as file:
        file.seek(_SQLITE_HEADER * (path.suffix == ".gpkg"))
        while block := file.read(1 << 20):
            content.update(block)
    with suppress(FileNotFoundError):
        if Path(f"{path}-wal").stat().st_size:  # edits that have not reached the file yet
            content.update(b"wal")
    with suppress(FileNotFoundError):
        tags = Path(f"{path}.aux.xml").read_bytes().split(b"<")[1:]
        content.update(b"".join(tag for tag in tags if not _STATISTICS.match(tag)))
    return content.hexdigest()


def has_corrections(path: Path) -> bool:
    """Tell whether the features of a vector file are known to differ from what we wrote."""
    if (edited := edited_layers(path)) is not None:
        return bool(edited & {"openings", "openings_3d", "walls"})
    entry = read_record(path.parent).get(path.name)
    return bool(entry and path.is_file() and entry.digest != digest(path))
