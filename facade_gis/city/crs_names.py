"""The names that city models give their CRS, many of which PROJ does not know."""

import re
from contextlib import suppress

from pyproj import CRS
from pyproj.exceptions import CRSError

from facade_gis.core.errors import InputError

# The horizontal systems of German surveys (AdV), by their EPSG codes.
_ADV = {
    **{f"ETRS89_UTM{zone}": 25800 + zone for zone in (31, 32, 33)},
    **{f"DE_DHDN_3GK{zone}": 31464 + zone for zone in (2, 3, 4, 5)},
    **{f"DE_42-83_3GK{zone}": 2394 + zone for zone in (3, 4, 5)},
    **{f"DE_PD-83_3GK{zone}": 3393 + zone for zone in (3, 4)},
    **{f"DE_RD-83_3GK{zone}": 3394 + zone for zone in (4, 5)},
    "DE_DHDN_SOLDNER-BE": 3068,
    "ETRS89_LAT-LON": 4258,
}
# An EPSG code in a URN, a URL or a short name.
_EPSG = re.compile(r"EPSG(?:\.xml#|/[\d.]+/|:[\d.]*:|[:/ _])(\d{4,6})\b", re.IGNORECASE)


def crs_named(name: str | None) -> CRS | None:
    """Return the projected or geographic CRS of this name, if there is one."""
    name = (name or "").strip()
    spellings: list[str | int] = [code for adv, code in _ADV.items() if adv in name.upper()]
    spellings.append(name)
    if codes := _EPSG.findall(name):  # horizontal, then perhaps vertical
        spellings += [f"EPSG:{'+'.join(codes[:2])}", f"EPSG:{codes[0]}"]
    for spelling in spellings:
        with suppress(CRSError):
            crs = CRS.from_user_input(spelling)
            if crs.is_projected or crs.is_geographic:
                return crs
    return None


def stated_crs(given: str | int | None) -> str | None:
    """Check the CRS that a user states for a model, and return its name."""
    if given is None:
        return None
    name = f"EPSG:{given}" if str(given).isdigit() else str(given)
    if crs_named(name) is None:
        raise InputError(f"{given!r} is not a known CRS for maps; give one such as EPSG:28992")
    return name
