"""Random openings in random walls, checked with none of the product's geometry."""

import numpy as np
import pytest
import shapely

from facade_gis.city.cutting import cut
from facade_gis.city.fitting import Fitter, Hole
from facade_gis.city.frames import Frames
from facade_gis.city.model import Body, Face, Texture
from facade_gis.city.sides import sides_of
from tests import city_checks as checks


def random_house(rng):
    """A turned, gabled prism on a slope, whose walls may be triangulated and warped."""
    width, depth, eaves = rng.uniform((4, 4, 3), (25, 12, 15))
    slope, warp = rng.choice([0, 0.04]), rng.choice([0, 0.05])
    plan = [(0, 0), (width, 0), (width, depth), (0, depth)]
    points = [(x, y, slope * x) for x, y in plan] + [(x, y, eaves) for x, y in plan]
    points += [(0, depth / 2, eaves + 3), (width, depth / 2, eaves + 3)]
    walls = [[0, 1, 5, 4], [1, 2, 6, 9, 5], [2, 3, 7, 6], [3, 0, 4, 8, 7]]
    if warp or rng.random() < 0.5:
        fans = []
        for ring in walls:
            points.append(np.array(points)[ring].mean(0) + rng.uniform(-warp, warp, 3))
            fans += [[a, b, len(points) - 1] for a, b in zip(ring, np.roll(ring, -1), strict=True)]
        walls = fans
    cos, sin = np.cos(turn := rng.uniform(0, 7)), np.sin(turn)
    points = np.array(points) @ [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]] + (4e5, 5e6, 30)
    kinds = {
        "WallSurface": walls,
        "RoofSurface": [[4, 5, 9, 8], [6, 7, 8, 9]],
        "GroundSurface": [[3, 2, 1, 0]],
    }
    order = rng.choice([1, 1, -1])
    faces = [
        Face([list(map(tuple, points[ring[::order]].round(3).tolist()))], kind)
        for kind, rings in kinds.items()
        for ring in rings
    ]
    return Body("house", "house", faces)


def random_hole(rng, side):
    left, base, right, top = side.bounds
    x, y, width, height = rng.uniform((left - 1, base - 1, 0.3, 0.3), (right, top, 3, 2.5))
    if rng.random() < 0.25:
        return Hole(
            shapely.box(x, base + rng.uniform(-0.3, 0.3), x + width, base + 2.3), "Door", {}
        )
    if rng.random() < 0.3:  # through a vertex or along an edge
        x, y = rng.choice(shapely.get_coordinates(list(side.shapes.values())))
    shape = shapely.box(x, y, x + width, y + height)
    return Hole(shape.centroid.buffer(width / 2, 3) if rng.random() < 0.15 else shape, "Window", {})


def as_written(faces):
    return [(face.kind, [np.round(ring, 3) for ring in face.rings]) for face in faces]


def after(body, change):
    faces = [piece for i, face in enumerate(body.faces) for piece in change.replaced.get(i, [face])]
    for filling in change.fillings:
        faces += [Face(face.rings, filling.kind) for face in filling.faces]
        faces += [Face([ring], "WallSurface") for ring in filling.reveals]
    return faces


@pytest.mark.parametrize("recess", [0, 0.2])
@pytest.mark.parametrize("seed", range(40))
def test_a_closed_house_stays_closed_and_valid(seed, recess):
    rng = np.random.default_rng(seed)
    body = random_house(rng)
    fitters = [Fitter(side, recess) for side in sides_of(body, Frames(None))]
    assert len(fitters) == 4
    for fitter in fitters:
        for _ in range(10):
            fitter.add(random_hole(rng, fitter.side))
    change = cut(body, [(f.side, f.holes) for f in fitters if f.holes], recess)
    old, new = as_written(body.faces), as_written(after(body, change))
    checks.assert_no_new_faults(old, new, flush=not recess)
    wanted = sum(h.shape.intersection(f.side.outline).area for f in fitters for h in f.holes)
    assert checks.area(new, "Window", "Door") == pytest.approx(wanted, rel=0.01) and wanted > 1
    old, new = (abs(checks.volume(checks.in_metres(faces))) for faces in (old, new))
    assert old - new == pytest.approx(recess * wanted, abs=0.2 + 0.05 * recess * wanted)


def test_a_door_is_a_notch_that_the_ground_shares():
    wall = Face([[(0, 0, 0), (4, 0, 0), (4, 0, 3), (0, 0, 3)]], "WallSurface")
    wall.textures = [Texture("a.png", [[(0, 0), (1, 0), (1, 0.75), (0, 0.75)]])]
    ground = Face([[(0, 0, 0), (0, 4, 0), (4, 4, 0), (4, 0, 0)]], "GroundSurface")
    body = Body("b", "b", [wall, ground])
    fitter = Fitter(*sides_of(body, Frames(None)))
    assert fitter.add(Hole(shapely.box(1, 0.2, 2, 2), "Door", {})) is None
    assert fitter.add(Hole(shapely.box(2.5, 1, 3.5, 2), "Window", {})) is None
    assert "overlaps" in fitter.add(Hole(shapely.box(2.6, 1, 3.6, 2), "Window", {}))
    assert "outside" in fitter.add(Hole(shapely.box(3.8, 2.2, 5, 2.8), "Window", {}))
    change = cut(body, [(fitter.side, fitter.holes)])

    (piece,), (floor,) = change.replaced[0], change.replaced[1]
    assert list(map(len, piece.rings)) == [8, 4]
    assert floor.rings[0][-3:] == [(4, 0, 0), (2, 0, 0), (1, 0, 0)]
    assert set(change.fillings[0].faces[0].rings[0]) == {(1, 0, 0), (2, 0, 0), (2, 0, 2), (1, 0, 2)}
    places = np.concatenate(piece.textures[0].rings)
    assert places == pytest.approx(np.concatenate(piece.rings)[:, ::2] / 4)
