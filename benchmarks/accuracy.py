"""What each stage adds, by the independent scorer, on files written with default settings."""

import shutil
import tempfile
from functools import partial
from pathlib import Path

import facade_gis
from benchmarks.data import SETS, pictures, scorer, table

STAGES = {
    "network alone": facade_gis.classify,
    "plus parser": partial(facade_gis.parse, symmetry=False, lattices=False),
    "plus symmetry": partial(facade_gis.parse, lattices=False),
    "plus lattices (default)": facade_gis.parse,
}
FIGURES = (
    "pixel_accuracy",
    "window_f1_50",
    "window_f1_75",
    "door_f1_50",
    "wwr_within_5",
    "hidden_window_recall",
)


def run(split: str) -> None:
    rows = []
    for name in SETS:
        with tempfile.TemporaryDirectory() as scratch:
            truth = Path(scratch, name, split)
            truth.mkdir(parents=True)
            for picture in pictures(name, split):
                for suffix in (".jpg", ".png"):
                    shutil.copy(picture.with_suffix(suffix), truth)
            for stage, command in STAGES.items():
                for picture in truth.glob("*.jpg"):
                    command(picture, Path(scratch, stage))
                figures = scorer.score(truth, Path(scratch, stage))
                rows.append([name, stage, *(figures.get(figure, "") for figure in FIGURES)])
    table(["Set", "Stage", *FIGURES], rows)
