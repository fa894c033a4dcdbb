"""Quality floors of oblique photos, `repeat`, `inpaint`, `train` and textures on real pictures.

Each floor lies a little under what the shipped model reaches. It learned from none of the pictures
that are scored.
"""

import json

import cv2
import numpy as np
import pytest
import shapely
from PIL import Image
from pyogrio import raw

import facade_gis
from benchmarks import scoring
from benchmarks.scoring import Tally
from facade_gis.core.classes import Label
from facade_gis.training.recipe import corpus
from tests.conftest import saved


def validation(data, name):
    return corpus.split(data / "facades", name)[1]


def labels_of(picture):
    return np.array(Image.open(picture.with_suffix(".png")))


def assert_reaches(counted, precision, recall):
    assert counted.precision >= precision, counted
    assert counted.recall >= recall, counted


@pytest.fixture(scope="module")
def grids(data):
    """Pictures whose windows form a full grid, with the boxes of those."""
    names = ("ecp", "artdeco", "graz50", "cmp")
    pictures = [picture for name in names for picture in validation(data, name)]
    found = {picture: scoring.window_grid(labels_of(picture)) for picture in pictures}
    found = {picture: boxes for picture, boxes in found.items() if boxes is not None}
    assert len(found) >= 6
    return found


def test_rectify_makes_the_windows_of_street_photos_square(data):
    pairs = [
        scoring.squareness_of_windows(labels_of(photo), facade_gis.rectify(photo))
        for photo in validation(data, "street")[::4]
    ]
    before, after = (np.concatenate(pairs) > 0.85).T
    assert len(after) >= 95  # a crop that loses the façade leaves few to judge
    assert before.mean() < 0.35 and after.mean() >= 0.83


def test_the_windows_of_an_oblique_photo_lie_on_the_photo(data):
    counted, rectified = Tally(), 0
    for photo in validation(data, "street")[::4]:
        truth, result = labels_of(photo), facade_gis.parse(photo)
        rectified += result.report.get("rectified", False)
        # This set labels only what is in view, and does not split shop fronts into windows.
        unlabelled = np.isin(truth, (Label.SHOP, Label.VEGETATION, Label.OBSTACLE))
        true = scoring.boxes_in(truth == Label.WINDOW)
        counted += scoring.tally(true, scoring.boxes_of(result), unlabelled)
    assert rectified >= 8
    assert_reaches(counted, precision=0.75, recall=0.52)


@pytest.mark.parametrize(
    ("how", "precision", "recall"), [("box", 0.94, 0.94), ("click", 0.96, 0.9)]
)
def test_repeat_finds_a_grid_from_one_window(grids, how, precision, recall):
    counted = Tally()
    for picture, true in grids.items():
        box, truth = true[len(true) // 2], labels_of(picture)
        example = box if how == "box" else (box[:2] + box[2:]) / 2
        found = scoring.boxes_of(facade_gis.repeat(picture, **{how: example.tolist()}))
        # A window of another size is no repetition, but it is no mistake either.
        others = truth == Label.WINDOW
        for x0, y0, x1, y1 in true:
            others[y0:y1, x0:x1] = False
        counted += scoring.tally(true, found, others | scoring.unlabelled_in(truth))
    assert_reaches(counted, precision, recall)


def test_inpaint_restores_a_window_better_than_a_smooth_fill(grids, tmp_path):
    gains, counted = [], Tally()
    for picture, true in grids.items():
        image, box = np.array(Image.open(picture).convert("RGB")), true[len(true) // 2]
        margin = (box[2:] - box[:2]) // 3
        (x0, y0), (x1, y1) = (box[:2] - margin).clip(0), box[2:] + margin
        hole = np.zeros(image.shape[:2], bool)
        hole[y0:y1, x0:x1] = True
        holed, mask = image * ~hole[..., None], hole.astype(np.uint8)
        result = facade_gis.inpaint(
            saved(holed, tmp_path / "holed.png"), mask=saved(mask, tmp_path / "hole.png")
        )
        filled = np.dstack(result.rasters["inpainted"].bands[:3])
        assert np.array_equal(filled[~hole], image[~hole])

        plain = np.where(hole[..., None], image[~hole].mean(0), image)
        trivial = (plain, cv2.inpaint(holed, mask, 3, cv2.INPAINT_TELEA))
        best = max(scoring.psnr(image, other, hole) for other in trivial)
        gains.append(scoring.psnr(image, filled, hole) - best)

        parsed = facade_gis.parse(saved(filled, tmp_path / "filled.png"), rectify=False)
        found = scoring.boxes_in(parsed.rasters["labels"].bands[0] == Label.WINDOW)
        counted += scoring.tally(box[None], found[scoring.share_in(found, hole) > 0.5])
    assert np.mean(gains) >= 2.6 and min(gains) >= -0.7, gains  # decibels
    assert_reaches(counted, precision=0.85, recall=0.85)


def with_surrounds(picture):
    """The labelled windows, as a user would draw them who counts the surround as window."""
    boxes = scoring.boxes_in(labels_of(picture) == Label.WINDOW)
    return boxes + 0.2 * (boxes[:, 2:3] - boxes[:, :1]) * (-1, -1, 1, 0)


def corrected(picture, folder):
    """Copy a picture, and put such windows and its doors beside it."""
    copy = saved(np.array(Image.open(picture)), folder / picture.name, quality=95)
    doors = scoring.boxes_in(labels_of(picture) == Label.DOOR)
    features = [
        {
            "type": "Feature",
            "properties": {"class": kind},
            "geometry": shapely.box(x0, -y1, x1, -y0).__geo_interface__,
        }
        for kind, boxes in (("window", with_surrounds(picture)), ("door", doors))
        for x0, y0, x1, y1 in boxes
    ]
    collection = {"type": "FeatureCollection", "features": features}
    copy.with_suffix(".geojson").write_text(json.dumps(collection))
    return copy


def test_train_carries_a_way_of_drawing_over_to_other_facades(data, tmp_path):
    learn, judge = corpus.split(data / "facades", "graz50")
    examples = [corrected(picture, tmp_path / "examples") for picture in learn[:6]]
    model = tmp_path / "graz.onnx"
    assert facade_gis.train(examples, model).report["better"]

    before, after = Tally(), Tally()
    for picture in judge:
        true = with_surrounds(picture)
        old, new = (scoring.boxes_of(facade_gis.parse(picture, model=m)) for m in (None, model))
        before += scoring.tally(true, old, least=0.75)
        after += scoring.tally(true, new, least=0.75)
    assert before.f1 < 0.15
    assert_reaches(after, precision=0.58, recall=0.58)


BERLIN = "BLDG_0003000e00613b"
#: Model-labelled from the textures, in metres: the height above which a wall is in view, then the
#: middles of its columns of windows from the left, and of its rows from the base.
BERLIN_GRIDS = {
    "91-14": (0, (2.4, 5.8, 9.1, 12.4, 15.6), (3.8, 9.3, 14.6, 18.5)),
    "91-8": (7, (0.8, 4.3, 7.8, 11.2, 14.7, 18.1, 21.6, 25, 28.5), (9.5, 13.9, 17.9, 21.5)),
    "a6-15": (7, (1.8, 5, 8.2, 11.4, 14.6, 17.8, 21), (9.5, 13.9, 18.4, 21.4)),
}
#: Walls whose texture shows a roof. The last two have skylights in it.
BERLIN_ROOFS = ("91-12", "91-15", "a6-9")


def rows_in(path, layer):
    meta, _, shapes, columns = raw.read(path, layer=layer)
    names = ("shape", *meta["fields"])
    rows = zip(shapely.from_wkb(shapes), *columns, strict=True)
    return [dict(zip(names, row, strict=True)) for row in rows]


def test_windows_are_cut_where_aerial_textures_show_them(data, tmp_path):
    model = data / "city" / "berlin_textured" / "export.gml"
    report = facade_gis.enrich(model, tmp_path / "lod3.gml", workers=1).report
    assert not report["failed"] and not report["broken"]
    cut = rows_in(tmp_path / "lod3.report.gpkg", "openings_3d")
    walls = rows_in(tmp_path / "lod3.walls" / "openings.gpkg", "walls")
    lines = {wall["wall_id"]: wall["shape"] for wall in walls}

    counted = Tally()
    for name, (lowest, columns, rows) in BERLIN_GRIDS.items():
        middles = shapely.points([(x, z) for x in columns for z in rows])
        found = []
        for row in cut:
            if (row["wall_id"], row["class"]) == (BERLIN + name, "window"):
                along = lines[row["wall_id"]].project(shapely.points(row["shape"].exterior.coords))
                sill = row["sill_height_m"]
                found.append(shapely.box(min(along), sill, max(along), sill + row["height_m"]))
        found = [box for box in found if box.centroid.y > lowest]
        held = {tuple(np.flatnonzero(box.contains(middles))) for box in found}
        counted += Tally(len(middles), len(found), sum(len(points) == 1 for points in held))
    assert_reaches(counted, precision=0.93, recall=0.93)

    statuses = {w["wall_id"]: w["status"] for w in rows_in(tmp_path / "lod3.report.gpkg", "walls")}
    assert {statuses[BERLIN + name] for name in BERLIN_ROOFS} == {"not legible"}
