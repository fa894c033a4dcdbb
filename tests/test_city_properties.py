"""Whatever the model, its LoD3 has all that it had."""

import json

import numpy as np
import pytest
from lxml import etree

import facade_gis
from facade_gis.io.tables import Table
from tests import city_checks as checks
from tests.city_generator import as_citygml, as_cityjson, places, random_house
from tests.city_samples import saved_openings


def from_json(path):
    """Return the LoD3's rings with their texture coordinates, face by face, and its solid."""
    model, faces = json.loads(path.read_text()), []
    assert all(type(value) is int for vertex in model["vertices"] for value in vertex)
    assert (path.parent / model["appearance"]["textures"][0]["image"]).exists()
    points = np.multiply(model["vertices"], model["transform"]["scale"])
    points += model["transform"]["translate"]
    pool = np.array(model["appearance"]["vertices-texture"])
    for geometry in (g for member in model["CityObjects"].values() for g in member["geometry"]):
        if geometry["lod"] == "3":
            rings, texture = geometry["boundaries"], geometry["texture"]["photo"]["values"]
            pairs = zip(
                *((rings[0], texture[0]) if geometry["type"] == "Solid" else (rings, texture)),
                strict=True,
            )
            own = [
                [(points[r], pool[t[1 : len(r) + 1]]) for r, t in zip(*pair, strict=True)]
                for pair in pairs
            ]
            faces += own
            if geometry["type"] == "Solid":
                solid = [(None, [ring for ring, _ in face]) for face in own]
    return faces, solid


def from_gml(path):
    tree = etree.parse(path)
    ids = tree.xpath("//@*[local-name() = 'id']")
    links = tree.xpath(
        "//@uri | //@ring | //@*[local-name()='href'] | //*[local-name()='target']/text()"
    )
    assert len(ids) == len(set(ids)) and {link[1:] for link in links} <= set(ids)
    usage, other = tree.xpath("//@codeSpace")
    assert (path.parent / usage).exists() and other == "ABC"
    assert len(list(tree.iter("{*}lod3TerrainIntersection"))) == 1

    def numbers(element, width):
        return np.array("".join(element.itertext()).split(), float).reshape(-1, width)[:-1]

    mapped = {e.get("ring")[1:]: numbers(e, 2) for e in tree.iter("{*}textureCoordinates")}
    faces = [
        [(numbers(ring, 3), mapped[ring.values()[0]]) for ring in polygon.iter("{*}LinearRing")]
        for holder in tree.iter("{*}lod3MultiSurface", "{*}lod3Geometry")
        for polygon in holder.iter("{*}Polygon")
    ]
    return faces, checks.read_faces(path)["house"][3]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(
    ("name", "write", "read"), [("a.json", as_cityjson, from_json), ("a.gml", as_citygml, from_gml)]
)
def test_nothing_is_lost(name, write, read, seed, tmp_path):
    rng, step = np.random.default_rng(seed), (0.001, 0.01, 1)[seed % 3]
    house, out = random_house(rng, step), tmp_path / "out" / name
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists" / "usage.xml").touch(), (tmp_path / "a.png").touch()
    model = write(house, tmp_path / name, rng, step)
    openings = saved_openings(tmp_path / "drawn.gpkg", house.openings)
    report = facade_gis.enrich(model, out, openings=openings, lod3_only=bool(seed % 2)).report
    assert (report["windows"], report["doors"]) == (3, 1)

    faces, solid = read(out)
    before = [(None, [ring]) for _, ring in house.solid + house.annex + house.balcony]
    after = [(None, [ring for ring, _ in face]) for face in faces]
    assert checks.area(after) == pytest.approx(checks.area(before), rel=1e-4)
    assert not +checks.faults(checks.in_metres(solid))
    assert set(+checks.faults(checks.in_metres(after))) == {"open length"}  # the annex has no roof
    for points, mapped in (ring for face in faces for ring in face):
        assert mapped == pytest.approx(places(points), abs=1e-4)
    corners = np.concatenate([rings[0] for _, rings in after])
    for corner in np.concatenate([points for _, points in house.openings[2:]]):
        assert np.linalg.norm(corners - corner, axis=1).min() < 0.001

    again = facade_gis.enrich(out, out.with_stem("again"), openings=openings).report
    assert not again["enriched"]
    assert len(list(Table(out.with_suffix(".report.gpkg"), "openings_3d").rows())) == 4


@pytest.mark.parametrize("lod3_only", [False, True])
def test_what_is_copied_into_lod3_keeps_the_schema(data, lod3_only, tmp_path):
    rng = np.random.default_rng(0)
    house = random_house(rng, 0.001)
    model, out = as_citygml(house, tmp_path / "a.gml", rng, 0.001), tmp_path / "b.gml"
    openings = saved_openings(tmp_path / "drawn.gpkg", house.openings)
    facade_gis.enrich(model, out, openings=openings, lod3_only=lod3_only)
    assert not checks.schema_errors(out, data / "schemas")
    assert ("lod2" in out.read_text()) != lod3_only
