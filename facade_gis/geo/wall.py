"""A wall's plane, and the flat copy of it that a map can show.

Wall coordinates are true metres: along the base line from its left end, and up from the base.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from affine import Affine
from pyproj import CRS, Transformer
from pyproj.crs import GeographicCRS
from pyproj.exceptions import CRSError

from facade_gis.arrays import Array
from facade_gis.errors import InputError
from facade_gis.geo.rows import Row

Point = tuple[float, float]
MAX_WALL_METRES = 2000
#: For walls that have a size but no place on the map.
LOCAL = CRS.from_wkt(
    'LOCAL_CS["Local metres",UNIT["metre",1],AXIS["Easting",EAST],AXIS["Northing",NORTH]]'
)


@dataclass(frozen=True)
class Wall:
    """A base line in `crs`, from `left` to `right` as seen from outside; heights in metres.

    If `base_height` is not known, other heights count from the base.
    """

    left: Point
    right: Point
    crs: CRS
    base_height: float | None
    top_height: float
    wall_id: str
    building_id: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.height <= MAX_WALL_METRES:
            raise InputError(
                f"the top height ({self.top_height:g}) must be above the base height "
                f"({self.base_height or 0:g}), by at most {MAX_WALL_METRES} m"
            )

    @property
    def height(self) -> float:
        return self.top_height - (self.base_height or 0)

    @cached_property
    def length(self) -> float:
        return self._measured[0]

    @cached_property
    def to_map(self) -> Affine:
        """From wall coordinates to the map, with the wall laid flat over its building."""
        along = np.subtract(self.right, self.left) / self.length
        inward = self._measured[1]
        return Affine(along[0], inward[0], self.left[0], along[1], inward[1], self.left[1])

    def upright(self, points: Array) -> Array:
        """Turn (n, 2) wall coordinates into x, y and z: metres, or the CRS's vertical unit."""
        x, y = self.to_map @ (points[:, 0], np.zeros(len(points)))
        heights = (self.base_height or 0) + points[:, 1]
        return np.column_stack([x, y, heights / (vertical_unit(self.crs) or 1)])

    @cached_property
    def _measured(self) -> tuple[float, Array]:
        return measure(self.left, self.right, self.crs)

    def tags(self) -> dict[str, str]:
        return {
            "FACADE_FORMAT": "2",
            "FACADE_BASE_LINE": " ".join(map(str, (*self.left, *self.right))),
            **({} if self.base_height is None else {"FACADE_BASE_HEIGHT": str(self.base_height)}),
            "FACADE_TOP_HEIGHT": str(self.top_height),
            "FACADE_WALL_ID": self.wall_id,
            **({"FACADE_BUILDING_ID": self.building_id} if self.building_id else {}),
        }

    @classmethod
    def from_tags(cls, tags: dict[str, str], crs: CRS) -> "Wall":
        version = tags.get("FACADE_FORMAT", "1")
        if version not in ("1", "2"):
            raise InputError(f"it has format version {version}; it needs a later facade_gis")
        try:
            x0, y0, x1, y1 = map(float, tags["FACADE_BASE_LINE"].split())
            base = float(tags["FACADE_BASE_HEIGHT"]) if "FACADE_BASE_HEIGHT" in tags else None
            if version == "1" and "FACADE_TEXTURE_PIXEL" not in tags:
                base = base or None  # it wrote 0 for a height that was not given
            return cls(
                (x0, y0),
                (x1, y1),
                crs,
                base,
                float(tags["FACADE_TOP_HEIGHT"]),
                tags["FACADE_WALL_ID"],
                tags.get("FACADE_BUILDING_ID"),
            )
        except (KeyError, ValueError) as error:
            raise InputError("its FACADE tags are damaged; place the picture again") from error


def stored_base(row: Row) -> float | None:
    """Return the base height in a row of our layer `walls`.

    Layout 1, which has no field `layout`, wrote 0 for one that was not given.
    """
    base = row.metres("base_height_m")
    return base if row.text("layout", "object_id") else base or None


def measure(left: Point, right: Point, crs: CRS) -> tuple[float, Array]:
    """Return a base line's true length, and the map's step for one metre into the building."""
    ellipsoid = crs.get_geod()
    if ellipsoid is None:  # a site grid, which is flat and true to scale
        unit = crs.axis_info[0].unit_conversion_factor
        length = _checked(math.dist(left, right) * unit)
        return length, np.array([left[1] - right[1], right[0] - left[0]]) / length
    degrees = to_degrees(crs)
    start = degrees.transform(*left)
    azimuth, _, length = ellipsoid.inv(*start, *degrees.transform(*right))
    inside = ellipsoid.fwd(*start, azimuth - 90, 10)[:2]
    ends = np.array([degrees.transform(*point, direction="INVERSE") for point in (start, inside)])
    return _checked(length), (ends[1] - ends[0]) / 10


def map_crs(name: str | int | CRS) -> CRS:
    try:
        crs = CRS.from_user_input(name)
    except CRSError as error:
        raise InputError(f"{name!r} is not a known CRS; give one such as EPSG:28992") from error
    if not (crs.is_projected or crs.is_geographic or crs.is_engineering):
        raise InputError(f"{crs.name} is not a CRS for maps; give a projected or geographic one")
    return crs


def metres_per_unit(point: Point, crs: CRS) -> tuple[float, float]:
    """Return the true length of a unit east and of one north, near a point.

    The second is negative in a CRS that mirrors the map, such as one with south and west axes.
    """
    ellipsoid, (x, y) = crs.get_geod(), point
    if ellipsoid is None:
        return (crs.axis_info[0].unit_conversion_factor,) * 2
    degrees, step = to_degrees(crs), 1e-4 if crs.is_geographic else 10
    (first, _, across), (second, _, up) = (
        ellipsoid.inv(*degrees.transform(x, y), *degrees.transform(*there))
        for there in ((x + step, y), (x, y + step))
    )
    if not across * up > 0:
        raise InputError(f"the point {x:g}, {y:g} lies outside {crs.name}; check the CRS")
    return across / step, math.copysign(up / step, math.sin(math.radians(first - second)))


def vertical_unit(crs: CRS) -> float | None:
    """Return the metres in a unit of height, if the CRS has one."""
    return next((a.unit_conversion_factor for a in crs.axis_info if a.direction == "up"), None)


def height_unit(crs: CRS) -> float:
    """Return the metres in a unit of other people's Z, which with no such axis is that of x."""
    return vertical_unit(crs) or (
        1 if crs.is_geographic else crs.axis_info[0].unit_conversion_factor
    )


@lru_cache(8)
def to_degrees(crs: CRS) -> Transformer:
    """Lead to longitude and latitude on the same datum; the CRS's own may count in grads."""
    if crs.geodetic_crs is None:
        raise InputError(f"{crs.name} has no place on Earth")
    degrees = GeographicCRS(datum=crs.geodetic_crs.to_2d().datum)
    return Transformer.from_crs(crs, degrees, always_xy=True)


def _checked(length: float) -> float:
    if not math.isfinite(length):
        raise InputError(
            "the base line lies outside its CRS; check the CRS, and that x comes before y"
        )
    if not 0.1 <= length <= MAX_WALL_METRES:
        raise InputError(
            f"the base line is {length:.6g} m long, but must be 0.1 to {MAX_WALL_METRES} m; "
            "check its CRS"
        )
    return length
