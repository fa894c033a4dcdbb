"""What all algorithms share."""

from __future__ import annotations

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterNumber,
)
from qgis.PyQt.QtGui import QIcon

from ..text import ICON, tr


def number(name: str, label: str) -> QgsProcessingParameterNumber:
    """Declare an optional decimal number."""
    kind = QgsProcessingParameterNumber.Type.Double
    parameter = QgsProcessingParameterNumber(name, tr(label), kind, optional=True)
    parameter.setMetadata({"widget_wrapper": {"decimals": 3}})
    return parameter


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
