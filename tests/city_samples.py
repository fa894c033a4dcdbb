"""Small city models, and openings to cut into any model."""

import json

import numpy as np
import shapely

from facade_gis.city.files import open_model
from facade_gis.city.frames import Frames
from facade_gis.city.wall_index import all_sides
from facade_gis.core.layers import Feature, Layer
from facade_gis.io.vectors import write_layers

ORIGIN = np.array([155_000, 463_000, 0])
#: A house of 10 x 6 m, with gables at its short ends. Its first wall faces south.
POINTS = [
    (0, 0, 0), (10, 0, 0), (10, 6, 0), (0, 6, 0), (0, 0, 7), (10, 0, 7), (10, 6, 7), (0, 6, 7),
    (0, 3, 10), (10, 3, 10),
]  # fmt: skip
FACES = {
    "WallSurface": [[0, 1, 5, 4], [1, 2, 6, 9, 5], [2, 3, 7, 6], [3, 0, 4, 8, 7]],
    "RoofSurface": [[4, 5, 9, 8], [6, 7, 8, 9]],
    "GroundSurface": [[3, 2, 1, 0]],
}
SOUTH_WALL = (155_000, 463_000, 155_010, 463_000)
PLACES = [(0, 0), (1, 0), (1, 1), (0, 1)]


def city_json(path, *, houses=1, image=None):
    """A terrace, with `image` on the first wall of each house."""
    faces = [[ring] for rings in FACES.values() for ring in rings]
    objects = {}
    for number in range(houses):
        geometry = {
            "type": "Solid",
            "lod": "2",
            "boundaries": [[[[10 * number + i for i in ring]] for (ring,) in faces]],
            "semantics": {
                "surfaces": [{"type": kind} for kind in FACES],
                "values": [[0, 0, 0, 0, 1, 1, 2]],
            },
        }
        if image:
            geometry["texture"] = {"photo": {"values": [[[[0, 0, 1, 2, 3]], *[[[None]]] * 6]]}}
        objects[f"house-{number}"] = {
            "type": "Building",
            "attributes": {"name": "Café"},
            "geometry": [geometry],
        }
    model = {
        "type": "CityJSON",
        "version": "2.0",
        "transform": {"scale": [0.001] * 3, "translate": ORIGIN.tolist()},
        "metadata": {"referenceSystem": "https://www.opengis.net/def/crs/EPSG/0/7415"},
        "CityObjects": objects,
        "vertices": [
            [1000 * (x + 10 * n), 1000 * y, 1000 * z] for n in range(houses) for x, y, z in POINTS
        ],
    }
    if image:
        model["appearance"] = {
            "textures": [{"type": "PNG", "image": image}],
            "vertices-texture": PLACES,
        }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(model))
    return path


def city_json_sequence(path, *, houses):
    header = json.loads(city_json(path).read_text())
    house, points = header["CityObjects"]["house-0"], np.array(header["vertices"])
    with path.open("w") as file:
        print(json.dumps(header | {"CityObjects": {}, "vertices": []}), file=file)
        for number in range(houses):
            name, moved = f"house-{number}", np.add(points, (10_000 * number, 0, 0)).tolist()
            note = {"attributes": {"note": "x" * 3500}}  # as large as its CityGML
            feature = {"type": "CityJSONFeature", "id": name, "CityObjects": {name: house | note}}
            print(json.dumps(feature | {"vertices": moved}), file=file)
    return path


def city_gml(path, *, houses=1, image=None, version="2.0"):
    """The same, with its appearance ahead of the buildings, as some producers put it."""
    modern, base = version == "3.0", "http://www.opengis.net"
    modules = {"": "", ":bldg": "building/", ":app": "appearance/"} | (
        {":con": "construction/"} if modern else {}
    )
    spaces = " ".join(f'xmlns{p}="{base}/citygml/{m}{version}"' for p, m in modules.items())
    own, kind_of, holder = (
        ("", "con:", "boundary") if modern else ("bldg:", "bldg:", "bldg:boundedBy")
    )
    members, targets = [], ""
    for number in range(houses):
        surfaces, links = "", ""
        for index, (kind, ring) in enumerate((k, r) for k, rings in FACES.items() for r in rings):
            text = " ".join(
                map(
                    str, (np.array(POINTS)[[*ring, ring[0]]] + ORIGIN + (10 * number, 0, 0)).ravel()
                )
            )
            name = f"p{number}-{index}"
            links += f'<gml:surfaceMember xlink:href="#{name}"/>'
            surfaces += f"""<{holder}><{kind_of}{kind}><{own}lod2MultiSurface><gml:MultiSurface>
                <gml:surfaceMember><gml:Polygon gml:id="{name}"><gml:exterior>
                <gml:LinearRing gml:id="{name}r"><gml:posList>{text}</gml:posList></gml:LinearRing>
                </gml:exterior></gml:Polygon></gml:surfaceMember>
                </gml:MultiSurface></{own}lod2MultiSurface></{kind_of}{kind}></{holder}>"""
        shell = "gml:Shell" if modern else "gml:CompositeSurface"
        solid = f"""<{own}lod2Solid><gml:Solid><gml:exterior><{shell}>{links}</{shell}>
            </gml:exterior></gml:Solid></{own}lod2Solid>"""
        members.append(f"""<cityObjectMember><bldg:Building gml:id="house-{number}">
            <gml:name>Café</gml:name>{surfaces + solid if modern else solid + surfaces}
            </bldg:Building></cityObjectMember>""")
        places, name = "0 0 1 0 1 1 0 1 0 0", f"#p{number}-0"
        targets += (
            f"""<app:textureParameterization><app:TextureAssociation><app:target>{name}</app:target>
            <app:textureParameterization><app:TexCoordList>
            <app:textureCoordinates>{places}</app:textureCoordinates><app:ring>{name}r</app:ring>
            </app:TexCoordList></app:textureParameterization></app:TextureAssociation>
            </app:textureParameterization>"""
            if modern
            else f"""<app:target uri="{name}"><app:TexCoordList>
            <app:textureCoordinates ring="{name}r">{places}</app:textureCoordinates>
            </app:TexCoordList></app:target>"""
        )
    if image:
        outer, inner = (
            ("appearanceMember", "app:surfaceData")
            if modern
            else ("app:appearanceMember", "app:surfaceDataMember")
        )
        members.insert(
            len(members) * modern,
            f"""<{outer}><app:Appearance><app:theme>photo</app:theme><{inner}>
            <app:ParameterizedTexture><app:imageURI>{image}</app:imageURI>{targets}</app:ParameterizedTexture>
            </{inner}></app:Appearance></{outer}>""",
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        f"""<CityModel {spaces} xmlns:gml="{base}/gml{"/3.2" * modern}" xmlns:xlink="http://www.w3.org/1999/xlink">
        <gml:boundedBy><gml:Envelope srsName="EPSG:7415"><gml:lowerCorner>0 0 0</gml:lowerCorner>
        <gml:upperCorner>1 1 1</gml:upperCorner></gml:Envelope></gml:boundedBy>
        {"".join(members)}</CityModel>""",
        "utf-8",
    )
    return path


def saved_openings(path, openings, crs=None):
    """Write (class, 3D corners) pairs as a layer."""
    features = [Feature(shapely.Polygon(corners), {"class": name}) for name, corners in openings]
    write_layers(
        path.with_suffix(""), {"drawn": Layer("Polygon Z", {"class": str}, features)}, crs, "gpkg"
    )
    return path


def on_south_wall(left, sill, right, head):
    return np.array([(left, 0, sill), (right, 0, sill), (right, 0, head), (left, 0, head)]) + ORIGIN


def trial_openings(model, path):
    """Put a window in the middle of each wall that fits one, and a door in wide ones."""
    source, openings = open_model(model), []
    for _, side, _ in all_sides([source], Frames(source.crs_name)):
        left, base, right, top = side.bounds
        x, y = (left + right) / 2, (base + top) / 2
        boxes = {"window": shapely.box(x - 0.5, y - 0.6, x + 0.5, y + 0.6)}
        if right - left > 5:
            boxes["door"] = shapely.box(left + 0.5, base, left + 1.5, base + 2)
        for name, box in boxes.items():
            room = box.buffer(0.3) if name == "window" else box.buffer(-0.01)
            if side.valid and side.outline.contains(room) and not side.existing:
                openings.append((name, [side.to_map(*corner) for corner in box.exterior.coords]))
    return saved_openings(path, openings), len(openings)
