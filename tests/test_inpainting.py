import json

import numpy as np
import pytest
import rasterio

import facade_gis
from facade_gis.commands.demo import DESIGN, demo_picture
from facade_gis.drawing import draw_facade
from facade_gis.vision.inpainting import FillMethod, poisson
from facade_gis.vision.inpainting.motifs import motif
from tests.conftest import saved


@pytest.mark.parametrize("seed", range(8))
def test_poisson_equals_a_dense_solve(seed):
    rng = np.random.default_rng(seed)
    shape = tuple(rng.integers(5, 24, 2))
    unknown = rng.random(shape) < 0.8
    fixed = ~unknown & (rng.random(shape) < 0.8)
    values, divergence = rng.normal(size=(2, 1, *shape)).astype(np.float32)
    anchor = rng.uniform(0.01, 0.1, shape).astype(np.float32)

    index = {cell: i for i, cell in enumerate(map(tuple, np.argwhere(unknown)))}
    matrix, right = (
        np.diag(anchor[unknown]).astype(float),
        (divergence[0] + anchor * values[0])[unknown],
    )
    for (y, x), i in index.items():
        for other in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if other in index:
                matrix[i, i] += 1
                matrix[i, index[other]] -= 1
            elif 0 <= other[0] < shape[0] and 0 <= other[1] < shape[1] and fixed[other]:
                matrix[i, i] += 1
                right[i] += values[0][other]
    before = values.copy()
    poisson.solve(values, unknown, fixed, divergence, anchor)
    assert values[0][unknown] == pytest.approx(np.linalg.solve(matrix, right), abs=0.03)
    assert (values[0][~unknown] == before[0][~unknown]).all()


def test_a_motif_is_mended_where_it_is_hidden_or_odd():
    clean = np.arange(100, dtype=np.float32).reshape(1, 10, 10)
    views, seen = np.stack([clean] * 3), np.ones((3, 10, 10), bool)
    views[0, 0, 2, 2], views[1, 0, 5, 5], views[2, 0, 7, 7] = 150, -60, 170
    seen[0, 0], seen[:, 9, 9] = False, False
    values, origin = motif(views, seen, 10)
    assert values[0][origin >= 0] == pytest.approx(clean[0][origin >= 0], abs=3)
    assert np.argwhere(origin < 0).tolist() == [[9, 9]]


def test_the_tree_goes_and_the_windows_come_back(tmp_path):
    image, clean = demo_picture(), draw_facade(DESIGN, seed=3, pixels_per_metre=36).image
    result = facade_gis.inpaint(saved(image, tmp_path / "tree.png"))
    filled, how = result.rasters["inpainted"].rgb, result.rasters["filled"].bands[0]
    tree = (image != clean).any(2)
    assert (how[tree] > 0).mean() > 0.97
    assert (filled[how == 0] == image[how == 0]).all()
    assert np.abs(filled[tree].astype(int) - clean[tree]).mean() < 25  # each pane has its own tint
    assert {FillMethod.MIRROR, FillMethod.LATTICE} <= set(np.unique(how))


@pytest.mark.parametrize("kind", ["raster", "polygons"])
def test_a_users_mask_at_sixteen_bits(scene, tmp_path, kind):
    deep = np.moveaxis(scene.image, -1, 0).astype(np.uint16) * 256 + 77
    hole = np.zeros(deep.shape[1:], bool)
    hole[220:310, 230:300] = True
    profile = {
        "width": hole.shape[1],
        "height": len(hole),
        "count": 3,
        "dtype": "uint16",
        "crs": "EPSG:4326",
    }
    with rasterio.open(
        tmp_path / "deep.tif", "w", transform=rasterio.Affine(1e-4, 0, 0, 0, -1e-4, 0), **profile
    ) as file:
        file.write(deep * ~hole)
    mask = saved(hole.astype(np.uint8), tmp_path / "mask.png")
    if kind == "polygons":
        ring = [
            (x * 1e-4, -y * 1e-4)
            for x, y in ((230, 220), (300, 220), (300, 310), (230, 310), (230, 220))
        ]
        mask = tmp_path / "mask.geojson"
        mask.write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    folder = facade_gis.inpaint(tmp_path / "deep.tif", tmp_path, mask=mask).folder
    with rasterio.open(folder / "inpainted.tif") as file:
        filled = file.read()
    assert filled.dtype == np.uint16 and (filled[:, ~hole] == deep[:, ~hole]).all()
    assert np.abs(filled[:, hole].astype(int) - deep[:, hole]).mean() < 15 * 256


def test_empty_and_full_masks(scene, picture, tmp_path):
    blank = np.zeros(scene.labels.shape, np.uint8)
    untouched = facade_gis.inpaint(picture, mask=saved(blank, tmp_path / "none.png"))
    assert (untouched.rasters["inpainted"].rgb == scene.image).all()
    with pytest.raises(facade_gis.InputError, match="nothing to fill it from"):
        facade_gis.inpaint(picture, mask=saved(blank + 1, tmp_path / "all.png"))
