from __future__ import annotations

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterPoint,
)

from ..outputs import Output
from ..run import Parameters, Run
from ..text import tr
from .base import number
from .command import Command

_CORNERS = {
    "TOP_LEFT": "Or click its corners: top left",
    "TOP_RIGHT": "Top right",
    "BOTTOM_RIGHT": "Bottom right",
    "BOTTOM_LEFT": "Bottom left",
}
_MARKS = {
    "LEFT": "A point on its left end",
    "RIGHT": "A point on its right end",
    "BASE": "A point on its base",
}


class Rectify(Command):
    title = "Straighten photo"
    help = (
        "Turns the main façade of a street photo head-on, in its true proportions, and crops it to "
        "its ends and base. A corner building gives its second façade too.\n"
        "Everything but the photo is optional. If an end or the base comes out wrong, click a "
        "point on it. If the photo has too few lines, click the façade's four corners.\n"
        "<b>Place picture on wall</b> and <b>Find windows and doors</b> straighten a photo by "
        "themselves, so you need this only to look first, or to correct it."
    )
    input_label = "Photo"
    on_input = False

    def add_inputs(self) -> None:
        super().add_inputs()
        for name, label in {**_MARKS, **_CORNERS}.items():
            self.addParameter(QgsProcessingParameterPoint(name, tr(label), optional=True))
        shapes = [QgsProcessing.SourceType.TypeVectorAnyGeometry]
        self.add_advanced(
            QgsProcessingParameterFeatureSource(
                "CORNERS", tr("Or a layer with the four corners"), shapes, optional=True
            )
        )
        self.add_advanced(number("FOCAL_LENGTH", "Focal length in mm, as for 35 mm film"))
        self.add_advanced(
            QgsProcessingParameterBoolean(
                "CROP", tr("Crop a head-on picture to its façade too"), defaultValue=False
            )
        )

    def results(self) -> list[Output]:
        return [
            Output("OUTPUT", "Façade", "rectified.tif"),
            Output("SECOND", "Second façade (corner buildings only)", "2/rectified.tif"),
        ]

    def arguments(self, run: Run) -> Parameters:
        return {
            "photo": run.raster("INPUT"),
            "corners": run.vector("CORNERS", run.clicked(*_CORNERS)),
            **{name.lower(): run.drawn(name, run.clicked(name)) for name in _MARKS},
            "focal_length": run.value("Double", "FOCAL_LENGTH") or None,
            "crop": run.value("Boolean", "CROP"),
        }
