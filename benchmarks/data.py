"""Finding and reading the labelled façades, and printing tables."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.scoring import window_grid
from facade_gis.core.arrays import Array
from facade_gis.training.recipe import corpus

#: The sets of rectified façades.
SETS = ("ecp", "artdeco", "graz50", "cmp")
NO_GRAZ = (
    "graz50 is left out, since its figures are of a renumbered copy with restored labels that "
    "cannot be made from the public download."
)


class MissingData(Exception):
    """What a benchmark lacks, in one sentence."""


def data_folder() -> Path:
    if "FACADE_GIS_DATA" not in os.environ:
        raise MissingData("Set FACADE_GIS_DATA to the folder for the data; see docs/figures.md.")
    return Path(os.environ["FACADE_GIS_DATA"]).resolve()


def _how_to_get(name: str) -> str:
    step = f"`python -m benchmarks.prepare {name} DOWNLOAD`"
    return NO_GRAZ if name == "graz50" else f"{name} is missing; add it with {step}."


def pictures(name: str, split: str) -> list[Path]:
    facades = data_folder() / "facades"
    if split == "validation":
        found = corpus.split(facades, name)[1]
    else:
        found = sorted((facades / name / split).glob("*.jpg"))
    if not found:
        raise MissingData(_how_to_get(name))
    return found


def sets_at_hand(names: Sequence[str] = SETS) -> list[str]:
    """Return those of the sets that are there, and print what is lacking."""
    found = [name for name in names if (data_folder() / "facades" / name).is_dir()]
    lacking = " ".join(_how_to_get(name) for name in names if name not in found)
    if not found:
        raise MissingData(lacking)
    if lacking:
        print(lacking, end="\n\n")
    return found


def city_file(name: str, *parts: str) -> Path:
    path = data_folder().joinpath("city", name, *parts)
    if not path.exists():
        raise MissingData(_how_to_get(name))
    return path


def grids(names: Sequence[str], split: str) -> Iterator[tuple[Path, Array]]:
    """Yield each picture that has a full grid of equal windows, with their boxes."""
    for picture in (p for name in names for p in pictures(name, split)):
        boxes = window_grid(np.array(Image.open(picture.with_suffix(".png"))))
        if boxes is not None:
            yield picture, boxes


def read(picture: Path) -> tuple[Array, Array]:
    """Return a picture and its true labels."""
    image, labels = Image.open(picture).convert("RGB"), Image.open(picture.with_suffix(".png"))
    return np.array(image), np.array(labels)


def percent(hits: Sequence[bool] | Array) -> str:
    return f"{100 * np.mean(hits):.1f} of {len(hits)}" if len(hits) else "none"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
