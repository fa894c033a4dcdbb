"""A model's axes and units, which may put north first or count in degrees or feet."""

import re
from dataclasses import dataclass

from pyproj import CRS
from pyproj.exceptions import CRSError

from facade_gis.city.model import Broken, Point
from facade_gis.geo.wall import LOCAL, height_unit, metres_per_unit, to_degrees

# The horizontal systems of German surveys, which PROJ does not know by these names.
_ADV = {
    **{f"ETRS89_UTM{zone}": 25800 + zone for zone in (31, 32, 33)},
    **{f"DE_DHDN_3GK{zone}": 31464 + zone for zone in (2, 3, 4, 5)},
}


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
        digits = 11 if self.metres[1] > 1000 else 6
        x, y = (north, east) if self.east else (east, north)
        return round(x, digits), round(y, digits), round(height / self.metres[2], 6)


class Frames:
    """The frames of one file. With no usable CRS, `crs` is a local grid in metres."""

    def __init__(self, name: str | None) -> None:
        self.crs = _crs_named(name)
        self._known: dict[tuple[int, int], list[Frame]] = {}
        self._cell = 0.02 if self.crs.is_geographic else 2000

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
        return (place[0] - west + 3) % 360 <= (east - west) % 360.001 + 6 and (
            max(-89, south - 3) <= place[1] <= min(89, north + 3)
        )


def _crs_named(name: str | None) -> CRS:
    adv = re.match(r"urn:adv:crs:(\w+)", name or "")
    try:
        crs = CRS.from_user_input(_ADV.get(adv[1]) if adv else name)
    except CRSError:
        return LOCAL
    return crs if crs.is_projected or crs.is_geographic else LOCAL
