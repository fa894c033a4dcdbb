"""The labelled façades, their scorer, and printing tables."""

import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace

import numpy as np
from PIL import Image

from facade_gis.core.arrays import Array
from facade_gis.training.recipe import corpus

if "FACADE_GIS_DATA" not in os.environ:
    sys.exit("Set FACADE_GIS_DATA to the folder that holds facades/; see docs/figures.md.")
DATA = Path(os.environ["FACADE_GIS_DATA"]).resolve()
SETS = ("ecp", "artdeco", "graz50", "cmp")
scorer = SimpleNamespace(**run_path(str(DATA.parent / "tools" / "score.py")))


def pictures(name: str, split: str) -> list[Path]:
    if split == "validation":
        return corpus.split(DATA / "facades", name)[1]
    return sorted((DATA / "facades" / name / split).glob("*.jpg"))


def grids(split: str) -> Iterator[tuple[Path, Array]]:
    """Yield each picture that has a full grid of equal windows, with their boxes."""
    for listing in sorted(DATA.glob(f"facades/*/{split}/repetitions.json")):
        for name, boxes in json.loads(listing.read_text()).items():
            yield listing.with_name(f"{name}.jpg"), np.array(boxes)


def read(picture: Path) -> tuple[Array, Array]:
    """Return a picture and its true labels."""
    return np.array(Image.open(picture).convert("RGB")), np.array(
        Image.open(picture.with_suffix(".png"))
    )


def percent(hits: Sequence[bool] | Array) -> str:
    return f"{100 * np.mean(hits):.1f} of {len(hits)}" if len(hits) else "none"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
