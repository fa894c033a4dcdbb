"""Pictures as people save them, bad input, and where results go."""

import errno
import json
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import rasterio
from PIL import Image, ImageOps

import facade_gis
from facade_gis.cli import main
from facade_gis.core.classes import Label
from facade_gis.io.raster_reading import read_raster
from tests.conftest import assert_same_boxes, found_boxes, saved, true_boxes

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        ("L", "jpg"),
        ("LA", "png"),
        ("P", "png"),
        ("RGBA", "png"),
        ("CMYK", "JPG"),
        ("CMYK", "tif"),
        ("RGB", "webp"),
    ],
)
def test_colour_modes(scene, mode, suffix, tmp_path):
    path = tmp_path / f"Łódź 街! #1.{suffix}"
    Image.fromarray(scene.image).convert(mode, palette=Image.Palette.ADAPTIVE).save(path)
    assert_same_boxes(found_boxes(facade_gis.parse(path, tmp_path / "é")), true_boxes(scene))


@pytest.mark.parametrize(
    ("dtype", "factor"), [("uint16", 257), ("uint16", 4095 / 255), ("float32", 1 / 255)]
)
def test_bit_depths(scene, dtype, factor, tmp_path):
    height, width = scene.labels.shape
    with rasterio.open(
        tmp_path / "a.tif", "w", width=width, height=height, count=3, dtype=dtype
    ) as file:
        file.write((np.moveaxis(scene.image, -1, 0) * float(factor)).astype(dtype))
    assert (read_raster(tmp_path / "a.tif").rgb == scene.image).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_is_read_as_a_viewer_does(orientation, suffix, tmp_path):
    exif = Image.Exif()
    exif[274] = orientation
    stored = np.random.default_rng(0).integers(0, 255, (5, 7), np.uint8)
    path = (
        saved(stored, tmp_path / f"a.{suffix}", exif=exif, quality=100)
        if suffix == "jpg"
        else saved(stored, tmp_path / f"a.{suffix}", exif=exif)
    )
    raster, shown = read_raster(path), Image.fromarray(stored)
    shown.getexif()[274] = orientation
    assert raster.bands[0] == pytest.approx(
        np.array(ImageOps.exif_transpose(shown)).astype(int), abs=3
    )
    x, y = raster.grid.to_map @ (2.5, 1.5)
    assert raster.grid.stored(raster.bands[0])[int(-y), int(x)] == raster.bands[0, 1, 2]


def test_results_of_a_turned_photo_lie_on_it(scene, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    path = saved(np.rot90(scene.image), tmp_path / "a.jpg", exif=exif)
    result = facade_gis.parse(path, tmp_path)
    (door,) = [f for f in result.layers["openings"].features if f.properties["class"] == "door"]
    with rasterio.open(result.folder / "labels.tif") as labels:
        assert (labels.read(1) == np.rot90(scene.labels)).mean() > 0.95
        assert (
            labels.read(1)[int(-door.geometry.centroid.y), int(door.geometry.centroid.x)]
            == Label.DOOR
        )
    assert (door.properties["floor"], door.properties["column"]) == (0, 1)
    assert facade_gis.vectorize(result.folder / "labels.tif").report["floors"] == 4
    assert facade_gis.parse(path, labels=result.folder / "labels.tif").report["floors"] == 4


@pytest.mark.parametrize("form", ["palette", "strokes"])
def test_masks_as_paint_programs_save_them(scene, picture, form, tmp_path):
    mask = np.zeros(scene.labels.shape, np.uint8)
    mask[200:230, 60:90] = 255
    if form == "palette":
        Image.fromarray(mask).convert("RGB").quantize(2).save(tmp_path / "m.png")
    else:
        saved(np.dstack([0 * mask] * 3 + [mask]), tmp_path / "m.png")
    filled = facade_gis.inpaint(picture, mask=tmp_path / "m.png").rasters["filled"].bands[0]
    assert ((filled > 0) == (mask > 0)).all()


def test_a_mask_that_could_lie_either_way_up_is_refused(scene, tmp_path):
    exif = Image.Exif()
    exif[274] = 3
    path = saved(scene.image[::-1, ::-1], tmp_path / "a.jpg", exif=exif)
    with pytest.raises(facade_gis.InputError, match="either way up"):
        facade_gis.inpaint(path, mask=saved(scene.labels, tmp_path / "m.png"))


def test_a_world_file_gives_a_position_but_no_metres(picture, tmp_path):
    picture.with_suffix(".pgw").write_text("0.5\n0.1\n0.1\n-0.5\n1000\n2000\n")
    result = facade_gis.parse(picture, tmp_path)
    with rasterio.open(picture) as source, rasterio.open(result.folder / "labels.tif") as labels:
        assert (labels.transform, labels.shape, labels.nodata) == (
            source.transform,
            source.shape,
            0,
        )
        assert labels.colormap(1)[Label.WINDOW] == (0, 114, 230, 255)
        centres = [f.geometry.centroid.coords[0] for f in result.layers["openings"].features]
        assert {code for (code,) in labels.sample(centres)} == {Label.WINDOW, Label.DOOR}
    assert "width_m" not in result.layers["openings"].fields and "walls" not in result.layers


def test_transparent_pixels_are_not_facade(scene, tmp_path):
    alpha = np.full(scene.labels.shape, 255, np.uint8)
    alpha[:, 227:] = 0
    result = facade_gis.parse(saved(np.dstack([scene.image, alpha]), tmp_path / "a.png"))
    assert not result.rasters["labels"].bands[0, :, 227:].any()
    assert_same_boxes(found_boxes(result), true_boxes(scene)[true_boxes(scene)[:, 2] < 227])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("cut.jpg", "truncated"),
        ("cut.png", "truncated"),
        ("cut.tif", "damaged"),
        ("empty.jpg", "empty"),
        ("text.png", "not a picture"),
        ("absent.jpg", "no such file"),
        ("huge.vrt", "400 megapixels"),
    ],
)
def test_bad_input_gets_one_line(scene, name, cause, tmp_path, capfd):
    path = tmp_path / name
    huge = b'<VRTDataset rasterXSize="30000" rasterYSize="30000"><VRTRasterBand/></VRTDataset>'
    if path.stem == "cut":
        path.write_bytes(saved(scene.image, path).read_bytes()[:6000])
    elif path.stem != "absent":
        path.write_bytes({"empty": b"", "text": b"hello", "huge": huge}[path.stem])
    assert main(["parse", str(path), "--out", str(tmp_path / "out")]) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert name in line and cause in line
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.full((485, 378), 99, np.uint8), "holds 99"),
        (np.ones((10, 90), np.uint8), "do not match"),
    ],
)
def test_bad_labels(picture, array, cause, tmp_path):
    with pytest.raises(facade_gis.InputError, match=f"bad.png.*{cause}"):
        facade_gis.parse(picture, labels=saved(array, tmp_path / "bad.png"))


def test_equal_stems_keep_their_own_folders(scene, tmp_path):
    paths = [str(saved(scene.image, tmp_path / name)) for name in ("a/x.png", "b/x.png", "b/x.jpg")]
    out = tmp_path / "out"
    assert main(["parse", paths[0], "missing.jpg", paths[1], "--out", str(out)]) == 1
    assert main(["parse", paths[2], paths[1], "--out", str(out)]) == 0
    reports = {
        path.parent.name: json.loads(path.read_bytes()) for path in out.glob("*/report.json")
    }
    assert {name: report["input"] for name, report in reports.items()} == dict(
        zip(("x", "x-2", "x-3"), paths, strict=True)
    )
    assert reports["x-2"]["wall_id"] == "x-2"
    names = {path.name for path in (out / "x").iterdir()} - {".done.json", ".written.json"}
    assert names == {"labels.tif", "occlusion.tif", "openings.gpkg", "preview.png", "report.json"}


def test_a_full_disk_leaves_nothing(picture, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(facade_gis.OutputError, match="No space"):
        facade_gis.parse(picture, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_an_input_is_never_replaced(scene, tmp_path):
    path = saved(scene.image, tmp_path / "preview" / "preview.png")
    before = path.read_bytes()
    with pytest.raises(facade_gis.OutputError, match="replace this input"):
        facade_gis.parse(path, tmp_path)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a.heic", "a.avif", "a.jfif", "heic.jpg"])
def test_what_phones_save(scene, name, tmp_path):
    exif, path = Image.Exif(), tmp_path / name
    exif.update({271: "A maker", 274: 6})
    exif.get_ifd(0x8825).update({1: "S", 2: (33, 52, 12), 3: "E", 4: (151, 12, 36)})
    exif.get_ifd(0x8769)[41989] = 26
    stored = Image.fromarray(np.rot90(scene.image[:480, :360]))
    if "heic" in name:
        heif = pillow_heif.from_bytes("RGB", stored.size, stored.tobytes())
        heif.save(path, exif=exif.tobytes(), quality=90)
    else:
        stored.save(path, exif=exif, quality=90)
    raster = read_raster(path)
    assert abs(raster.rgb.astype(int) - scene.image[:480, :360]).mean() < 4
    assert raster.camera.focal_lengths == ((26, 1),)
    assert facade_gis.parse(path).report["gps"] == [151.21, -33.87]
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(facade_gis.InputError, match="damaged"):
        read_raster(path)
