"""What a camera wrote into a photo: which way up it is, its lens, and where it was taken."""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, cast

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from facade_gis.core.camera import FOCAL_LENGTHS, Camera, Guesses

_DAMAGED = KeyError, TypeError, ValueError, ZeroDivisionError
_PHONE_LENS = 10  # millimetres; behind a shorter lens is a sensor of 4:3, and else mostly of 3:2
_MAIN_LENS = 22, 30  # millimetres as for 35 mm film, of a phone's main camera
_LIKELY = 0.85  # a choice: the chance of the usual one of two readings of the tags


def read_exif(image: Image.Image) -> Camera:
    # The base class reads the header only, where PNG's own would decode the picture.
    main = Image.Image.getexif(image)
    tags, lengths, position = {**main, **main.get_ifd(IFD.Exif)}, cast(Guesses, ()), None
    with suppress(*_DAMAGED):
        lengths = _focal_lengths(tags, image.size)
    with suppress(*_DAMAGED):
        position = _position(main.get_ifd(IFD.GPSInfo))
    orientation = tags.get(Base.Orientation, 1)
    return Camera(int(orientation) if orientation in range(1, 9) else 1, lengths, position)


def _focal_lengths(tags: Mapping[int, Any], size: tuple[int, int]) -> Guesses:
    """The tag is for the whole sensor. Zooming and cropping lengthen it, and often leave it."""
    stated = _stated(tags)
    guesses = (
        (stated * zoom * crop, first * second)
        for zoom, first in _zooms(tags, stated)
        for crop, second in _crops(tags, size)
    )
    return tuple(guess for guess in guesses if FOCAL_LENGTHS[0] <= guess[0] <= FOCAL_LENGTHS[1])


def _stated(tags: Mapping[int, Any]) -> float:
    if tags.get(Base.FocalLengthIn35mmFilm):
        return float(tags[Base.FocalLengthIn35mmFilm])
    unit = {2: 25.4, 3: 10, 4: 1}[tags.get(Base.FocalPlaneResolutionUnit, 2)]
    pixels = math.hypot(tags[Base.ExifImageWidth], tags[Base.ExifImageHeight])
    sensor = pixels / float(tags[Base.FocalPlaneXResolution]) * unit
    return float(tags[Base.FocalLength]) * math.hypot(36, 24) / sensor


def _zooms(tags: Mapping[int, Any], stated: float) -> Guesses:
    """Some makers, such as Apple, count a digital zoom into the tag; others do not."""
    zoom = float(tags.get(Base.DigitalZoomRatio) or 1)
    if not zoom > 1:
        return ((1, 1),)
    is_main = [_MAIN_LENS[0] <= length <= _MAIN_LENS[1] for length in (stated, stated / zoom)]
    counted = str(tags.get(Base.Make)).startswith("Apple") or is_main == [False, True]
    return ((1, _LIKELY), (zoom, 1 - _LIKELY)) if counted else ((zoom, _LIKELY), (1, 1 - _LIKELY))


def _crops(tags: Mapping[int, Any], size: tuple[int, int]) -> Guesses:
    """Return by how much the frame's diagonal may be longer than the picture's."""
    aspect = max(size) / min(size)
    is_phone = float(tags.get(Base.FocalLength) or _PHONE_LENS) < _PHONE_LENS
    has_film_shape = not is_phone and (Base.FocalLength in tags or _alike(aspect, 3 / 2))
    frame = 3 / 2 if has_film_shape and not _alike(aspect, 4 / 3) else 4 / 3
    whole = tags.get(Base.ExifImageWidth) or size[0], tags.get(Base.ExifImageHeight) or size[1]
    if not _alike(aspect, max(whole) / min(whole)):  # an editor cropped it, and left the tags
        frame = max(whole) / min(whole)
        if math.hypot(*size) < math.hypot(*whole):  # and perhaps did not scale it
            return (math.hypot(*whole) / math.hypot(*size), 0.5), (_trimmed(frame, aspect), 0.5)
    if _alike(aspect, frame):
        return ((1, 1),)
    return (_trimmed(frame, aspect), _LIKELY), (1, 1 - _LIKELY)


def _trimmed(frame: float, aspect: float) -> float:
    """Return a frame's diagonal over that of its largest part with another aspect ratio."""
    return math.hypot(frame, 1) / math.hypot(min(frame, aspect), min(1, frame / aspect))


def _alike(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=0.02)


def _position(tags: Mapping[int, Any]) -> tuple[float, float] | None:
    longitude, latitude = (
        sum(float(part) / 60**n for n, part in enumerate(tags[tag]))
        * (-1 if str(tags.get(side)).upper().startswith(("S", "W")) else 1)
        for tag, side in (
            (GPS.GPSLongitude, GPS.GPSLongitudeRef),
            (GPS.GPSLatitude, GPS.GPSLatitudeRef),
        )
    )
    has_fix = (longitude or latitude) and abs(longitude) <= 180 and abs(latitude) <= 90
    return (round(longitude, 7), round(latitude, 7)) if has_fix else None
