"""Placement against coordinates worked out another way: in a local azimuthal projection."""

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from pyproj import Transformer
from rasterio.vrt import WarpedVRT

import facade_gis
from facade_gis.core.classes import Label
from tests.conftest import saved

SITES = {
    "EPSG:28992": (4.89, 52.37),
    "EPSG:2263": (-73.99, 40.73),  # feet
    "EPSG:4326": (18.07, 59.33),
    "EPSG:3857": (18.07, 59.33),
    "EPSG:32756": (151.2, -33.87),
    "EPSG:6677": (139.7, 35.68),  # north first
    "EPSG:27572": (2.35, 48.85),  # its own longitudes are in grads, from Paris
}


@pytest.fixture
def labels(tmp_path):
    """A wall of 200 x 100 pixels with one window, nearer its left end."""
    array = np.full((100, 200), Label.WALL, np.uint8)
    array[20:50, 30:50] = Label.WINDOW
    return saved(array, tmp_path / "wall.png")


@pytest.mark.parametrize("crs", SITES)
@pytest.mark.parametrize("bearing", [0, 37, 90, 180, 250, 270])
def test_walls_facing_every_way(labels, crs, bearing, tmp_path):
    local = "+proj=aeqd +datum=WGS84 +lon_0={} +lat_0={}".format(*SITES[crs])
    to_map = Transformer.from_crs(local, crs, always_xy=True)
    along = np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
    ahead = np.array([-along[1], along[0]])  # of someone outside, with `along` to their right
    line = (*to_map.transform(0, 0), *to_map.transform(*20 * along))
    placed = facade_gis.place(labels, tmp_path, line=line, crs=crs, base_height=5, building_id="b")
    result = facade_gis.vectorize(placed.folder / "placed.tif")

    def in_metres(geometry):
        x, y, z = shapely.get_coordinates(geometry, include_z=True)[:4].T
        return np.column_stack([*to_map.transform(x, y, direction="INVERSE"), z])

    window = [(3, 5), (5, 5), (5, 8), (3, 8)]
    (flat,), (upright,) = (result.layers[name].features for name in ("openings", "openings_3d"))
    assert in_metres(flat.geometry)[:, :2] == pytest.approx(
        np.array([u * along + v * ahead for u, v in window]), abs=0.005
    )
    assert in_metres(upright.geometry) == pytest.approx(
        np.array([(*u * along, 5 + v) for u, v in window]), abs=0.005
    )
    sizes = [
        flat.properties[field] for field in ("width_m", "height_m", "area_m2", "sill_height_m")
    ]
    assert sizes == pytest.approx([2, 3, 6, 5], abs=0.005)
    assert flat.properties["building_id"] == "b"


def test_a_top_height_and_the_walls_row(labels, tmp_path):
    line = (155000, 463000, 155012, 463016)
    placed = (
        facade_gis.place(
            labels, tmp_path, line=line, crs=28992, base_height=1, top_height=21
        ).folder
        / "placed.tif"
    )
    with rasterio.open(placed) as file:
        assert file.colorinterp[-1].name == "alpha"
    folder = facade_gis.vectorize(placed, tmp_path).folder
    meta, _, geometry, columns = pyogrio.raw.read(folder / "openings.gpkg", layer="walls")
    row = {name: column[0] for name, column in zip(meta["fields"], columns, strict=True)}
    assert shapely.from_wkb(geometry[0]).coords[:] == [line[:2], line[2:]]
    assert (row["wall_id"], row["base_height_m"], row["top_height_m"], row["building_id"]) == (
        "wall",
        1,
        21,
        None,
    )
    assert (row["wall_area_m2"], row["window_to_wall_ratio"]) == pytest.approx(
        (400, 0.03), rel=1e-3
    )


def test_z_is_in_the_unit_of_a_vertical_crs(labels, tmp_path):
    line = (987000, 205000, 987065.6, 205000)
    placed = (
        facade_gis.place(labels, tmp_path, line=line, crs="EPSG:2263+6360").folder / "placed.tif"
    )
    (window,) = facade_gis.vectorize(placed).layers["openings_3d"].features
    assert window.geometry.exterior.coords[0][2] == pytest.approx(5 / 0.3048, rel=1e-3)


def test_every_stage_passes_the_placement_on(picture, tmp_path):
    placed = facade_gis.place(
        picture, tmp_path, line=(155000, 463000, 155008.1, 463010.8), crs=28992
    )
    inpainted = facade_gis.inpaint(placed.folder / "placed.tif", tmp_path).folder / "inpainted.tif"
    labels = facade_gis.parse(inpainted, tmp_path).folder / "labels.tif"
    window = facade_gis.vectorize(labels).layers["openings"].features[-1].properties
    assert (window["width_m"], window["height_m"], window["sill_height_m"]) == pytest.approx(
        (1.25, 1.6, 10.2), abs=0.08
    )


@pytest.mark.parametrize("crs", ["EPSG:28992", "EPSG:4326"])
def test_a_warped_raster_is_not_taken_as_placed(labels, crs, tmp_path):
    placed = facade_gis.place(labels, tmp_path, line=(155000, 463000, 155012, 463016), crs=28992)
    with (
        rasterio.open(placed.folder / "placed.tif") as source,
        WarpedVRT(source, crs=crs) as warped,
    ):
        profile = warped.profile | {"driver": "GTiff", "tiled": False}
        with rasterio.open(tmp_path / "warped.tif", "w", **profile) as file:
            file.write(warped.read())
            file.update_tags(**source.tags())
    with pytest.raises(facade_gis.InputError, match="reprojected or moved"):
        facade_gis.vectorize(tmp_path / "warped.tif")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"line": (1, 2, 1, 2)}, "0 m long"),
        ({"line": (1, 2, 3)}, "four numbers"),
        ({"line": (float("nan"), 2, 3, 4)}, "outside its CRS"),
        ({"crs": "EPSG:4326"}, "outside its CRS"),
        ({"crs": "nonsense"}, "not a known CRS"),
        ({"crs": "EPSG:4978"}, "not a CRS for maps"),
        ({"top_height": -1}, "above the base"),
    ],
)
def test_bad_placements(labels, options, cause):
    with pytest.raises(facade_gis.InputError, match=cause):
        facade_gis.place(
            labels, **{"line": (155000, 463000, 155012, 463016), "crs": 28992} | options
        )
