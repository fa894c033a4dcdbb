"""What all formats have in common. Points keep the file's own axes and units."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

Point = tuple[float, float, float]
#: Its first point is not repeated at the end.
Ring = list[Point]
Edge = tuple[Point, Point]
WALL, ROOF, GROUND = "WallSurface", "RoofSurface", "GroundSurface"
WINDOW, DOOR = "Window", "Door"
MAX_FACES = 100_000
FARTHEST = 1e9  # no coordinate is larger


class Broken(Exception):
    """One building cannot be enriched. It stays as it is, and the others go on."""


class Texture(NamedTuple):
    """An image's path as the file states it, and (u, v) for each point of a face.

    `source` is for the format that read it, to write it again.
    """

    image: str
    rings: list[list[tuple[float, float]]]
    source: Any = None


@dataclass
class Face:
    """A polygon, outer ring first. Faces of one semantic surface share its `kind` and number."""

    rings: list[Ring]
    kind: str | None = None
    surface: int | None = None
    textures: list[Texture] = field(default_factory=list)


@dataclass
class Body:
    """A building or a part of one, at its highest level of detail, or why that is unusable.

    `stands_for_parts` marks a building's own geometry if its parts show the same in more detail.
    """

    id: str
    building_id: str
    faces: list[Face]
    problem: str | None = None
    lod: float = 0
    stands_for_parts: bool = False

    @cached_property
    def fillings(self) -> list[Face]:
        return [face for face in self.faces if face.kind in (WINDOW, DOOR)]


def mark_stand_ins(bodies: list[Body]) -> None:
    for whole in (body for body in bodies if body.id == body.building_id and body.faces):
        parts = [body for body in bodies if body is not whole and body.faces]
        if not parts:
            continue
        own, theirs = (
            [p for b in group for f in b.faces for p in f.rings[0]] for group in ([whole], parts)
        )
        lows, highs = (
            np.array([limit(own, 0), limit(theirs, 0)])[:, :2] for limit in (np.min, np.max)
        )
        shared = (highs.min(0) - lows.max(0)).clip(0).prod() > 0.5 * (highs[0] - lows[0]).prod()
        coarser = whole.lod < max(part.lod for part in parts)
        whole.stands_for_parts = bool(shared and coarser) or set(own) <= set(theirs)


def edges_of(ring: Ring) -> Iterator[Edge]:
    return zip(ring, ring[1:] + ring[:1], strict=True)


def open_edges(polygons: Iterable[list[Ring]]) -> Counter[Edge]:
    """Count the edges that lack a twin in the other direction."""
    edges = Counter(edge for polygon in polygons for ring in polygon for edge in edges_of(ring))
    return edges - Counter({(end, start): count for (start, end), count in edges.items()})


@dataclass
class Filling:
    """A window or door: the polygons that fill its hole in the face `host`, and its reveals."""

    kind: str
    attributes: dict[str, Any]
    host: int
    polygons: list[list[Ring]]
    reveals: list[Ring]


@dataclass
class Change:
    """How a body becomes LoD3. Faces are named by their index.

    `walls` groups the faces of each wall that was cut, and `kinds` is for those that had none.
    An attribute that is None is removed.
    """

    replaced: dict[int, list[Face]] = field(default_factory=dict)
    fillings: list[Filling] = field(default_factory=list)
    walls: list[list[int]] = field(default_factory=list)
    kinds: dict[int, str] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)


class Building(Protocol):
    """A building with its parts."""

    bodies: list[Body]

    def apply(self, changes: dict[int, Change], *, lod3_only: bool) -> None:
        """Add LoD3 to the bodies with these indices, or raise `Broken` and change nothing."""


class CityFile(Protocol):
    """A model on disk, with `count` buildings, and the `suffixes` that suit its format."""

    path: Path
    crs_name: str | None
    count: int
    suffixes: tuple[str, ...]

    def buildings(self) -> Iterator[Building]: ...

    def rewrite(
        self, target: Path, edit: Callable[[Building], None], relink: Callable[[str], str]
    ) -> None:
        """Copy the file, with `edit` applied to each building and `relink` to each image path."""
