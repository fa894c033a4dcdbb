"""Reading and checking city models with none of the product's code."""

import json
import re
from collections import Counter
from functools import cache

import numpy as np
import shapely
from lxml import etree

HREF = "{http://www.w3.org/1999/xlink}href"


def documents(path):
    text = path.read_text("utf-8-sig")
    return (
        [json.loads(line) for line in text.splitlines()]
        if path.suffix == ".jsonl"
        else [json.loads(text)]
    )


def read_faces(path):
    """Return {object id: {lod: [(semantic type, rings)]}}."""
    return _from_json(path) if "json" in path.suffix else _from_gml(path)


def _from_json(path):
    found, (header, *_) = {}, (everything := documents(path))
    transform = header.get("transform", {"scale": 1, "translate": 0})
    for document in everything:
        points = (
            np.reshape(document["vertices"], (-1, 3)) * transform["scale"] + transform["translate"]
        )
        for name, member in document["CityObjects"].items():
            for geometry in member.get("geometry", []):
                faces, semantics = geometry["boundaries"], geometry.get("semantics", {})
                values = semantics.get("values")
                if geometry["type"] == "Solid":
                    faces, values = faces[0], values and values[0]
                kinds = [
                    v if v is None else semantics["surfaces"][v]["type"]
                    for v in values or [None] * len(faces)
                ]
                found.setdefault(name, {})[float(geometry["lod"])] = [
                    (kind, [points[ring] for ring in rings])
                    for kind, rings in zip(kinds, faces, strict=True)
                ]
    return found


def _from_gml(path):
    root = etree.parse(path).getroot()
    ids = {value: e for e in root.iter("{*}*") for key, value in e.items() if key.endswith("}id")}

    def polygons(element):
        for inner in element.iter("{*}*"):
            if inner.get(HREF):
                yield from polygons(ids[inner.get(HREF)[1:]])
            elif inner.tag.endswith("}Polygon"):
                yield inner

    def face(polygon):
        owners = (etree.QName(e).localname for e in polygon.iterancestors())
        pattern = "(Wall|Roof|Ground)Surface|Window|Door"
        kind = next((found[0] for found in map(re.compile(pattern).match, owners) if found), None)
        texts = (" ".join(ring.itertext()) for ring in polygon.iter("{*}LinearRing"))
        return kind, [np.array(text.split(), float).reshape(-1, 3)[:-1] for text in texts]

    found = {}
    for feature in root.iter("{*}Building", "{*}BuildingPart"):
        for lod in (1, 2, 3):
            surfaces = [*feature.findall("{*}boundedBy"), *feature.findall("{*}boundary")]
            holders = [h for s in surfaces for h in s.iter(f"{{*}}lod{lod}MultiSurface")]
            listed = [
                p for h in feature.findall(f"{{*}}lod{lod}Solid") or holders for p in polygons(h)
            ]
            if listed:
                name = next((v for k, v in feature.items() if k.endswith("}id")), None)
                found.setdefault(name, {})[lod] = list(map(face, listed))
    return found


def in_metres(faces):
    """Move faces to the origin. Degrees are taken to be Tokyo's."""
    origin = faces[0][1][0][0]
    scale = (110_950, 90_680, 1) if 35 < origin[0] < 36 and 139 < origin[1] < 140 else 1
    return [(kind, [(ring - origin) * scale for ring in rings]) for kind, rings in faces]


def area_vector(ring):
    return np.cross(ring - ring[0], np.roll(ring, -1, 0) - ring[0]).sum(0) / 2


def area(faces, *kinds):
    vectors = (sum(map(area_vector, rings)) for kind, rings in faces if not kinds or kind in kinds)
    return sum(map(np.linalg.norm, vectors))


def volume(faces):
    return sum(ring.mean(0) @ area_vector(ring) for _, rings in faces for ring in rings) / 3


def faults(faces):
    """Count what val3dity would: open edges by their length, and faulty polygons."""
    found, edges = Counter(), Counter()
    for _, rings in faces:
        for ring in rings:
            points = list(map(tuple, ring.round(5)))
            edges.update(zip(points, points[1:] + points[:1], strict=True))
        normal, points = area_vector(rings[0]), np.concatenate(rings)
        if np.linalg.norm(normal) < 1e-7:
            found["no area"] += 1
            continue
        local = (points - points.mean(0)) @ np.linalg.svd(points - points.mean(0))[2].T
        outer, *holes = np.split(local[:, :2], np.cumsum([len(ring) for ring in rings])[:-1])
        if abs(local[:, 2]).max() > 0.01:
            found["warped area"] += np.linalg.norm(sum(map(area_vector, rings)))
        found["invalid"] += not shapely.Polygon(outer, holes).is_valid
        found["hole winding"] += any(area_vector(ring) @ normal > 0 for ring in rings[1:])
        found["repeated point"] += any((ring == np.roll(ring, 1, 0)).all(1).any() for ring in rings)
    unmatched = edges - Counter({edge[::-1]: count for edge, count in edges.items()})
    found["open length"] = sum(
        np.linalg.norm(np.subtract(*edge)) * n for edge, n in unmatched.items()
    )
    return found


def assert_no_new_faults(before, after, *, flush=True):
    both = in_metres(before + after)
    before, after = both[: len(before)], both[len(before) :]
    old, new = faults(before), faults(after)
    worse = {key: (old[key], n) for key, n in new.items() if n > old[key] * 1.002 + 0.01}
    assert not worse, worse
    if flush:
        assert abs(area(after) - area(before)) < 0.002 * area(before) + 0.05
    if not old["open length"]:
        assert 0.8 < volume(after) / volume(before) < 1.002


def schema_errors(path, schemas):
    """Count the errors by their message, with no numbers or values in it."""
    if "json" not in path.suffix:
        tree = etree.parse(path)
        schema = _xsd(schemas, etree.QName(tree.getroot()).namespace[-3:])
        schema.validate(tree)
        return Counter(error.message.partition("Expected")[0] for error in schema.error_log)
    import jsonschema

    errors = Counter()
    for number, document in enumerate(everything := documents(path)):
        (folder,) = (schemas / "cityjson").glob(f"{everything[0]['version'][:3]}.*")
        schema = json.loads(
            (folder / f"cityjson{'feature' * bool(number)}.min.schema.json").read_text()
        )
        # The validator needs 15 s for a megabyte.
        document |= {
            "CityObjects": dict(list(document["CityObjects"].items())[:12]),
            "vertices": document["vertices"][-99:],
        }
        found = jsonschema.Draft7Validator(schema).iter_errors(document)
        errors.update(str(list(error.path)[:2]) for error in found)
    return errors


@cache
def _xsd(schemas, version):
    return etree.XMLSchema(etree.parse(schemas / "xsd" / f"citygml-{version}-all.xsd"))
