import ast
import configparser
import os
import subprocess
import sys
import zipfile

import pillow_heif
import pyogrio
import pytest
from PIL import Image

import facade_gis
from tests.city_samples import SOUTH_WALL, city_gml
from tests.conftest import ROOT, workbook

pytestmark = pytest.mark.xdist_group("toolbox")  # so that each QGIS is set up once


@pytest.mark.parametrize(
    "name", ["before_set_up", "set_up_explains_the_network", "finds_python_in_app_layouts"]
)
def test_new_profile(fresh, name, tmp_path):
    fresh.scenario(name, tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "every_algorithm",
        "results_load_styled",
        "results_lie_on_plain_pictures",
        "layers_as_inputs",
        "repeat_from_the_canvas",
        "other_formats",
        "in_a_model",
        "from_photo_to_map",
        "from_street_to_corrected_model",
        "many_pictures_and_training",
        "errors_and_cancel",
        "upgrade_is_noticed",
        "manual_examples",
    ],
)
def test_after_set_up(ready, name, tmp_path):
    ready.scenario(name, tmp_path)


def test_files_that_qgis_cannot_read(ready, front, tmp_path):
    pillow_heif.from_pillow(Image.fromarray(front)).save(tmp_path / "phone.heic", quality=90)
    workbook(
        tmp_path / "walls.xlsx",
        Street=[["Title"], ["image", "x0", "y0", "x1", "y1"], ["phone.heic", *SOUTH_WALL]],
    )
    with zipfile.ZipFile(tmp_path / "city.zip", "w") as archive:
        text = city_gml(tmp_path / "a.gml").read_text("utf-8")
        archive.writestr("a.gml", text.replace('srsName="EPSG:7415"', ""))
    ready.scenario("files_that_qgis_cannot_read", tmp_path)


def test_an_existing_python(fresh, tmp_path):
    fresh.scenario("an_existing_python", tmp_path, EXISTING_PYTHON=sys.executable)


def test_qgis_process(ready, picture, tmp_path):
    ready.process("plugins", "enable", "facade_toolbox")
    ready.process(
        "run", "facade_gis:parse", "--", f"INPUT={picture}", f"OUTPUT={tmp_path / 'found.gpkg'}"
    )
    assert pyogrio.read_info(tmp_path / "found.gpkg")["features"] == 20


def test_the_zip_meets_the_repository_rules(archive):
    with zipfile.ZipFile(archive) as opened:
        files = {
            name.removeprefix("facade_toolbox/"): opened.read(name) for name in opened.namelist()
        }
    assert archive.stat().st_size < 25e6
    assert {"LICENSE", "__init__.py", "library/facade_gis/data/facade.onnx"} <= set(files)
    assert {name.rpartition(".")[2] for name in files} == {"LICENSE", "py", "svg", "onnx", "txt"}
    assert b"onnxruntime" in files["library/requirements.txt"]
    metadata = configparser.ConfigParser()
    metadata.read_string(files["metadata.txt"].decode())
    assert metadata["general"]["version"] == facade_gis.__version__
    for name, source in files.items():
        if name.endswith(".py"):
            assert not any(
                word in source for word in (b"exec(", b"eval(", b"pickle", b"shell=True")
            ), name


def test_addresses_are_given_at_packaging_time(tmp_path):
    command = [sys.executable, ROOT / "qgis_plugin" / "package.py", tmp_path / "a.zip"]
    subprocess.run(command, env={**os.environ, "TRACKER": "https://example.org/t"}, check=True)
    with zipfile.ZipFile(tmp_path / "a.zip") as opened:
        assert b"\ntracker=https://example.org/t\n" in opened.read("facade_toolbox/metadata.txt")


def test_the_plugin_is_python_3_9():
    """QGIS 3.22 for Windows has no later one."""
    for path in (ROOT / "qgis_plugin").rglob("*.py"):
        assert ast.parse(path.read_text("utf-8"), feature_version=(3, 9)).body
