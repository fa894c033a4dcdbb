"""A model for the user's own city."""

from pathlib import Path

import numpy as np

from facade_gis.commands._options import PathLike, Paths, model_path
from facade_gis.core.errors import InputError, OutputError
from facade_gis.core.progress import Progress, silent, within
from facade_gis.io.reports import write_report
from facade_gis.io.result import Summary
from facade_gis.io.staging import REPORT, protect, staged
from facade_gis.pipeline import predict
from facade_gis.training.adapting import TrainingExample, adapted
from facade_gis.training.examples import Example, find_examples, uncorrected
from facade_gis.training.scoring import in_words, scored
from facade_gis.vision.boxes import Box
from facade_gis.vision.classify import STRIDE, prepared
from facade_gis.vision.runtime import SHIPPED
from facade_gis.vision.scores import resized

_LEAST_GAIN = 0.5  # points of F1, as the mean of both kinds
_MOST_PIXELS = 4_000_000  # at working size; more would not fit in memory


def train(
    examples: Paths,
    out: PathLike,
    *,
    openings: Paths = (),
    aside: Paths = (),
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Summary:
    """Adapt the model to façades that you corrected.

    Args:
        examples: Folders of results whose openings you have corrected, or pictures with a vector
            file or a label PNG of the same name, or folders of either.
        out: The model file to write.
        openings: Files with the corrected polygons of all examples, told apart by their `wall_id`.
        aside: Examples to judge by, which are not learned from. The default is every third one.
        model: The model to start from, in place of the shipped one.
        progress: Is called with the share done, 0 to 1, and the name of the next step.

    Returns:
        A report, which is also written beside the model. It compares `before` and `after` on the
            façades set aside, and `better` says whether the new model is worth using.

    Examples:
        >>> _ = facade_gis.batch("parse", "photos", out="corrected", workers=1)
        >>> report = facade_gis.train("corrected", "city.onnx").report
        >>> len(report["learned_from"])
        2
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

    before = scored(held, start, within(progress, 0, 0.1))
    progress(0.1, "Reading the façades")
    prepared_examples = [_prepared(example, start) for example in learned]
    content = adapted(
        (start or SHIPPED).read_bytes(),
        prepared_examples,
        lambda done: progress(0.2 + 0.7 * done, "Learning"),
    )
    with staged(target.parent, inputs, "train", f"{target.stem}.") as staging:
        (staging / target.name).write_bytes(content)
        after = scored(held, staging / target.name, within(progress, 0.9, 1))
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


def _prepared(example: Example, model: Path | None) -> TrainingExample:
    """Bring an example to the scale at which `parse` would see it."""
    known = example.read().head_on(model)
    raster = known.view.raster
    rows, columns = np.multiply(predict(known.view, model).shape, STRIDE).tolist()
    if rows * columns > _MOST_PIXELS:
        raise InputError(
            f"{example.picture}: it shows too many storeys and bays to learn from; use a part of it"
        )
    image = resized(prepared(raster.rgb, raster.valid), (rows, columns))
    across, down = columns / raster.shape[1], rows / raster.shape[0]
    openings = [(label, Box(*shape.bounds).scaled(across, down)) for label, shape in known.openings]
    return TrainingExample(
        image, openings, resized(known.judged.view(np.uint8), (rows, columns)) > 0
    )
