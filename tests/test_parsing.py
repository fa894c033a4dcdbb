"""The parser and the survey on scores made from known labels, with no network."""

import numpy as np
import pytest

from facade_gis.core.classes import Label
from facade_gis.core.facade import bounds_of
from facade_gis.core.view import View
from facade_gis.drawing import Design, draw_facade, random_design
from facade_gis.io.raster_reading import raster_from
from facade_gis.vision.analysis import analyse
from facade_gis.vision.boxes import component_boxes, stacked
from facade_gis.vision.openings import facade_of
from facade_gis.vision.parsing import parse_scores
from facade_gis.vision.scores import from_labels, resized
from facade_gis.vision.tracing import trace
from tests.conftest import assert_same_boxes, true_boxes


def parsed(labels, method=parse_scores):
    scores = from_labels(labels)
    return method(scores, resized(labels * np.uint8(20), scores.shape))


def windows(labels):
    return stacked(component_boxes(labels == Label.WINDOW))


@pytest.mark.parametrize("seed", range(25))
def test_no_clear_window_is_dropped_or_invented(seed):
    labels = draw_facade(random_design(np.random.default_rng(seed)), pixels_per_metre=14).labels
    result = parsed(labels).labels(labels.shape)
    assert_same_boxes(windows(result), windows(labels))
    assert (result == labels).mean() > 0.97


def test_noise_and_ragged_edges_become_rectangles(scene):
    noisy = scene.labels.copy()
    speckles = np.random.default_rng(0).random(noisy.shape) < 0.03
    noisy[speckles] = np.where(noisy[speckles] == Label.WINDOW, Label.WALL, Label.WINDOW)
    assert_same_boxes(windows(parsed(noisy).labels(noisy.shape)), true_boxes(scene), 0.85)


def test_a_door_upstairs_is_a_window(scene):
    labels = scene.labels.copy()
    labels[component_boxes(labels == Label.WINDOW)[0].cells] = Label.DOOR
    assert_same_boxes(windows(parsed(labels).labels(labels.shape)), true_boxes(scene))


def traced(labels):
    return facade_of(trace(labels), View(raster_from(labels)))


def test_french_windows_go_on_behind_their_railings():
    scene = draw_facade(Design(bays=("french", "window", "french")))
    facade = traced(scene.labels)
    boxes = bounds_of([o for o in facade.openings if o.label == Label.WINDOW])
    assert_same_boxes(abs(boxes[:, [0, 3, 2, 1]]), true_boxes(scene), 0.92)
    assert {(f, c) for o, f, c in facade.numbered_openings if o.behind_balcony} == {
        (f, c) for f in (1, 2, 3) for c in (0, 2)
    }


def test_floors_columns_and_ratio():
    design = Design(bays=("window", "stairs", "window", "window"), doors=(0,), top="dormers")
    found = traced(draw_facade(design).labels)
    assert found.floors == 4
    assert sorted(o.floor for o in found.numbered_openings if o.column == 3) == [0, 1, 2, 3, 4]
    assert sum(o.in_roof for o in found.openings) == 4
    glazing = 11 * 1.25 * 1.6 + 3 * 1.25 * 1.3
    assert found.window_to_wall(inferred=True) == pytest.approx(
        glazing / (design.width * design.eaves), rel=0.04
    )


def test_a_blank_ground_floor_still_counts():
    labels = draw_facade(Design(doors=())).labels
    labels[-90:] = Label.WALL
    assert {opening.floor for opening in traced(labels).numbered_openings} == {1, 2, 3}


def test_a_hidden_window_is_inferred_from_its_row_and_column():
    scene = draw_facade(Design(doors=()))
    labels = scene.labels.copy()
    labels[220:300, 80:150] = Label.VEGETATION
    layout = parsed(labels, analyse)
    assert_same_boxes(windows(layout.labels(labels.shape)), true_boxes(scene))
    assert sum(element.inferred for element in layout.elements) == 1


def test_nothing_is_inferred_without_support():
    labels = draw_facade(Design(bays=("blank",) * 5, doors=())).labels
    labels[200:400, 80:250] = Label.VEGETATION
    assert parsed(labels, analyse).elements == ()


@pytest.mark.parametrize(("left", "kept"), [(180, True), (250, False)])
def test_a_doubtful_window_needs_its_row_and_column(left, kept):
    sure = np.full((300, 320), Label.WALL, np.uint8)
    sure[30:90, 30:70] = sure[30:90, 180:220] = sure[130:190, 30:70] = Label.WINDOW
    more = sure.copy()
    more[130:190, left : left + 40] = Label.WINDOW

    def doubting(scores, grey):
        scores.bands[:] = 0.7 * scores.bands + 0.3 * parsed(sure, lambda own, _: own.bands)
        return parse_scores(scores, grey)

    assert len(parsed(more, doubting).elements) == 3 + kept
