"""The many ways in which producers say the same building."""

import copy
import json

import numpy as np
import pytest
from lxml import etree

import facade_gis
from facade_gis.city.files import open_model
from tests import city_checks as checks
from tests.city_samples import ORIGIN, city_gml, city_json, on_south_wall, saved_openings

GML = "{http://www.opengis.net/gml}"


def enriched(model, corners=None, **options):
    corners = on_south_wall(2, 1, 3, 2.5) if corners is None else corners
    drawn, out = (
        saved_openings(model.with_name("drawn.gpkg"), [("window", corners)]),
        model.with_stem("out"),
    )
    return facade_gis.enrich(model, out, openings=drawn, **options).report, out


@pytest.mark.parametrize("how", ["inline", "repeated", "reversed", "triangulated"])
def test_a_solid_with_polygons_of_its_own(how, data, tmp_path):
    tree = etree.parse(city_gml(tmp_path / "a.gml"))
    shell = tree.find(f".//{GML}CompositeSurface")
    shell.clear()
    for polygon in list(tree.iter(f"{GML}Polygon")):
        points = np.reshape(polygon.findtext(f".//{GML}posList").split(), (-1, 3))
        fan = [points[[0, n, n + 1, 0]] for n in range(1, len(points) - 2)]
        for ring in {"reversed": [points[::-1]], "triangulated": fan}.get(how, [points]):
            twin = copy.deepcopy(polygon)
            etree.strip_attributes(twin, f"{GML}id")
            twin.find(f".//{GML}posList").text = " ".join(ring.ravel())
            etree.SubElement(shell, f"{GML}surfaceMember").append(twin)
    for holder in tree.findall(".//{*}Building/{*}boundedBy") if how == "inline" else ():
        holder.getparent().remove(holder)
    tree.write(tmp_path / "a.gml")
    _, out = enriched(tmp_path / "a.gml")
    faces = checks.read_faces(out)["house-0"][3]
    assert not +checks.faults(faces) and checks.area(faces, "Window") == pytest.approx(1.5)
    assert len(faces) == 8 and not checks.schema_errors(out, data / "schemas")


def test_a_coarse_shell_around_its_parts_gets_no_lod3(tmp_path):
    content = json.loads(city_json(tmp_path / "a.json").read_text())
    part = content["CityObjects"]["house-0"] | {"type": "BuildingPart", "parents": ["whole"]}
    shell = {"type": "Solid", "lod": "1", "boundaries": part["geometry"][0]["boundaries"]}
    whole = {"type": "Building", "children": ["house-0"], "geometry": [shell]}
    (tmp_path / "a.json").write_text(
        json.dumps(content | {"CityObjects": {"whole": whole, "house-0": part}})
    )
    report, out = enriched(tmp_path / "a.json")
    assert {name: set(levels) for name, levels in checks.read_faces(out).items()} == {
        "whole": {1},
        "house-0": {2, 3},
    }
    assert sum(report["walls"].values()) == 4


def test_a_wall_that_a_neighbour_links_to_is_not_dropped(tmp_path):
    text = city_gml(tmp_path / "a.gml", houses=2).read_text("utf-8")
    (tmp_path / "a.gml").write_text(text.replace('href="#p1-3"', 'href="#p0-1"'), "utf-8")
    report, out = enriched(tmp_path / "a.gml", lod3_only=True)
    assert len(report["broken"]) == 2 and 'id="p0-1"' in out.read_text("utf-8")
    assert enriched(tmp_path / "a.gml")[0]["windows"] == 1


@pytest.mark.parametrize(("code", "turn", "unit"), [(2263, 1, 0.3048), (6677, -1, 1)])
def test_feet_and_north_first(code, turn, unit, tmp_path):
    """Both keep the sample's numbers. Openings always have east first."""
    content = json.loads(city_json(tmp_path / "a.json").read_text())
    start = np.array({2263: (987_000, 205_000, 0), 6677: (-8000, -35_000, 0)}[code])
    content["metadata"]["referenceSystem"] = f"https://www.opengis.net/def/crs/EPSG/0/{code}"
    content["transform"]["translate"] = [*start[:2][::turn].tolist(), 0]
    content["vertices"] = [[*vertex[:2][::turn], vertex[2]] for vertex in content["vertices"]]
    (tmp_path / "a.json").write_text(json.dumps(content))
    _, out = enriched(tmp_path / "a.json", on_south_wall(2, 1, 5, 4) - ORIGIN + start, recess=0.1)
    (window,) = (
        rings[0] for kind, rings in checks.read_faces(out)["house-0"][3] if kind == "Window"
    )
    window = np.column_stack([window[:, :2][:, ::turn], window[:, 2]]) - start
    assert [*window.min(0), *window.max(0)] == pytest.approx(
        [2, 0.1 / unit, 1, 5, 0.1 / unit, 4], abs=0.002
    )


def test_a_second_run_counts_no_reveals_and_keeps_no_stale_ratio(tmp_path):
    _, out = enriched(city_gml(tmp_path / "a.gml"), recess=0.2)
    report, out = enriched(out.rename(tmp_path / "b.gml"), on_south_wall(6, 1, 7, 2))
    assert sum(report["walls"].values()) == 4
    values = {
        e.get("name"): e[0].text for e in etree.parse(out).iterfind(".//{*}Building/*[@name]")
    }
    assert values == {"facade_windows": "2", "facade_doors": "0"}


def test_linked_appearances_reach_lod3(data, tmp_path):
    model = data / "city" / "ogc_examples" / "v2" / "Appearance-EPSG25832.gml"
    corners = [
        (458877, 5438350, 113),
        (458878, 5438350, 113),
        (458878, 5438350, 114),
        (458877, 5438350, 114),
    ]
    drawn = saved_openings(tmp_path / "drawn.gpkg", [("window", corners)])
    assert (
        facade_gis.enrich(model, tmp_path / "a.gml", openings=drawn, lod3_only=True).report[
            "windows"
        ]
        == 1
    )
    old, new = (
        sorted(
            (t.source.theme, t.image.rpartition("/")[2])
            for f in next(open_model(path).buildings()).bodies[0].faces
            for t in f.textures
        )
        for path in (model, tmp_path / "a.gml")
    )
    assert old == new and ("Winter", "front_back_winter.png") in new
    tree = etree.parse(tmp_path / "a.gml")
    assert (
        set()
        < {link[1:] for link in tree.xpath("//@*[local-name()='href']")}
        <= set(tree.xpath("//@*[local-name()='id']"))
    )
