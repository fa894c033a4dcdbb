import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facade_gis.classes import Label
from facade_gis.drawing import Design, draw_facade
from facade_gis.methods.boxes import overlaps, stacked

ROOT = Path(__file__).parents[1]


def missing(reason):
    """Skip for a contributor, but never in CI."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("FACADE_GIS_DATA", "/nowhere"))
    return (
        folder
        if (folder / "facades").is_dir()
        else missing("FACADE_GIS_DATA does not name the real data")
    )


@pytest.fixture(scope="session")
def scene():
    """Nineteen windows, and a door off centre so that a mirrored result would show."""
    return draw_facade(Design(doors=(1,)), seed=1)


@pytest.fixture
def picture(scene, tmp_path):
    return saved(scene.image, tmp_path / "house.png")


def saved(array, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(array).save(path, **options)
    return path


def true_boxes(scene, label=Label.WINDOW):
    return stacked([box for kind, box in scene.openings if kind == label])


def found_boxes(result, kind="window"):
    """The pixel boxes of a plain picture's openings."""
    bounds = [
        f.geometry.bounds
        for f in result.layers["openings"].features
        if f.properties["class"] == kind
    ]
    return stacked([(x0, -y1, x1, -y0) for x0, y0, x1, y1 in bounds])


def best_iou(first, second):
    """Each first box's IoU with its best match."""
    shared = overlaps(first, second).clip(0).prod(-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (first, second)]
    return (shared / (areas[0][:, None] + areas[1] - shared)).max(1, initial=0)


def assert_same_boxes(found, true, least=0.75):
    assert len(found) == len(true)
    assert np.all(best_iou(true, found) >= least)
