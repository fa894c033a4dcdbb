import cv2
import numpy as np
import pytest

import facade_gis
from facade_gis.core.classes import WINDOW, Label
from facade_gis.drawing import Design, draw_facade
from facade_gis.vision.regularity import find_regularity, regularised
from facade_gis.vision.regularity.features import MIRROR, describe, find_features
from facade_gis.vision.regularity.lattices import find_intervals
from facade_gis.vision.scores import from_labels, resized
from tests.conftest import saved


def regularity(labels):
    scores = from_labels(labels)
    return scores, find_regularity(scores, resized(labels * np.uint8(20), scores.shape))


def wall_with(boxes, shape=(300, 400)):
    labels = np.full(shape, Label.WALL, np.uint8)
    for x, y, width, height in boxes:
        labels[y : y + height, x : x + width] = Label.WINDOW
    return labels


def grid(columns, rows=(30, 80, 130, 180, 230)):
    return [(x, y, 18, 26) for x in columns for y in rows]


def test_a_mirrored_descriptor_is_a_permutation():
    grey = cv2.GaussianBlur(
        np.random.default_rng(0).integers(0, 255, (80, 80), np.uint8), (0, 0), 2
    )
    plain = describe(grey, np.array([[30.0, 40]]), 4)[0]
    mirrored = describe(grey[:, ::-1].copy(), np.array([[49.0, 40]]), 4)[0]
    assert plain[MIRROR] @ mirrored > 0.995 > plain @ mirrored


def test_intervals_are_the_spacings():
    features = find_features(
        wall_with(grid(range(20, 380, 45))) * 80, np.ones((300, 400), bool), 50
    )
    assert [find_intervals(features, along, 50)[0] for along in (0, 1)] == pytest.approx(
        [45, 50], abs=0.5
    )


def test_the_axis_is_found_off_centre_and_fills_the_hidden_side():
    labels = wall_with(grid((20, 60, 130, 200, 240)))
    labels[70:170, 10:90] = Label.VEGETATION
    scores, found = regularity(labels)
    assert found.symmetry.axis == pytest.approx(139, abs=0.5)
    assert found.symmetry.extent.x0 <= 20 and found.symmetry.strength > 0.95
    filled = regularised(scores, found.symmetry, ()).classes[WINDOW] > 0.5
    assert (filled == (wall_with(grid((20, 60, 130, 200, 240))) == Label.WINDOW)).all()


def test_a_lattice_has_uneven_columns_and_crosses_a_tree_but_not_bare_wall():
    labels = wall_with(grid((20, 65, 110, 200, 245)))
    labels[120:215] = Label.VEGETATION
    labels[20:70, 235:275] = Label.WALL
    scores, found = regularity(labels)
    (lattice,), zoom = found.lattices, 400 / scores.shape[1]
    assert lattice.columns * zoom == pytest.approx([29, 74, 119, 209, 254], abs=1)
    assert lattice.rows * zoom == pytest.approx([43, 93, 143, 193, 243], abs=1)
    assert np.argwhere(~lattice.members).tolist() == [[0, 4]]


def test_each_kind_of_window_has_its_lattice():
    wide = [(x, y, 50, 26) for x in (200, 280) for y in (30, 80, 130)]
    assert [
        lattice.members.shape
        for lattice in regularity(wall_with(grid((20, 65)) + wide))[1].lattices
    ] == [(5, 2), (3, 2)]


@pytest.mark.parametrize("seed", range(8))
def test_an_irregular_facade_is_left_alone(seed):
    rng = np.random.default_rng(seed)
    places = [(x, y) for x in range(0, 360, 72) for y in range(0, 280, 70)]
    boxes = [
        (*(place + rng.integers(0, 32, 2)), *rng.integers(12, 38, 2))
        for place in places
        if rng.random() < 0.6
    ]
    scores, found = regularity(wall_with(boxes))
    assert found.symmetry is None and found.lattices == ()
    assert (regularised(scores, found.symmetry, found.lattices).bands == scores.bands).all()


def test_the_commands_give_vectors_on_the_picture(tmp_path):
    image = draw_facade(Design(doors=())).image
    path = saved(image, tmp_path / "even.png")
    (axis,) = facade_gis.symmetry(path, tmp_path).layers["axis"].features
    assert axis.geometry.centroid.x == pytest.approx(image.shape[1] / 2, abs=2)
    cells = facade_gis.lattice(path, tmp_path).layers["lattices"].features
    assert {(c.properties["row"], c.properties["column"]) for c in cells} == {
        (r, c) for r in range(4) for c in range(5)
    }
    assert {p.name for p in (tmp_path / "even").glob("*.gpkg")} == {
        "symmetry.gpkg",
        "lattices.gpkg",
    }
