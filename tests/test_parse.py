"""The whole job, with the shipped network, on drawn façades."""

import json

import cv2
import numpy as np
import pyogrio
import pytest
import rasterio

import facade_gis
from facade_gis.core.classes import Label
from facade_gis.drawing import Design, draw_facade, draw_tree, paste
from facade_gis.drawing.textures import sky
from tests.conftest import assert_same_boxes, found_boxes, saved, true_boxes

DESIGNS = {
    "heights": Design(bays=("window", "small", "french", "wide", "window")),
    "stairs": Design(bays=("window", "window", "stairs", "window"), doors=(0, 2), top="flat"),
    "ribbon": Design(ribbon=True, top="none", material="panel"),
    "dormers": Design(top="dormers", material="brick", colour=(150, 80, 60)),
    "gable": Design(bays=("window",) * 3, floors=2, top="gable", margin=6),
    "shops": Design(shops=(0, 3), doors=(4,)),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_the_real_openings_are_found(name, tmp_path):
    scene = draw_facade(DESIGNS[name], seed=5)
    result = facade_gis.parse(saved(scene.image, tmp_path / "a.png"))
    for label in (Label.WINDOW, Label.DOOR, Label.SHOP):
        assert_same_boxes(found_boxes(result, label.name.lower()), true_boxes(scene, label))
    assert result.report["inferred"] == 0


@pytest.mark.parametrize("zoom", [0.25, 0.5, 4])
def test_size_does_not_matter(scene, zoom, tmp_path):
    image = cv2.resize(scene.image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    assert_same_boxes(
        found_boxes(facade_gis.parse(saved(image, tmp_path / "a.png"))) / zoom, true_boxes(scene)
    )


def test_a_green_wall_is_not_a_tree(tmp_path):
    scene = draw_facade(Design(colour=(80, 130, 65), material="boards"), seed=4)
    result = facade_gis.parse(saved(scene.image, tmp_path / "a.png"))
    assert (result.rasters["occlusion"].bands > 0).mean() < 0.01


def test_a_long_street_loses_no_window_at_tile_seams(tmp_path):
    scene = draw_facade(Design(bays=("window",) * 40, floors=5), pixels_per_metre=14)
    assert_same_boxes(
        found_boxes(facade_gis.parse(saved(scene.image, tmp_path / "a.png"))),
        true_boxes(scene),
        0.7,
    )


def nothing_to_find():
    rng = np.random.default_rng(0)
    yield draw_facade(Design(bays=("blank",) * 4, doors=(), material="brick")).image
    yield from (
        np.full(shape, 200, np.uint8)
        for shape in ((1, 1, 3), (1, 5000, 3), (300, 2, 3), (300, 400, 3))
    )
    yield np.zeros((200, 200, 3), np.uint8)
    yield rng.integers(0, 255, (300, 300, 3), np.uint8)
    park = sky(rng, (400, 500)).astype(np.uint8)
    for left in (-100, 100, 250):
        paste(park, draw_tree(rng), (left, 0, left + 400, 400))
    yield park
    wall = draw_facade(Design(bays=("blank",) * 5, doors=())).image
    paste(wall, draw_tree(rng, leaves=200), (0, 80, 380, 480))
    yield wall


@pytest.mark.parametrize("image", list(nothing_to_find()))
def test_no_window_is_invented(image, tmp_path):
    path = saved(image, tmp_path / "a.png")
    result = facade_gis.parse(path, tmp_path)
    assert result.report["windows"] == result.report["floors"] == 0
    assert pyogrio.read_info(result.folder / "openings.gpkg", "openings")["features"] == 0
    assert facade_gis.inpaint(path).rasters["inpainted"].shape == image.shape[:2]


def test_the_demo_marks_what_it_infers(tmp_path):
    result = facade_gis.demo(tmp_path)
    assert facade_gis.demo(tmp_path).folder == result.folder
    report = json.loads((tmp_path / "demo" / "report.json").read_text("utf-8"))
    assert (report["floors"], report["windows"], report["doors"], report["shops"]) == (5, 38, 1, 3)
    inferred = [
        f.properties for f in result.layers["openings"].features if f.properties["inferred"]
    ]
    assert 4 <= len(inferred) == report["inferred"] <= 9
    assert all(row["column"] <= 3 and row["floor"] in (1, 2, 3) for row in inferred)
    assert report["window_to_wall_ratio_seen"] < report["window_to_wall_ratio"]
    layers = pyogrio.list_layers(tmp_path / "demo" / "openings.gpkg")[:, 0]
    assert set(layers) == {"openings", "balconies", "openings_3d", "walls"}


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize("form", ["own", "chances", "logits", "raised", "labels"])
def test_another_models_output(scene, picture, form, tmp_path):
    path = tmp_path / "other.tif"
    chances = np.stack([(scene.labels == code) * 0.5 + 0.5 / 9 for code in (*range(1, 9), 11)])[
        :, ::2, ::2
    ]
    if form == "own":
        path = facade_gis.classify(picture, tmp_path).folder / "scores.tif"
    elif form == "labels":
        saved(scene.labels, path)
    else:
        with rasterio.open(
            path, "w", width=chances.shape[2], height=chances.shape[1], count=9, dtype="float32"
        ) as file:
            file.write(chances if form == "chances" else np.log(chances) + 10 * (form == "raised"))
    result = facade_gis.parse(picture, **{"labels" if form == "labels" else "scores": path})
    assert_same_boxes(found_boxes(result), true_boxes(scene))


def test_vectorize_needs_the_picture_for_shop_fronts(tmp_path):
    scene = draw_facade(DESIGNS["shops"], seed=5)
    labels = saved(scene.labels, tmp_path / "labels.png")
    alone = facade_gis.vectorize(labels, tmp_path, vector_format="geojson")
    assert_same_boxes(found_boxes(alone), true_boxes(scene), 0.9)
    assert alone.report["shops"] == 0 and "picture" in alone.report["notes"][0]
    features = json.loads((alone.folder / "openings.geojson").read_text())["features"]
    assert {len(feature["geometry"]["coordinates"][0]) for feature in features} == {5}
    both = facade_gis.vectorize(labels, image=saved(scene.image, tmp_path / "a.png"))
    assert_same_boxes(found_boxes(both, "shop"), true_boxes(scene, Label.SHOP))
