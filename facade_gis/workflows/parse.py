"""The main job: a façade picture in, labels and openings out."""

from facade_gis.methods.analysis import analyse
from facade_gis.methods.openings import survey
from facade_gis.workflows import preview
from facade_gis.workflows.classify import label_rasters
from facade_gis.workflows.features import describe
from facade_gis.workflows.inputs import read_scored
from facade_gis.workflows.result import PathLike, Progress, Result, delivered, folder_for, silent


def parse(
    image: PathLike,
    out: PathLike | None = None,
    *,
    scores: PathLike | None = None,
    labels: PathLike | None = None,
    symmetry: bool = True,
    lattices: bool = True,
    vector_format: str = "gpkg",
    progress: Progress = silent,
) -> Result:
    """Find the windows, doors, shop fronts and balconies in a rectified façade picture.

    The result has the rasters `labels` and `occlusion` and the layers `openings` and `balconies`,
    all lying on the input. A picture from `place` also gives metres, `openings_3d` and `walls`.
    With `out`, it is saved in `out/<stem>/`.

    `scores` or `labels` is a raster from another model, to use instead of the shipped network.
    `symmetry` and `lattices` let those two fill in what trees hide; either way, an opening that is
    mostly hidden needs support from visible ones, and is marked `inferred`.
    The picture must show the wall head-on: rectangles do not fit an oblique photo.
    """
    scored = read_scored(image, progress, scores=scores, labels=labels)
    progress(0.6, "Fitting floors and openings")
    layout = analyse(scored.scores, scored.grey, symmetry=symmetry, lattices=lattices)
    found, cells, grid = survey(layout), scored.scores.shape, scored.raster.grid
    layers, report = describe(found, cells, grid, folder_for(scored.inputs[0], out).name)
    codes = layout.labels(scored.raster.shape)
    picture = preview.with_openings(preview.tinted(scored.image, codes), found, cells)
    result = Result(scored.inputs, report, picture, label_rasters(scored, codes), layers, grid.crs)
    return delivered(result, out, progress, vector_format)
