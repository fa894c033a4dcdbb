"""Which Python runs the library, and whether it is ready."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from qgis.core import QgsApplication, QgsSettings

from .text import tr

LIBRARY = Path(__file__).with_name("library")
REQUIREMENTS = LIBRARY / "requirements.txt"
SETTING = "facade_gis/python"
VARIABLE = "FACADE_GIS_PYTHON"


def home() -> Path:
    """The private environment. It is outside the plugin's folder, which an upgrade deletes."""
    return Path(QgsApplication.qgisSettingsDirPath()) / "facade_gis"


def private_python() -> Path:
    return home() / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def stamp() -> Path:
    """Written last by set-up, so that an interrupted one does not count."""
    return home() / "installed.txt"


def wanted() -> str:
    metadata = Path(__file__).with_name("metadata.txt").read_text("utf-8").splitlines()
    return (
        next(line for line in metadata if line.startswith("version="))
        + "\n"
        + REQUIREMENTS.read_text()
    )


def chosen_python() -> str:
    """The interpreter that the user named, if any."""
    return os.environ.get(VARIABLE) or QgsSettings().value(SETTING, "", str)


def python() -> str:
    return chosen_python() or str(private_python())


def problem() -> str | None:
    """Say what stands in the way of running an algorithm."""
    if chosen_python():
        if shutil.which(chosen_python()):
            return None
        origin = VARIABLE if os.environ.get(VARIABLE) else tr("Façade Toolbox > Set up")
        return tr("There is no Python at {}; correct that in {}.").format(chosen_python(), origin)
    if not (stamp().is_file() and private_python().exists()):
        return tr(
            "Run Façade Toolbox > Set up in the Processing Toolbox first; it installs what "
            "this needs."
        )
    if stamp().read_text() != wanted():
        return tr("The plugin was upgraded; run Façade Toolbox > Set up once more.")
    return None


def base_pythons() -> list[str]:
    """Return interpreters to try. In QGIS for Windows and macOS, sys.executable is QGIS itself."""
    prefix, programs = Path(sys.base_prefix), Path(sys.executable).parent
    versioned = "python{}.{}".format(*sys.version_info)
    places = [
        prefix / "python.exe",  # OSGeo4W's apps/Python3xx, and conda
        prefix / "bin" / versioned,  # Linux and conda
        programs / "bin" / "python3",  # QGIS.app/Contents/MacOS/bin
        programs / "python",  # QGIS.app/Contents/MacOS
        programs / "python3.exe",  # OSGeo4W's bin
    ]
    found = [str(place) for place in places if place.is_file()]
    on_path = (shutil.which(name) for name in ("python3", "python", "py"))
    return list(dict.fromkeys(found + [path for path in on_path if path]))


def child_variables() -> dict[str, str]:
    """Return QGIS's variables, less those that point to its own Python, GDAL, PROJ and Qt."""
    own = ("PYTHON", "PROJ_", "GDAL_", "QT_")
    return {name: value for name, value in os.environ.items() if not name.upper().startswith(own)}
