"""How well a model finds openings that are known."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from facade_gis.core.arrays import Array
from facade_gis.core.classes import Label
from facade_gis.core.progress import Progress, silent
from facade_gis.io.paths import PathLike
from facade_gis.io.reports import write_report
from facade_gis.io.result import Summary
from facade_gis.io.staging import staged
from facade_gis.sources.inputs import model_path, score
from facade_gis.training.examples import Example, Paths, find_examples, uncorrected
from facade_gis.vision.analysis import analyse
from facade_gis.vision.boxes import Box, overlaps, stacked
from facade_gis.vision.openings import survey

KINDS = (Label.WINDOW, Label.DOOR, Label.SHOP)


def evaluate(
    examples: Paths,
    out: PathLike | None = None,
    *,
    openings: Paths = (),
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Summary:
    """Parse façades whose openings are known, and count what is found, missed and false.

    `examples` are folders of results whose openings you have corrected, or pictures with a vector
    file or a label PNG of the same name, or folders of either. With `openings`, the polygons come
    from those files instead, by their `wall_id`. With `out`, the report is `out/evaluation.json`.
    """
    found = find_examples(examples, openings)
    report = judged(found, model_path(model), progress)
    report["notes"] = [
        f"{name}: {in_words(figures)}" for name, figures in report["classes"].items()
    ] + uncorrected(found)
    if out is not None:
        with staged(Path(out).absolute(), (), "evaluate", "evaluation.") as staging:
            write_report(staging / "evaluation.json", Path(out), found[0].picture, report)
    return Summary(None if out is None else Path(out).absolute(), report)


def judged(examples: list[Example], model: Path | None, progress: Progress) -> dict[str, Any]:
    by_class: dict[str, Counter[str]] = defaultdict(Counter)
    facades = []
    for number, example in enumerate(examples):
        progress(number / len(examples), "Comparing with the known openings")
        known = example.read()
        scored = score(example.picture, known.raster, model)
        down, across = np.divide(known.raster.shape, scored.scores.shape)
        openings, own = survey(analyse(scored.scores, scored.grey)).openings, Counter[str]()
        for kind in KINDS:
            true = stacked([box for label, box in known.openings if label == kind])
            boxes = [o.box.scaled(across, down) for o in openings if o.label == kind]
            counts = _counts(true, boxes, known.judged)
            own.update(counts)
            by_class[kind.name.lower()].update(counts)
        facades.append({"picture": str(example.picture), **_figures(own)})
    return {
        "all": _figures(sum(by_class.values(), Counter())),
        "classes": {name: _figures(counts) for name, counts in by_class.items() if counts.total()},
        "facades": facades,
    }


def in_words(figures: dict[str, Any]) -> str:
    form = "F1 {f1_50}, with close outlines {f1_75}; {found} found, {missed} missed, {false} false"
    return form.format(**figures)


def matches(true: Array, found: Array, least: float) -> Array:
    """Return which found boxes match a true one each, at this IoU."""
    shared = overlaps(true, found).clip(0).prod(-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (true, found)]
    iou, hit = shared / (areas[0][:, None] + areas[1] - shared), np.zeros(len(found), bool)
    while iou.size and iou.max() >= least:
        row, column = np.unravel_index(iou.argmax(), iou.shape)
        hit[column], iou[row], iou[:, column] = True, 0, 0
    return hit


def _counts(true: Array, boxes: list[Box], judged: Array) -> dict[str, int]:
    hit, close = (matches(true, stacked(boxes), least) for least in (0.5, 0.75))
    false = sum(not right and box.mean(judged) > 0.5 for box, right in zip(boxes, hit, strict=True))
    return {
        "found": int(hit.sum()),
        "close": int(close.sum()),
        "missed": len(true) - int(hit.sum()),
        "false": false,
    }


def _figures(counts: Counter[str]) -> dict[str, Any]:
    both = 2 * counts["found"] + counts["missed"] + counts["false"]
    scores = {
        name: round(200 * counts[key] / both, 1) if both else None
        for name, key in (("f1_50", "found"), ("f1_75", "close"))
    }
    return scores | {key: counts[key] for key in ("found", "missed", "false")}
