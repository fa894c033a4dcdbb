"""Files that released versions wrote keep their meaning. See stored/README.md."""

import json
import shutil
from pathlib import Path

import pytest
import shapely

import facade_gis
from facade_gis.io.tables import Table
from tests import city_checks as checks
from tests.city_samples import city_json

STORED = Path(__file__).with_name("stored") / "0.2.1"


def test_a_placed_raster():
    report = facade_gis.parse(STORED / "placed.tif").report
    assert (report["wall_id"], report["building_id"], report["windows"]) == ("front", "house-0", 7)
    assert report["base_height_m"] is None  # it says 0, which meant that none was given
    assert (report["length_m"], report["top_height_m"]) == pytest.approx((10, 7), abs=0.01)


def test_an_edited_geopackage(tmp_path):
    content = json.loads(city_json(tmp_path / "a.json").read_text())
    content["transform"]["translate"][2] = 30
    (tmp_path / "a.json").write_text(json.dumps(content))
    (tmp_path / "placed").mkdir()
    path = Path(shutil.copy(STORED / "openings.gpkg", tmp_path / "placed"))
    facade_gis.enrich(tmp_path / "a.json", tmp_path / "b.json", openings=path)
    faces = checks.read_faces(tmp_path / "b.json")["house-0"][3]
    sills = sorted(rings[0][:, 2].min() for kind, rings in faces if kind == "Window")
    assert sills == pytest.approx([30.9] * 3 + [34.25] * 2, abs=0.1)
    assert "oak" in (tmp_path / "b.json").read_text("utf-8")

    facade_gis.parse(STORED / "placed.tif", tmp_path)
    assert path.with_suffix(".edited-1.gpkg").read_bytes() == (STORED / path.name).read_bytes()


def test_a_trained_model():
    """It learned windows that are wider than the shipped model's, and still gives those."""
    result = facade_gis.parse(STORED / "placed.tif", model=STORED / "trained.onnx")
    found = [shape for shape, _ in result.layers["openings"].features]
    then = [row.geometry for row in Table(STORED / "trained.geojson").rows()]
    assert shapely.bounds(found) == pytest.approx(shapely.bounds(then), abs=0.05)
    widths = [values["width_m"] for _, values in result.layers["openings"].features]
    assert sorted(widths)[1] > 1.45
