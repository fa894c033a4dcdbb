"""What is known of the camera that took a photo."""

from dataclasses import dataclass

FOCAL_LENGTHS = 8, 400  # millimetres as for 35 mm film, from a fisheye to a long lens
#: Focal lengths in millimetres as for 35 mm film, each with its chance.
Guesses = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Camera:
    """`focal_lengths` hold for the picture as it is now. `position` is longitude and latitude."""

    orientation: int = 1
    focal_lengths: Guesses = ()
    position: tuple[float, float] | None = None
