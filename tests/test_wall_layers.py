"""Walls from GIS data, as people keep it."""

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import CRS
from shapely import affinity

import facade_gis
from facade_gis.core.crs import reprojected
from facade_gis.core.layers import Feature, Layer
from facade_gis.io.vectors import write_layers
from facade_gis.io.wall_layers import WallLayer
from tests.city_samples import SOUTH_WALL, city_json
from tests.conftest import saved, workbook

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
        CLEAN.replace("\nf", "\n-,m,m,m,m,[cm],m\nf").replace("-0.25", "-25"),
        "Photo,2024 survey\n" + CLEAN.replace("height", "height (NAP)").replace(",", ";"),
        CLEAN.replace(",height", ",height (ft),height").replace(",12", ",,12"),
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


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Müllerstraße", "cp1252"), ("São João", "cp1252"), ("Łódź", "cp1250"), ("улица", "cp1251"),
     ("東京駅", "cp932"), ("façade", "utf-16"), ("façade", "utf-8-sig")],
)  # fmt: skip
def test_any_encoding_that_excel_writes(name, encoding, tmp_path):
    (tmp_path / f"{name}.jpg").touch()
    (tmp_path / "walls.csv").write_text(CLEAN.replace("façade", name), encoding)
    assert rows(tmp_path / "walls.csv")[0][0] == f"{name}.jpg"


def test_workbooks(tmp_path):
    table = [
        CLEAN.split()[0].split(","),
        ["façade.jpg", 155000.5, 463000, 155010, 463000, -0.25, 12],
    ]
    (clean := tmp_path / "walls.csv").write_text(CLEAN, "utf-8")
    book = workbook(tmp_path / "a.xlsx", Notes=[["x"]], Walls=[["Survey"], [], *table])
    assert rows(book) == rows(clean)
    workbook(book, Old=table[:1], New=table)
    with pytest.raises(facade_gis.InputError, match="sheets Old, New; name one"):
        rows(book)
    assert rows(tmp_path / "a.xlsx|layername=New") == rows(clean)


@pytest.mark.parametrize(
    ("column", "value", "base"),
    [("base_height (ft)", "10", 3.048), ("Base height [cm]", "50", 0.5), ("base_z_ft", "10", 3.048),
     ("base", "10 ft", 3.048), ("Z", "2.5", 2.5), ("base (m NAP)", "0", 0), ("base", "", None)],
)  # fmt: skip
def test_heights_come_with_their_unit(column, value, base, tmp_path):
    (tmp_path / "a.csv").write_text(
        CLEAN.replace("base_z", column).replace("-0.25", value), "utf-8"
    )
    assert rows(tmp_path / "a.csv")[0][2] == pytest.approx(base)


def test_what_is_not_used_is_named(tmp_path):
    text = CLEAN + "b.jpg,155010,463000,155020,463000,1,12\n"
    text += "Total,310010.5,926000,310030,926000,0.75,24\nSum of heights,,,,,,24\n"
    (path := tmp_path / "a.csv").write_text(text.replace("base_z", "Maaiveld"), "utf-8")
    layer = WallLayer(path, 28992)
    assert len(list(layer)) == 2 and "no walls: 4, 5" in layer.notes[0]
    assert "not used: Maaiveld" in layer.notes[1]
    path.write_text(CLEAN.replace("façade", "a") + ",155000.5,463000,155000.5,463009,é,", "cp1252")
    layer = WallLayer(path, 28992)
    assert len(list(layer)) == 2 and "was read as cp125" in layer.notes[0]
    path.write_text(CLEAN.replace("base_z", "base (yd)"), "utf-8")
    assert "unit of its base is 'yd'" in rows(path)[0][-1]


def test_geojson_that_is_not_in_degrees(tmp_path):
    line = Feature(shapely.LineString([(155000, 463000), (155010, 463000)]), {"image": "a.jpg"})
    write_layers(
        tmp_path / "a", {"a": Layer("LineString", {"image": str}, [line])}, None, "geojson"
    )
    with pytest.raises(facade_gis.InputError, match="not state its CRS and is not in degrees"):
        WallLayer(tmp_path / "a.geojson")


def test_an_exclamation_mark_in_a_folders_name(front, tmp_path):
    home = tmp_path / "done! é"
    picture, model = saved(front, home / "a.png"), city_json(home / "a.json")
    placed = facade_gis.place(picture, home, line=SOUTH_WALL, crs=28992).folder / "placed.tif"
    found = facade_gis.parse(placed, home).folder / "openings.gpkg"
    assert facade_gis.enrich(model, home / "b!.json", openings=found).report["windows"] == 7
