"""Where a raster's pixels lie, and which way up they are stored."""

from dataclasses import dataclass

import numpy as np
from affine import Affine
from pyproj import CRS

from facade_gis.core.arrays import Array
from facade_gis.core.wall import Wall

#: QGIS draws a picture with no georeference from y = 0 downwards.
PLAIN = Affine.scale(1, -1)


@dataclass(frozen=True)
class Grid:
    """The (rows, columns) of a file, its geotransform, and its EXIF orientation, 1 to 8."""

    shape: tuple[int, int]
    transform: Affine = PLAIN
    crs: CRS | None = None
    wall: Wall | None = None
    orientation: int = 1

    @property
    def upright_shape(self) -> tuple[int, int]:
        return self.shape[::-1] if self._transposed else self.shape

    @property
    def to_map(self) -> Affine:
        """From pixels of the upright picture to the map."""
        (rows, columns), (down, across) = self.upright_shape, self._steps
        unflip = Affine(across, 0, columns * (across < 0), 0, down, rows * (down < 0))
        return self.transform @ (Affine.permutation() @ unflip if self._transposed else unflip)

    @property
    def to_wall(self) -> Affine | None:
        """From pixels of the upright picture to metres on the wall, if it is placed."""
        return ~self.wall.to_map @ self.to_map if self.wall else None

    @property
    def to_plane(self) -> Affine:
        """From pixels of the upright picture to a `Facade`'s coordinates."""
        return self.to_wall or PLAIN

    @property
    def plane_to_map(self) -> Affine:
        return self.wall.to_map if self.wall else self.to_map @ ~PLAIN

    def from_cells(self, shape: tuple[int, ...]) -> Affine:
        """From a coarser grid of (rows, columns) over the whole picture to its pixels."""
        return Affine.scale(self.upright_shape[1] / shape[1], self.upright_shape[0] / shape[0])

    def upright(self, stored: Array) -> Array:
        """Turn the last two axes of an array the way a photo viewer would."""
        down, across = self._steps
        return (np.swapaxes(stored, -1, -2) if self._transposed else stored)[..., ::down, ::across]

    def stored(self, upright: Array) -> Array:
        """Undo `upright`."""
        down, across = self._steps
        flipped = upright[..., ::down, ::across]
        return np.swapaxes(flipped, -1, -2) if self._transposed else flipped

    @property
    def _transposed(self) -> bool:
        return self.orientation >= 5

    @property
    def _steps(self) -> tuple[int, int]:
        down = -1 if self.orientation in (3, 4, 7, 8) else 1
        return down, -1 if self.orientation in (2, 3, 6, 7) else 1
