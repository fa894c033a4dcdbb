"""What each stage adds to the labels, with default settings."""

from functools import partial

import facade_gis
from benchmarks.data import pictures, read, sets_at_hand, table
from benchmarks.scoring import parsing_figures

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
    for name in sets_at_hand():
        for stage, command in STAGES.items():
            cases = (
                (*read(picture), command(picture).rasters["labels"].bands[0])
                for picture in pictures(name, split)
            )
            figures = parsing_figures(name, cases)
            rows.append([name, stage, *(figures.get(figure, "") for figure in FIGURES)])
    table(["Set", "Stage", *FIGURES], rows)
