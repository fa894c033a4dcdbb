"""How well a model finds openings that are known."""

from pathlib import Path

from facade_gis.commands._options import PathLike, Paths, model_path
from facade_gis.core.progress import Progress, silent
from facade_gis.io.reports import write_report
from facade_gis.io.result import Summary
from facade_gis.io.staging import staged
from facade_gis.training.examples import find_examples, uncorrected
from facade_gis.training.scoring import in_words, scored


def evaluate(
    examples: Paths,
    out: PathLike | None = None,
    *,
    openings: Paths = (),
    model: PathLike | None = None,
    progress: Progress = silent,
) -> Summary:
    """Score a model on façades that you corrected.

    Each picture is parsed as `parse` does it by default, and compared with its known openings.

    Args:
        examples: Folders of results whose openings you have corrected, or pictures with a vector
            file or a label PNG of the same name, or folders of either.
        out: A folder that gets the report, as `evaluation.json`.
        openings: Files with the corrected polygons of all examples, told apart by their `wall_id`.
        model: A model file from `train`, in place of the shipped one.
        progress: Is called with the share done, 0 to 1, and the name of the next step.

    Returns:
        A report of what was found, missed and false, for each class and for each façade.

    Examples:
        >>> folder = facade_gis.parse("house.jpg", "checked").folder
        >>> facade_gis.evaluate(folder).report["all"]["f1_50"]
        100.0
    """
    found = find_examples(examples, openings)
    report = scored(found, model_path(model), progress)
    report["notes"] = [
        f"{name}: {in_words(figures)}" for name, figures in report["classes"].items()
    ] + uncorrected(found)
    if out is not None:
        with staged(Path(out).absolute(), (), "evaluate", "evaluation.") as staging:
            write_report(staging / "evaluation.json", Path(out), found[0].picture, report)
    return Summary(None if out is None else Path(out).absolute(), report)
