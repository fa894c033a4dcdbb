"""What the algorithms for many walls share."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    QgsProcessing,
    QgsProcessingFeedback,
    QgsProcessingParameterCrs,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)

from ..run import Parameters, Run
from ..text import tr
from .command import Command

_FIELDS = {
    "image": "Field with the picture's path",
    "base_height": "Field with the height of the wall's base",
    "height": "Field with the wall's height",
    "building_id": "Field with the building's id",
}
_MOST_SHOWN = 20


def folder_parameter(name: str, label: str, *, optional: bool = True) -> QgsProcessingParameterFile:
    return QgsProcessingParameterFile(
        name, tr(label), QgsProcessingParameterFile.Behavior.Folder, optional=optional
    )


class ManyCommand(Command):
    """Its results go straight to a folder of the user's, so that a later run can resume."""

    on_picture = on_input = False
    totals: tuple[str, ...] = ("windows", "doors", "shops", "inferred")

    def add_options(self) -> None:
        super().add_options()
        self.add_advanced(
            QgsProcessingParameterNumber(
                "WORKERS", tr("Processes (one a core if not set)"), optional=True, minValue=1
            )
        )
        self.add_advanced(
            QgsProcessingParameterString(
                "SCHEDULER", tr("Address of a Dask scheduler"), optional=True
            )
        )

    def options(self, run: Run) -> Parameters:
        pool = {
            "workers": run.value("Int", "WORKERS"),
            "scheduler": run.value("String", "SCHEDULER"),
        }
        return {**super().options(run), **pool}

    def add_wall_layer(self, name: str, label: str, *, optional: bool) -> None:
        tables = [QgsProcessing.SourceType.TypeVector]
        self.addParameter(
            QgsProcessingParameterFeatureSource(name, tr(label), tables, optional=optional)
        )
        for key, text in _FIELDS.items():
            self.add_advanced(
                QgsProcessingParameterField(
                    f"{key.upper()}_FIELD", tr(text), parentLayerParameterName=name, optional=True
                )
            )
        self.add_advanced(folder_parameter("PICTURES", "Folder that the paths start from"))
        self.add_advanced(
            QgsProcessingParameterCrs("CRS", tr("CRS of a table's coordinates"), optional=True)
        )

    def wall_layer(self, run: Run, name: str) -> Parameters:
        file = run.file_of(name)
        home = str(Path(file).parent) if file else run.project_folder()
        fields = {key: run.value("String", f"{key.upper()}_FIELD") for key in _FIELDS}
        return {
            "walls": run.spreadsheet(name) or run.package(walls=name),
            "pictures": run.value("File", "PICTURES") or home,
            "fields": {key: field for key, field in fields.items() if field},
            "crs": run.crs("CRS"),
        }

    def tell(self, report: Parameters, feedback: QgsProcessingFeedback) -> None:
        super().tell(report, feedback)
        failed = report["failed"]
        for item in failed[:_MOST_SHOWN]:
            feedback.reportError("{item}: {error}".format(**item))
        if failed:
            feedback.reportError(
                tr("{} items failed; the report lists them all.").format(len(failed))
            )
        if report.get("needs_look"):
            feedback.pushWarning(
                tr("{} walls need a look; see their field reason.").format(report["needs_look"])
            )
