"""Quality floors on real pictures that the network did not learn from."""

import json

import numpy as np
import pytest
import shapely
from PIL import Image

import facade_gis
from benchmarks import scoring
from facade_gis.core.classes import Label
from facade_gis.training.recipe import corpus, targets


@pytest.mark.parametrize(
    ("name", "precision", "recall"),
    [("ecp", 0.96, 0.96), ("artdeco", 0.94, 0.93), ("graz50", 0.91, 0.97), ("cmp", 0.88, 0.89)],
)
def test_windows_of_validation_pictures(data, name, precision, recall):
    counted = scoring.Tally()
    for path in corpus.split(data / "facades", name)[1][:12]:
        truth = np.array(Image.open(path.with_suffix(".png")))
        counted += scoring.tally_labels(truth, facade_gis.parse(path).rasters["labels"].bands[0])
    assert counted.precision >= precision, counted
    assert counted.recall >= recall, counted


def test_amsterdam_walls(data, tmp_path):
    folder, floors = data / "city" / "amsterdam_facades", []
    for wall in json.loads((folder / "walls.geojson").read_text())["features"]:
        row, ends = wall["properties"], wall["geometry"]["coordinates"]
        heights = {"base_height": row["base_z"], "top_height": row["base_z"] + row["height"]}
        placed = facade_gis.place(
            folder / row["image"], tmp_path, line=np.ravel(ends), crs=28992, **heights
        )
        result = facade_gis.parse(placed.folder / "placed.tif")
        upstairs = [
            f.properties
            for f in result.layers["openings"].features
            if f.properties["floor"] in (1, 2, 3)
        ]
        assert sorted(window["column"] for window in upstairs) == [0, 0, 0, 1, 1, 1, 2, 2, 2]
        floors.append(result.report["floors"])
        assert all(
            0.9 < window["width_m"] < 1.4 and 1.6 < window["height_m"] < 2.8 for window in upstairs
        )
        assert 0.2 < result.report["window_to_wall_ratio"] < 0.45
        corners = shapely.points(
            shapely.get_coordinates([f.geometry for f in result.layers["openings_3d"].features])
        )
        assert shapely.distance(corners, shapely.LineString(ends)).max() < 1e-3
    assert floors.count(4) >= 4  # a dormer counts as a floor where its roof is taken for wall


def test_no_street_photo_is_both_learned_from_and_set_aside(data):
    """Most come as two overlapping crops, whose names differ in the last digit."""
    learn, aside = (
        {path.stem[:-1] for path in part} for part in corpus.split(data / "facades", "street")
    )
    assert learn and aside and not learn & aside


@pytest.mark.parametrize("name", targets.RULES)
def test_training_targets_allow_an_answer_and_keep_the_windows(data, name):
    learn = corpus.split(data / "facades", name)[0]
    labels = np.array(Image.open(learn[0].with_suffix(".png")))
    target = targets.RULES[name](np.array(Image.open(learn[0]).convert("RGB")), labels)
    assert all(
        (target & head).all()
        for head in (targets.ANY_CLASS, targets.ANY_OCCLUSION, targets.ANY_OPENING)
    )
    assert (target[labels == Label.WINDOW] & targets.ANY_CLASS == targets.WINDOW).mean() > 0.9
