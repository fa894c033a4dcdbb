"""The zip, by the rules of QGIS's plugin repository, and under Qt 6."""

import ast
import configparser
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import facade_gis
from tests.conftest import ROOT, missing

ADDRESSES = {
    "EMAIL": "someone@example.org",
    **{
        name: f"https://example.org/{name.lower()}"
        for name in ("REPOSITORY", "TRACKER", "HOMEPAGE")
    },
}


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    path = tmp_path_factory.mktemp("published") / "a.zip"
    command = [sys.executable, ROOT / "qgis_plugin" / "package.py", path]
    subprocess.run(command, env=os.environ | ADDRESSES, check=True)
    assert path.stat().st_size < 25e6
    with zipfile.ZipFile(path) as opened:
        assert {name.partition("/")[0] for name in opened.namelist()} == {"facade_toolbox"}
        opened.extractall(path.parent)
    return path.with_name("facade_toolbox")


def test_its_files(unpacked):
    names = {p.relative_to(unpacked).as_posix() for p in unpacked.rglob("*") if p.is_file()}
    needed = "LICENSE", "__init__.py", "requirements.txt", "library/facade_gis/data/facade.onnx"
    assert set(needed) <= names and not [name for name in names if re.search(r"(^|/)\.", name)]
    assert {name.rpartition(".")[2] for name in names} == {"LICENSE", "py", "svg", "onnx", "txt"}


def test_its_metadata(unpacked):
    parser = configparser.ConfigParser()
    parser.read(unpacked / "metadata.txt", "utf-8")
    metadata = parser["general"]
    required = "name description about version author email tracker repository qgisMinimumVersion"
    assert all(metadata.get(key) for key in required.split())
    assert all(metadata[name] == value for name, value in ADDRESSES.items())
    assert metadata["version"] == facade_gis.__version__ and "/" not in metadata["author"]
    assert metadata["qgisMaximumVersion"].startswith("4.") and "supportsQt6" not in metadata
    assert metadata["category"] in ("Raster", "Vector", "Database", "Mesh", "Web")
    assert (unpacked / metadata["icon"]).is_file()


def test_bandit_finds_nothing(unpacked):
    command = [sys.executable, "-m", "bandit", "-q", "-r", unpacked]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr


def test_the_plugin_is_python_3_9():
    """QGIS 3.22 for Windows has no later one."""
    for path in (ROOT / "qgis_plugin").rglob("*.py"):
        assert ast.parse(path.read_text("utf-8"), feature_version=(3, 9)).body


def test_its_qt_code_runs_under_pyqt6(unpacked):
    if subprocess.run([sys.executable, "-c", "import PyQt6.QtWidgets"]).returncode:
        missing("PyQt6 cannot be loaded")
    command = [sys.executable, "-B", Path(__file__).with_name("under_qt6.py"), unpacked.parent]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
