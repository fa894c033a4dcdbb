"""Rasters in memory, always upright."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.camera import Camera
from facade_gis.core.classes import COLOURS
from facade_gis.core.grid import Grid
from facade_gis.core.wall import Wall


@dataclass(frozen=True)
class Raster:
    """Upright (bands, rows, columns) values, alpha aside. `valid` is None where all have data."""

    bands: Array
    grid: Grid
    valid: Mask | None = None
    nodata: float | None = None
    palette: Mapping[int, tuple[int, ...]] | None = None
    names: tuple[str | None, ...] = ()
    camera: Camera = field(default_factory=Camera)
    #: For a picture from a city model's texture, the size of that texture's pixels, in metres.
    texel: float | None = None
    #: What a `View` stores of itself.
    tags: Mapping[str, str] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.upright_shape

    def in_colour(self) -> "Raster":
        """Return the raster with any palette applied."""
        if self.palette is None:
            return self
        table = np.zeros((3, np.iinfo(self.bands.dtype).max + 1), np.uint8)
        table[:, list(self.palette)] = np.array([colour[:3] for colour in self.palette.values()]).T
        return replace(self, bands=table[:, self.bands[0]], palette=None, nodata=None, names=())

    @cached_property
    def rgb(self) -> Bytes:
        """The picture as (rows, columns, 3) bytes. It may share the bands' memory."""
        return as_bytes(self.in_colour().bands, self.valid)


def as_bytes(bands: Array, valid: Mask | None) -> Bytes:
    """Turn (bands, rows, columns) of any depth into (rows, columns, 3) bytes."""
    bands = bands[:3] if len(bands) >= 3 else bands[[0, 0, 0]]
    if bands.dtype != np.uint8:
        values = bands.ravel() if valid is None else bands[:, valid].ravel()
        # A few hot pixels must not darken all others.
        top = np.percentile(values[:: 1 + values.size // 10**6], 99.9) if values.size else 0
        # White is 1 for fractions, and else the end of as many bits as are used, at least 8.
        fractions = top <= 1.5 and bands.dtype.kind == "f"
        gain = np.float32(255 / (1 if fractions else 2 ** max(8, int(top).bit_length()) - 1))
        bands = np.stack(
            [(np.nan_to_num(b * gain) + 0.5).clip(0, 255).astype(np.uint8) for b in bands]
        )
    return np.ascontiguousarray(np.moveaxis(bands, 0, -1))


def coded(labels: Bytes, grid: Grid, colours: Mapping[Any, tuple[int, ...]] = COLOURS) -> Raster:
    """Wrap codes, in which 0 is see-through."""
    return Raster(
        labels[None],
        grid,
        nodata=0,
        palette={int(code): colour for code, colour in colours.items()},
    )


def on_wall(raster: Raster, wall: Wall) -> Raster:
    """Give a head-on picture the grid on which it spans a wall."""
    transform = wall.to_map @ wall.from_pixels(raster.shape)
    return replace(raster, grid=Grid(raster.shape, transform, wall.crs, wall))
