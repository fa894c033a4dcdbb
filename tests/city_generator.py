"""Random houses, written in each format with the habits of real files."""

import json
from dataclasses import dataclass

import numpy as np

from tests.city_samples import ORIGIN

#: Each texture coordinate is this map of its point, so that any new point can be checked.
TO_IMAGE = np.array([[0.011, 0.002], [0.007, -0.003], [0.001, 0.03]])


@dataclass
class House:
    """Faces are (kind, ring) pairs, and `openings` are (class, corners) pairs."""

    solid: list
    annex: list
    balcony: list
    openings: list


def places(points):
    return (np.asarray(points) - ORIGIN) @ TO_IMAGE + (0.5, 0.3)


def prism(plan, base, top):
    low, high = ([(x, y, z) for x, y in plan] for z in (base, top))
    pairs = [(n, (n + 1) % len(plan)) for n in range(len(plan))]
    faces = [("WallSurface", [low[a], low[b], high[b], high[a]]) for a, b in pairs]
    return [*faces, ("RoofSurface", high), ("GroundSurface", low[::-1])]


def random_house(rng, step):
    """Its front has a slight kink, with a window over it. Points lie on a grid of this step."""
    width, angle = rng.uniform(16, 24), rng.uniform(0, 2 * np.pi)
    turn = np.array(
        [[np.cos(angle), np.sin(angle), 0], [-np.sin(angle), np.cos(angle), 0], [0, 0, 1]]
    )

    def placed(faces):
        return [(kind, np.round(ring @ turn / step) * step + ORIGIN) for kind, ring in faces]

    plan = [(0, 0), (width / 2, -rng.uniform(0, 0.5)), (width, 0), (width, 9), (0, 9)]
    solid = placed(prism(plan, -2, 9))
    annex = placed(prism([(0, 14), (8, 14), (8, 20), (0, 20)], 0, 5)[:4])
    balcony = placed(prism([(2, 9), (6, 9), (6, 12), (2, 12)], 4, 6))

    def upright(left, right, sill, head):
        return [(*p[:2], z) for p, z in ((left, sill), (right, sill), (right, head), (left, head))]

    def on(face, start, stop, sill, head):
        left, right = face[1][:2]
        return upright(left + start * (right - left), left + stop * (right - left), sill, head)

    (start, kink), end = solid[0][1][:2], solid[1][1][1]
    openings = [
        ("window", upright(kink + 0.1 * (start - kink), kink + 0.1 * (end - kink), 5, 7)),
        ("door", on(solid[0], 0.2, 0.35, -2, 0.1)),
        ("window", on(solid[2], 0.3, 0.45, *rng.uniform((1, 3), (2, 4)))),
        ("window", on(annex[0], 0.3, 0.5, 1.2, 2.6)),
    ]
    if rng.random() < 0.5:  # as triangles
        halves = [(k, r[part]) for k, r in solid[:-2] for part in ([0, 1, 2], [0, 2, 3])]
        solid = halves + solid[-2:]
    return House(solid, annex, balcony, openings)


def as_cityjson(house, path, rng, step):
    scale, closed = rng.choice([step, 1]), rng.random() < 0.5
    vertices, pool = {}, []

    def geometry(faces, kind):
        rings, texture = [], []
        for _, ring in faces:
            stored = np.round((ring - ORIGIN) / scale, 3).tolist()
            points = (tuple(int(v) if v == int(v) else v for v in point) for point in stored)
            rings.append([[vertices.setdefault(point, len(vertices)) for point in points]])
            own = list(range(len(pool), len(pool) + len(ring)))
            pool.extend(places(ring).tolist())
            texture.append([[0, *own, *own[:closed]]])
        nest = (lambda values: [values]) if kind == "Solid" else list
        surfaces, values = [{"type": k} for k, _ in faces], list(range(len(faces)))
        return {
            "type": kind,
            "lod": "2",
            "boundaries": nest(rings),
            "semantics": {
                "surfaces": surfaces,
                "values": rng.choice([nest, lambda v: [v]])(values),
            },
            "texture": {"photo": {"values": nest(texture)}},
        }

    both = [geometry(house.annex, "MultiSurface"), geometry(house.solid, "Solid")]
    objects = {
        "house": {
            "type": "Building",
            "children": ["balcony"],
            "geometry": both[:: rng.choice([1, -1])],
        },
        "balcony": {
            "type": "BuildingInstallation",
            "parents": ["house"],
            "geometry": [geometry(house.balcony, "MultiSurface")],
        },
    }
    model = {
        "type": "CityJSON",
        "version": "2.0",
        "transform": {"scale": [float(scale)] * 3, "translate": ORIGIN.tolist()},
        "CityObjects": objects,
        "vertices": list(vertices),
        "appearance": {"textures": [{"type": "PNG", "image": "a.png"}], "vertices-texture": pool},
    }
    path.write_text(json.dumps(model))
    return path


def as_citygml(house, path, rng, _):
    """A member before the house, and one after it, have a material for its first wall."""
    targets, suffix = [], rng.choice(["", "r"])

    def polygon(ring):
        name, closed = f"p{len(targets)}", np.vstack([ring, ring[:1]])
        targets.append(
            f'<app:target uri="#{name}{suffix}"><app:TexCoordList><app:textureCoordinates '
            f'ring="#{name}r">{" ".join(map(str, places(closed).ravel()))}</app:textureCoordinates>'
            "</app:TexCoordList></app:target>"
        )
        return (
            f'<gml:surfaceMember><gml:Polygon gml:id="{name}"><gml:exterior><gml:LinearRing gml:id='
            f'"{name}r"><gml:posList>{" ".join(map(str, closed.ravel()))}</gml:posList>'
            "</gml:LinearRing></gml:exterior></gml:Polygon></gml:surfaceMember>"
        )

    def within(names, content):
        for name in reversed(names.split()):
            content = f"<{name}>{content}</{name}>"
        return content

    surfaces = "".join(
        within(f"b:boundedBy b:{kind} b:lod2MultiSurface gml:MultiSurface", polygon(ring))
        for kind, ring in house.solid + house.annex
    )
    links = "".join(f'<gml:surfaceMember xlink:href="#p{n}"/>' for n in range(len(house.solid)))
    balcony = within(
        "b:outerBuildingInstallation b:BuildingInstallation b:lod2Geometry gml:MultiSurface",
        "".join(polygon(ring) for _, ring in house.balcony),
    )
    edge = within(
        "b:lod2TerrainIntersection gml:MultiCurve gml:curveMember gml:LineString gml:posList",
        " ".join(map(str, house.solid[0][1][:2].ravel())),
    )
    appearance = "app:appearance app:Appearance app:surfaceDataMember"
    texture = within(
        f"{appearance} app:ParameterizedTexture", within("app:imageURI", "a.png") + "".join(targets)
    )
    other = within(f"cityObjectMember b:Building {appearance} app:X3DMaterial app:target", "#p0")
    solid = within("b:lod2Solid gml:Solid gml:exterior gml:CompositeSurface", links)
    spaces = {"": "citygml/2.0", ":b": "citygml/building/2.0", ":app": "citygml/appearance/2.0"}
    declared = " ".join(f'xmlns{p}="http://www.opengis.net/{uri}"' for p, uri in spaces.items())
    path.write_text(
        f"""<CityModel {declared} xmlns:gml="http://www.opengis.net/gml"
        xmlns:xlink="http://www.w3.org/1999/xlink">{other}<cityObjectMember>
        <b:Building gml:id="house">{texture}<b:usage codeSpace="lists/usage.xml">1</b:usage>
        <b:roofType codeSpace="ABC">1</b:roofType>{solid}{edge}{balcony}{surfaces}</b:Building>
        </cityObjectMember>{other}</CityModel>"""
    )
    return path
