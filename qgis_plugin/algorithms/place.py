from __future__ import annotations

from itertools import islice

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsPointXY,
    QgsProcessing,
    QgsProcessingException,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterNumber,
    QgsProcessingParameterPoint,
    QgsProcessingParameterString,
)

from ..outputs import Output
from ..run import Parameters, Run
from ..text import tr
from .base import Command, crs_text


class Place(Command):
    title = "Place picture on wall"
    help = (
        "Puts a head-on picture of a wall on the map, hinged on the wall's base and laid flat over "
        "the building. Results from it then have sizes in metres and upright 3D polygons.\n"
        "Click the wall's ends on the map, left and right as seen from the street, or give a layer "
        "with one line or one selected line. The picture's sides must be those ends.\n"
        "Heights are those of the picture's bottom and top edges. Left empty, the bottom is at 0 "
        "and the top follows from the picture's proportions."
    )
    on_input = False

    def add_inputs(self) -> None:
        super().add_inputs()
        for name, label in (("LEFT", "Left end of the wall"), ("RIGHT", "Right end of the wall")):
            self.addParameter(QgsProcessingParameterPoint(name, tr(label), optional=True))
        lines = [QgsProcessing.SourceType.TypeVectorLine]
        self.addParameter(
            QgsProcessingParameterFeatureSource(
                "LINE", tr("Or a line from left to right"), lines, optional=True
            )
        )
        for name, label in (
            ("BASE_HEIGHT", "Height of the picture's bottom, in metres"),
            ("TOP_HEIGHT", "Height of its top, in metres"),
        ):
            number = QgsProcessingParameterNumber(
                name, tr(label), QgsProcessingParameterNumber.Type.Double, optional=True
            )
            number.setMetadata({"widget_wrapper": {"decimals": 3}})
            self.addParameter(number)
        self.add_advanced(
            QgsProcessingParameterBoolean("REVERSE", tr("Swap left and right"), defaultValue=False)
        )
        for name, label in (("WALL_ID", "Wall id"), ("BUILDING_ID", "Building id")):
            self.add_advanced(QgsProcessingParameterString(name, tr(label), optional=True))

    def results(self) -> list[Output]:
        return [Output("OUTPUT", "Placed picture", "placed.tif")]

    def arguments(self, run: Run) -> Parameters:
        ends, crs = self._ends(run)
        if not crs.isValid():
            raise QgsProcessingException(
                tr("The wall has no CRS; set one for its layer or for the project.")
            )
        left, right = reversed(ends) if run.value("Boolean", "REVERSE") else ends
        return {
            "image": run.raster("INPUT"),
            "line": [left.x(), left.y(), right.x(), right.y()],
            "crs": crs_text(crs),
            "base_height": run.value("Double", "BASE_HEIGHT"),
            "top_height": run.value("Double", "TOP_HEIGHT"),
            "wall_id": run.value("String", "WALL_ID") or run.title(),
            "building_id": run.value("String", "BUILDING_ID"),
        }

    def _ends(self, run: Run) -> tuple[list[QgsPointXY], QgsCoordinateReferenceSystem]:
        if run.given("LEFT") and run.given("RIGHT"):
            crs = run.value("PointCrs", "LEFT")
            return [
                self.parameterAsPoint(run.parameters, end, run.context, crs)
                for end in ("LEFT", "RIGHT")
            ], crs
        source = run.value("Source", "LINE")
        if source is None:
            raise QgsProcessingException(tr("Give both ends of the wall, or a line."))
        lines = [feature.geometry() for feature in islice(source.getFeatures(), 2)]
        if len(lines) != 1 or lines[0].isEmpty():
            raise QgsProcessingException(
                tr("Exactly one line is needed; select it and tick Selected features only.")
            )
        vertices = list(lines[0].vertices())
        return [QgsPointXY(vertices[0]), QgsPointXY(vertices[-1])], source.sourceCrs()
