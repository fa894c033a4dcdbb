from __future__ import annotations

from qgis.core import (
    QgsGeometry,
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterPoint,
    QgsProcessingParameterString,
)

from ..outputs import Output, opening_outputs
from ..run import Parameters, Run
from ..text import tr
from .command import Command


class Repeat(Command):
    title = "Find all like this one"
    help = (
        "Finds every repetition of one element in a head-on façade picture, with its true "
        "outline: windows, arches, panels or ornaments.\n"
        "Click the element, or draw a box around it. For several kinds at once, give a layer of "
        "points or polygons with a field named <b>class</b>. With no example, it looks for the "
        "main repeated elements itself.\n"
        "On a picture that is rotated on the map, clicking is easier than drawing a box."
    )

    def add_inputs(self) -> None:
        super().add_inputs()
        types = QgsProcessing.SourceType
        self.addParameter(
            QgsProcessingParameterPoint("POINT", tr("Click one element"), optional=True)
        )
        self.addParameter(
            QgsProcessingParameterExtent("BOX", tr("Or draw a box around it"), optional=True)
        )
        self.addParameter(
            QgsProcessingParameterFeatureSource(
                "EXAMPLES",
                tr("Or a layer of examples"),
                [types.TypeVectorPoint, types.TypeVectorPolygon],
                optional=True,
            )
        )
        self.addParameter(
            QgsProcessingParameterString("CLASS", tr("What it is, if not a window"), optional=True)
        )
        self.add_advanced(
            QgsProcessingParameterFeatureSource(
                "MERGE", tr("Merge with these openings"), [types.TypeVectorPolygon], optional=True
            )
        )
        self.add_advanced(
            QgsProcessingParameterBoolean(
                "NO_NETWORK", tr("Go by looks alone, without the network"), defaultValue=False
            )
        )

    def results(self) -> list[Output]:
        raster = Output("REPETITIONS", "Repetitions", "repetitions.tif", by_default=False)
        return [*opening_outputs()[:2], raster]

    def arguments(self, run: Run) -> Parameters:
        return {
            "image": run.raster("INPUT"),
            "examples": run.vector("EXAMPLES", self._drawn(run)),
            "classes": run.value("String", "CLASS"),
            "merge": run.vector("MERGE"),
            "network": False if run.value("Boolean", "NO_NETWORK") else None,
        }

    def _drawn(self, run: Run) -> list[QgsGeometry]:
        drawn = run.clicked("POINT")
        if run.given("BOX"):
            box = QgsGeometry.fromRect(
                self.parameterAsExtent(run.parameters, "BOX", run.context, run.picture_crs())
            )
            drawn.append(box)
        return drawn
