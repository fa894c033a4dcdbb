"""What all algorithms share."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterRasterLayer,
    QgsProcessingUtils,
)
from qgis.PyQt.QtGui import QIcon

from .. import client, environment, outputs
from ..child import Cancelled
from ..run import Parameters, Run
from ..text import ICON, tr

TOTALS = {
    "floors": "Floors",
    "windows": "Windows",
    "doors": "Doors",
    "shops": "Shop fronts",
    "inferred": "Inferred openings",
    "window_to_wall_ratio": "Window-to-wall ratio",
}


def crs_text(crs: QgsCoordinateReferenceSystem) -> str:
    """Prefer the code: QGIS's WKT can add a datum shift, and then names another CRS."""
    return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt()


class Algorithm(QgsProcessingAlgorithm):
    """The class's name, in lower case, is the algorithm's id."""

    title = ""
    help = ""
    is_stage = False

    def name(self) -> str:
        return type(self).__name__.lower()

    def displayName(self) -> str:
        return tr(self.title)

    def group(self) -> str:
        return tr("Single stages") if self.is_stage else ""

    def groupId(self) -> str:
        return "stages" if self.is_stage else ""

    def shortHelpString(self) -> str:
        return tr(self.help)

    def tags(self) -> list[str]:
        return ["facade", "window", "building", self.name()]

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def createInstance(self) -> Algorithm:
        return type(self)()

    def add_advanced(self, parameter: QgsProcessingParameterDefinition) -> None:
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
        self.addParameter(parameter)


class Command(Algorithm):
    """An algorithm that runs the library's command of the same name."""

    input_label = "Façade picture"
    #: Whether results lie on the input, and so take the CRS that its layer has in QGIS.
    on_input = True
    reports_totals = False

    def add_inputs(self) -> None:
        self.addParameter(QgsProcessingParameterRasterLayer("INPUT", tr(self.input_label)))

    def results(self) -> list[outputs.Output]:
        raise NotImplementedError

    def arguments(self, run: Run) -> Parameters:
        """Return the command's arguments. Those that are None take the library's defaults."""
        return {"image": run.raster("INPUT")}

    def initAlgorithm(self, configuration: Parameters | None = None) -> None:
        self.add_inputs()
        for output in self.results():
            self.addParameter(output.parameter())
        for key, label in TOTALS.items() if self.reports_totals else ():
            self.addOutput(QgsProcessingOutputNumber(key.upper(), tr(label)))

    def checkParameterValues(
        self, parameters: Parameters, context: QgsProcessingContext
    ) -> tuple[bool, str]:
        problem = environment.problem()
        return (False, problem) if problem else super().checkParameterValues(parameters, context)

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        if problem := environment.problem():
            raise QgsProcessingException(problem)
        staging = Path(tempfile.mkdtemp(dir=QgsProcessingUtils.tempFolder()))
        try:
            return self._execute(Run(self, parameters, context, staging), feedback)
        except Cancelled:
            context.setLayersToLoadOnCompletion({})
            return {}
        finally:
            shutil.rmtree(staging, ignore_errors=True)  # Windows may still hold a layer open

    def _execute(self, run: Run, feedback: QgsProcessingFeedback) -> Parameters:
        arguments = {key: value for key, value in self.arguments(run).items() if value is not None}
        source = run.value("RasterLayer", "INPUT")
        crs: QgsCoordinateReferenceSystem | None = source.crs() if self.on_input else None
        assigned = (
            crs_text(crs)
            if crs is not None and crs.isValid() and crs != source.dataProvider().crs()
            else None
        )
        wanted = [output for output in self.results() if run.given(output.name)]
        paths = {o: run.value("OutputLayer", o.name) for o in wanted if o.layer is None}
        self._protect_inputs(run, list(paths.values()))
        request = {
            "command": self.name(),
            "arguments": {**arguments, "out": str(run.staging / "out")},
            "copies": [
                outputs.copy_request(o, path, run.staging, assigned) for o, path in paths.items()
            ],
        }
        reply = client.call(environment.python(), request, feedback)

        results, report = {}, reply["report"]
        for output in wanted:
            destination = (
                outputs.deliver_raster(output, paths[output], run.staging)
                if output in paths
                else outputs.deliver_features(
                    output, Path(reply["folder"]), crs, self, run.parameters, run.context
                )
            )
            if destination:
                title = run.title() if source else report["wall_id"]
                outputs.present(output, destination, title, reply, crs, run.context)
                results[output.name] = destination
        for key, label in TOTALS.items() if self.reports_totals else ():
            results[key.upper()] = report[key]
            feedback.pushInfo(f"{tr(label)}: {report[key]}")
        for note in report.get("notes", []):
            feedback.pushWarning(note)
        feedback.setProgress(100)
        return results

    def _protect_inputs(self, run: Run, destinations: list[str]) -> None:
        names = [p.name() for p in self.parameterDefinitions() if p.type() == "raster"]
        for source in filter(None, map(run.raster, names)):
            if any(Path(path).exists() and Path(path).samefile(source) for path in destinations):
                raise QgsProcessingException(
                    tr("{} is an input; choose another name for the result.").format(source)
                )
