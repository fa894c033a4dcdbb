import sys
from itertools import combinations, pairwise, product

import cv2
import numpy as np
import pytest
import shapely

import facade_gis
from facade_gis.cli import main
from facade_gis.drawing import Design, draw_facade, draw_tree, paste
from facade_gis.vision.repetition import gts
from facade_gis.vision.repetition.pattern import best_pattern, borders
from tests.conftest import assert_same_boxes, found_boxes, saved, true_boxes

CIRCLE = shapely.Point(24, 24).buffer(24)
ARCH = CIRCLE | shapely.box(0, 24, 48, 78)
PLACES = list(product((30, 110, 230, 320), (30, 150, 290)))


def wall_of(shapes, colour=(60, 70, 95)):
    image = np.full((1600, 1600, 3), (205, 190, 160), np.uint8)
    for shape in shapes:
        cv2.fillPoly(
            image, [np.rint(4 * np.array(shape.exterior.coords) - 0.5).astype(np.int32)], colour
        )
    image = cv2.resize(image, (400, 400), interpolation=cv2.INTER_AREA)
    return (
        (image + np.random.default_rng(0).normal(0, 4, image.shape)).clip(0, 255).astype(np.uint8)
    )


def at(shape, x, y):
    return shapely.affinity.translate(shape, x, y)


def outlines(result):
    return [
        shapely.affinity.scale(f.geometry, 1, -1, origin=(0, 0))
        for f in result.layers["openings"].features
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_cut_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    cost, parting = rng.normal(-0.5, 2, (5, 5)), rng.uniform(0, 0.6, (4, 5, 5))
    outside = ~np.pad(np.ones((3, 3), bool), 1)

    def energy(pattern):
        return cost[pattern].sum() + parting[borders(pattern)].sum()

    patterns = (np.pad(np.reshape(bits, (3, 3)), 1) for bits in product((False, True), repeat=9))
    found = best_pattern(cost, parting, np.zeros((5, 5), bool), outside)
    assert energy(found) == pytest.approx(min(map(energy, patterns)))


@pytest.mark.parametrize("seed", range(20))
def test_the_blocks_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    costs, width, anchor = rng.normal(size=11), int(rng.integers(1, 5)), int(rng.integers(11))
    choices = [
        c
        for n in range(12)
        for c in combinations(range(11), n)
        if anchor in c and (np.diff(c) >= width).all()
    ]
    assert tuple(gts.best_blocks(costs, width, anchor)) == min(
        choices, key=lambda c: costs[list(c)].sum()
    )


@pytest.mark.parametrize("seed", range(5))
def test_the_energy_never_rises_and_colour_alone_finds_the_grid(seed):
    image = wall_of(at(ARCH, *place) for place in PLACES)
    allowed = np.pad(np.ones((86, 56), bool), 1)
    placing = np.random.default_rng(seed).uniform(0, 50, (400 - 87, 400 - 57))
    problem = gts.Problem(image, placing, (145, 105), np.zeros_like(allowed), ~allowed)
    steps = list(
        gts.descend(problem, gts.Model(np.array([26, 145]), allowed, np.array([105, 223 + seed])))
    )
    assert all(after <= before + 1e-5 * abs(before) for (_, before), (_, after) in pairwise(steps))
    assert steps[-1][0].rows == pytest.approx([25, 145, 285], abs=2)
    assert steps[-1][0].columns == pytest.approx([25, 105, 225, 315], abs=2)


@pytest.mark.parametrize("network", [True, False])
@pytest.mark.parametrize("shape", [ARCH, CIRCLE], ids=["arch", "circle"])
@pytest.mark.parametrize("how", ["box", "click", "nothing"])
def test_true_outlines_at_uneven_spacing(shape, how, network, tmp_path):
    true = [at(shape, *place) for place in PLACES]
    example = {
        "box": {"box": true[4].buffer(5).bounds},
        "click": {"click": (134, 174)},
        "nothing": {},
    }[how]
    result = facade_gis.repeat(saved(wall_of(true), tmp_path / "a.png"), network=network, **example)
    found = outlines(result)
    assert len(found) == 12 and all(len(outline.exterior.coords) <= 25 for outline in found)
    assert min(max((t & f).area / (t | f).area for f in found) for t in true) >= 0.95
    assert result.rasters["repetitions"].bands.sum() == pytest.approx(12 * shape.area, rel=0.05)


def test_several_kinds_and_one_that_does_not_repeat(tmp_path):
    shapes = [at(ARCH if y < 200 else CIRCLE, x, y) for x, y in PLACES] + [
        shapely.box(150, 355, 260, 385)
    ]
    path = saved(wall_of(shapes), tmp_path / "a.png")
    boxes = [shapes[index].buffer(4).bounds for index in (0, 2, 12)]
    first, second = (
        facade_gis.repeat(path, box=boxes, classes=["arch", "oculus", "sign"]) for _ in range(2)
    )
    assert [(kind["class"], kind["count"]) for kind in first.report["kinds"]] == [
        ("arch", 8),
        ("oculus", 4),
        ("sign", 1),
    ]
    assert set(np.unique(first.rasters["repetitions"].bands)) == {0, 1, 2, 3}
    assert first.layers == second.layers


@pytest.mark.parametrize("network", [True, False])
def test_no_window_on_a_door_or_bare_wall_and_none_lost_in_shadow(network, tmp_path):
    scene = draw_facade(Design(doors=(1,), missing=0.15), seed=2)
    image, true = scene.image.copy(), true_boxes(scene)
    assert len(true) < 19
    image[np.tril(np.ones(scene.labels.shape, bool), -150)] //= 2
    result = facade_gis.repeat(
        saved(image, tmp_path / "a.png"), box=true[-1] + (-2, -2, 2, 2), network=network
    )
    assert_same_boxes(found_boxes(result), true, 0.7)


def test_a_hidden_place_is_kept_and_marked(scene, tmp_path):
    image = scene.image.copy()
    paste(image, draw_tree(np.random.default_rng(0), leaves=400), (195, 190, 335, 380))
    result = facade_gis.repeat(saved(image, tmp_path / "a.png"), box=true_boxes(scene)[0])
    assert_same_boxes(found_boxes(result), true_boxes(scene))
    assert 1 <= result.report["inferred"] <= 3


def test_merging_adds_no_duplicates(scene, picture, tmp_path):
    parsed = facade_gis.parse(picture, tmp_path / "parsed")
    result = facade_gis.repeat(
        picture, box=true_boxes(scene)[0], out=tmp_path, merge=parsed.folder / "openings.gpkg"
    )
    assert result.layers["openings"].fields == parsed.layers["openings"].fields
    assert (result.report["windows"], result.report["doors"], result.report["floors"]) == (19, 1, 4)


@pytest.mark.parametrize(
    ("example", "cause"),
    [
        ("--box 900 10 950 60", "outside"),
        ("--box 20 20 20 60", "no area"),
        ("--click 75 300", "draw a box"),
        ("--box nan 1 2 3", "four numbers"),
    ],
)
def test_bad_examples(picture, example, cause, tmp_path, capsys):
    assert main(["repeat", str(picture), *example.split(), "--out", str(tmp_path / "out")]) == 1
    assert cause in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_without_pymaxflow_only_repeat_is_lost(scene, picture, monkeypatch):
    monkeypatch.setitem(sys.modules, "maxflow", None)
    assert facade_gis.parse(picture).report["windows"] == 19
    with pytest.raises(facade_gis.FacadeError, match="PyMaxflow"):
        facade_gis.repeat(picture, box=true_boxes(scene)[0])
