"""A model for the user's own city."""

from pathlib import Path

import numpy as np

from facade_gis.commands.evaluate import in_words, judged
from facade_gis.core.errors import InputError, OutputError
from facade_gis.core.progress import Progress, silent, within
from facade_gis.io.paths import PathLike
from facade_gis.io.reports import write_report
from facade_gis.io.result import Summary
from facade_gis.io.staging import REPORT, protect, staged
from facade_gis.sources.inputs import model_path, score
from facade_gis.training.adapting import TrainingExample, adapted
from facade_gis.training.examples import Example, Paths, find_examples, uncorrected
from facade_gis.vision.classify import STRIDE, prepared
from facade_gis.vision.runtime import SHIPPED
from facade_gis.vision.scores import resized

_LEAST_GAIN = 0.5  # points of F1, as the mean of both kinds
_MOST_PIXELS = 4_000_000


def train(
    examples: Paths,
    out: PathLike,
    *,
    openings: Paths = (),
    aside: Paths = (),
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Summary:
    """Adapt a model, by default the shipped one, to known façades, and write it to the file `out`.

    `examples` and `openings` are as for `evaluate`. The report, which is also written beside the
    model, compares before and after on the façades `aside`: by default every third example, which
    is then not learned from. Its `better` says whether the new model is worth using.
    """
    start, target = model_path(model), Path(out).absolute()
    learned = find_examples(examples, openings)
    if aside:
        held = find_examples(aside, openings)
    elif len(learned) < 3:
        raise InputError("at least three façades are needed, since one is set aside to judge by")
    else:
        held = learned[1::3]
    learned = [e for e in learned if e.picture.resolve() not in {h.picture.resolve() for h in held}]
    if not learned:
        raise InputError("all façades are set aside, so none is left to learn from")
    if target.is_dir():
        raise OutputError(f"{target} is a folder; name the file to write, such as city.onnx")
    inputs = [start or SHIPPED, *(p for e in learned + held for p in (e.picture, *e.answers))]
    protect(inputs, [target])

    before = judged(held, start, within(progress, 0, 0.1))
    progress(0.1, "Reading the façades")
    lessons = [_lesson(example, start) for example in learned]
    content = adapted(
        (start or SHIPPED).read_bytes(),
        lessons,
        lambda done: progress(0.2 + 0.7 * done, "Learning"),
    )
    with staged(target.parent, inputs, "train", f"{target.stem}.") as staging:
        (staging / target.name).write_bytes(content)
        after = judged(held, staging / target.name, within(progress, 0.9, 1))
        gain = (
            sum((after["all"][key] or 0) - (before["all"][key] or 0) for key in ("f1_50", "f1_75"))
            / 2
        )
        verdict = (
            "The new model is better on them."
            if gain >= _LEAST_GAIN
            else f"The new model is {'worse' if gain <= -_LEAST_GAIN else 'no better'} on them; "
            "keep the old one, or correct more façades."
        )
        report = {
            "learned_from": [str(example.picture) for example in learned],
            "before": before,
            "after": after,
            "better": gain >= _LEAST_GAIN,
            "notes": [
                f"Learned from {len(learned)} façades, and set {len(held)} aside.",
                f"Before: {in_words(before['all'])}",
                f"After: {in_words(after['all'])}",
                verdict,
                *uncorrected(learned + held),
            ],
        }
        write_report(staging / f"{target.stem}.{REPORT}", target.parent, learned[0].picture, report)
    return Summary(target.parent, report)


def _lesson(example: Example, model: Path | None) -> TrainingExample:
    """Bring an example to the scale at which `parse` would see it."""
    known = example.read()
    rows, columns = np.multiply(
        score(example.picture, known.raster, model).scores.shape, STRIDE
    ).tolist()
    if rows * columns > _MOST_PIXELS:
        raise InputError(
            f"{example.picture}: it shows too many storeys and bays to learn from; use a part of it"
        )
    image = resized(prepared(known.raster.rgb, known.raster.valid), (rows, columns))
    across, down = columns / known.raster.shape[1], rows / known.raster.shape[0]
    openings = [(label, box.scaled(across, down)) for label, box in known.openings]
    return TrainingExample(
        image, openings, resized(known.judged.view(np.uint8), (rows, columns)) > 0
    )
