"""A model's axes and units, which may put north first or count in degrees or feet."""

from dataclasses import dataclass

from facade_gis.city.crs_names import crs_named
from facade_gis.city.model import Broken, CityFile, Point
from facade_gis.core.crs import LOCAL, height_unit, metres_per_unit, to_degrees
from facade_gis.core.errors import InputError

# All choices.
_CELL, _CELL_IN_DEGREES = 2000, 0.02  # the CRS's units over which one frame serves
_AREA_MARGIN, _MOST_LATITUDE = 3, 89  # degrees: around a CRS's area of use, and short of the poles


@dataclass(frozen=True)
class Frame:
    """Near one building: which axis runs east, and the metres in a unit east, north and up."""

    east: int = 0
    metres: Point = (1, 1, 1)

    def on_map(self, point: Point) -> Point:
        """Return east and north in the CRS's units, and the height in metres."""
        return point[self.east], point[1 - self.east], point[2] * self.metres[2]

    def in_file(self, east: float, north: float, height: float) -> Point:
        """Undo `on_map`, to a micrometre."""
        digits = 11 if abs(self.metres[1]) > 1000 else 6
        x, y = (north, east) if self.east else (east, north)
        return round(x, digits), round(y, digits), round(height / self.metres[2], 6)


class Frames:
    """The frames of one file. With no usable CRS, `crs` is a local grid, and `notes` say why."""

    def __init__(self, name: str | None, sample: Point | None = None) -> None:
        crs, cause = crs_named(name), f"names the CRS {name!r}, which is not known"
        if crs and crs.is_geographic and sample and max(map(abs, sample[:2])) > 360:
            crs, cause = None, f"names the CRS {name!r}, but is not in its degrees"
        self.crs = crs or LOCAL
        self.notes = [
            f"The model {cause if name else 'names no CRS'}, so it is taken to be in local metres. "
            "State the model's CRS (--model-crs) to put it on the map."
        ] * (crs is None)
        self._known: dict[tuple[int, int], list[Frame]] = {}
        self._cell = _CELL_IN_DEGREES if self.crs.is_geographic else _CELL

    def near(self, point: Point) -> list[Frame]:
        """Return the frames that a point could be meant in, the likelier first.

        Many files ignore that their CRS puts north first. Where they lie on Earth mostly tells.
        """
        key = round(point[0] / self._cell), round(point[1] / self._cell)
        if key not in self._known:
            self._known[key] = self._measured(key[0] * self._cell, key[1] * self._cell)
        return self._known[key]

    def _measured(self, first: float, second: float) -> list[Frame]:
        crs = self.crs
        if crs.is_engineering:
            return [Frame()]
        unit = 1 if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
        places = {1: (second, first)} if crs.axis_info[0].direction == "north" else {}
        places[0] = first, second
        up, degrees = height_unit(crs), to_degrees(crs)
        frames = [
            Frame(east, (*metres_per_unit(place, crs), up))
            for east, place in places.items()
            if self._covers(degrees.transform(*place))
        ]
        if not frames and crs.is_geographic:
            raise Broken(f"its coordinates lie outside {crs.name}")
        # Models are often drawn near the origin of a CRS, where its scale means nothing.
        return frames or [Frame(east, (unit, unit, up)) for east in places]

    def _covers(self, place: tuple[float, float]) -> bool:
        area = (self.crs.sub_crs_list or [self.crs])[0].area_of_use
        west, south, east, north = area.bounds if area else (-180, -90, 180, 90)
        width = (east - west) % 360.001 + 2 * _AREA_MARGIN  # the whole globe is 360, not 0
        south = max(-_MOST_LATITUDE, south - _AREA_MARGIN)
        north = min(_MOST_LATITUDE, north + _AREA_MARGIN)
        return (place[0] - west + _AREA_MARGIN) % 360 <= width and south <= place[1] <= north


def frames_of(models: list[CityFile]) -> Frames:
    """Return the frames that a model's tiles share."""
    named = {model.crs_name: model for model in reversed(models) if model.crs_name}
    frames, *others = [Frames(name, _first_point(m)) for name, m in named.items()] or [Frames(None)]
    for other in others:
        if other.crs != frames.crs:
            raise InputError(
                f"the tiles must share a CRS, but have {frames.crs.name} and {other.crs.name}"
            )
    return frames


def _first_point(model: CityFile) -> Point | None:
    bodies = (body for building in model.buildings() for body in building.bodies)
    return next((body.faces[0].rings[0][0] for body in bodies if body.faces), None)
