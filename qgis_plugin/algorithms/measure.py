from qgis.core import QgsProcessing, QgsProcessingParameterFeatureSource

from ..outputs import Output, merged_outputs
from ..run import Parameters, Run
from ..text import tr
from .command import Command


class Measure(Command):
    title = "Measure edited openings"
    help = (
        "Works out floors, columns, sizes, each wall's totals and the 3D polygons again, after you "
        "have moved, drawn or deleted openings on placed pictures. Unsaved edits count too.\n"
        "The results are new layers. Each opening keeps its id, its class and your own fields."
    )
    on_input = on_picture = uses_model = False
    totals = ("windows", "doors", "shops", "inferred")

    def add_inputs(self) -> None:
        types = QgsProcessing.SourceType
        self.addParameter(
            QgsProcessingParameterFeatureSource("INPUT", tr("Openings"), [types.TypeVectorPolygon])
        )
        self.addParameter(
            QgsProcessingParameterFeatureSource(
                "INPUT_WALLS", tr("Their walls"), [types.TypeVectorLine], optional=True
            )
        )

    def results(self) -> list[Output]:
        return merged_outputs("OUTPUT")

    def options(self, run: Run) -> Parameters:
        return {}

    def arguments(self, run: Run) -> Parameters:
        walls = "INPUT_WALLS" if run.given("INPUT_WALLS") else run.sibling("INPUT", "walls")
        return {"openings": run.package(openings="INPUT", walls=walls)}
