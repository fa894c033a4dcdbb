"""Walls from GIS data, as people keep it."""

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import CRS
from shapely import affinity

import facade_gis
from facade_gis.geo.vectors import Feature, Layer, reprojected, write_layers
from facade_gis.geo.wall_layers import WallLayer

CLEAN = "image,x0,y0,x1,y1,base_z,height\nfaçade.jpg,155000.5,463000,155010,463000,-0.25,12\n"


def rows(path, **options):
    return [
        (r.image.name, r.ends, r.base_height, r.height, r.problem)
        for r in WallLayer(path, 28992, **options)
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".5", ",5").replace(".25", ",25").replace("\n", "\r\n"),
        "\ufeffWalls of my street\n\n"
        + CLEAN.replace("image", " Image ").replace("\nf", "\n,,,\nf")
        + ",,\n",
        CLEAN.replace(",", "\t")
        .replace("base_z", "Base height (m)")
        .replace("155000.5", "155,000.5"),
        'WKT,photo,height\n"LINESTRING Z (155000.5 463000 -0.25, 155010 463000 0)",'
        "façade.jpg,12 m\n",
    ],
)
def test_a_spreadsheet_reads_like_a_clean_one(text, tmp_path):
    (tmp_path / "walls.CSV").write_bytes(text.encode())
    assert rows(tmp_path / "walls.CSV") == [
        ("façade.jpg", ((155000.5, 463000), (155010, 463000)), -0.25, 12, None)
    ]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("12", "tall", "'tall', which is not a number"),
        ("155010", '"155,010"', "fraction or thousands"),
        ("155010", "155000.5", "0 m long"),
        ("155010", "", "one line"),
    ],
)
def test_a_bad_row_names_its_line(old, new, cause, tmp_path):
    (tmp_path / "walls.csv").write_text(CLEAN.replace(f",{old}", f",{new}"), "utf-8")
    ((*_, problem),) = rows(tmp_path / "walls.csv")
    assert "row 2" in problem and cause in problem


def test_what_a_whole_layer_lacks(tmp_path):
    (path := tmp_path / "walls.csv").write_text(CLEAN.replace("image", "foto"), "utf-8")
    with pytest.raises(facade_gis.InputError, match="no field 'image'"):
        rows(path)
    assert rows(path, fields={"image": "Foto"})[0][0] == "façade.jpg"
    with pytest.raises(facade_gis.InputError, match="does not state its CRS"):
        WallLayer(path, fields={"image": "foto"})
    path.write_text(CLEAN, "cp1252")
    with pytest.raises(facade_gis.InputError, match="not UTF-8"):
        rows(path)


@pytest.mark.parametrize("crs", [28992, 4326])
@pytest.mark.parametrize("clockwise", [False, True])
def test_footprints_say_which_side_is_outside(picture, crs, clockwise, tmp_path):
    """The south side has a vertex halfway, and a neighbour stands against the east side."""
    corners = [(0, 0), (7, 0.05), (13.5, 0), (13.5, 9), (0, 9)]
    shapes = [shapely.Polygon(corners[:: -1 if clockwise else 1]), shapely.box(13.5, 0, 20, 9)]
    shapes = reprojected(
        shapely.transform(shapes, lambda p: np.add(p, (155000, 463000))), CRS(28992), CRS(crs)
    )
    features = [
        Feature(shape, {"building_id": name}) for shape, name in zip(shapes, "ab", strict=True)
    ]
    write_layers(
        tmp_path / "plan",
        {"plan": Layer("Polygon", {"building_id": str}, features)},
        CRS(crs),
        "gpkg",
    )
    for where in (
        {"at": (155004, 462997)},
        {"at": (155013.2, 463002)},
        {"line": (155013.5, 463000, 155000, 463000)},
    ):
        wall = (
            facade_gis.place(picture, footprints=tmp_path / "plan.gpkg", crs=28992, **where)
            .rasters["placed"]
            .grid.wall
        )
        assert (*wall.left, *wall.right) == pytest.approx(
            (155000, 463000, 155013.5, 463000), abs=0.01
        )
        assert wall.building_id == "a"
    with pytest.raises(facade_gis.InputError, match="free side within"):
        facade_gis.place(picture, footprints=tmp_path / "plan.gpkg", crs=28992, at=(150000, 460000))


def test_a_width_alone_gives_metres_but_no_place(picture, tmp_path):
    result = facade_gis.parse(
        facade_gis.place(picture, tmp_path, width=13.5).folder / "placed.tif", tmp_path
    )
    window = result.layers["openings"].features[-1].properties
    assert (window["width_m"], window["height_m"]) == pytest.approx((1.25, 1.6), abs=0.08)
    assert not (result.crs.is_projected or result.crs.is_geographic)


def test_a_porch_or_an_alley_makes_no_party_wall(picture, tmp_path):
    shapes = [shapely.box(0, 0, 20, 8), shapely.box(9, -3, 12, 0), shapely.box(0, -9, 8, -1.2)]
    features = [Feature(affinity.translate(shape, 155000, 463000), {}) for shape in shapes]
    layers = {name: Layer("Polygon", {}, features) for name in ("parcels", "buildings")}
    write_layers(tmp_path / "plan", layers, CRS(28992), "gpkg")
    with pytest.raises(facade_gis.InputError, match="parcels, buildings; name one"):
        facade_gis.place(picture, footprints=tmp_path / "plan.gpkg", at=(155004, 462999.8))
    placed = facade_gis.place(
        picture, footprints=tmp_path / "plan.gpkg|layername=buildings", at=(155004, 462999.8)
    )
    assert placed.report["length_m"] == pytest.approx(20, abs=0.01)


@pytest.mark.filterwarnings("ignore:Normalized/laundered")
def test_a_shapefile_in_feet_with_its_names_cut_short(tmp_path):
    line = shapely.LineString([(987_000, 205_000, 100), (987_030, 205_000, 100)])
    names = {"image": "a.jpg", "building_id": "B12", "wall_height": "9"}
    columns = [np.array([value], object) for value in names.values()]
    pyogrio.raw.write(
        tmp_path / "a.shp",
        shapely.to_wkb([line]),
        columns,
        list(names),
        crs="EPSG:2263",
        geometry_type="LineString Z",
    )
    (row,) = WallLayer(tmp_path / "a.shp")
    assert (row.building_id, row.height, round(row.base_height, 2)) == ("B12", 9, 30.48)
    with pytest.raises(facade_gis.InputError, match="states its CRS"):
        WallLayer(tmp_path / "a.shp", 28992)
