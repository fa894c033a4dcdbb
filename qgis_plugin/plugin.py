"""The plugin's life in QGIS, and its Processing provider."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QPushButton

from . import client, environment
from .algorithms import ALGORITHMS
from .text import ICON, tr


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "facade_gis"

    def name(self) -> str:
        return tr("Façade Toolbox")

    def icon(self) -> QIcon:
        return QIcon(ICON)

    def svgIconPath(self) -> str:
        return ICON

    def loadAlgorithms(self) -> None:
        for algorithm in ALGORITHMS:
            self.addAlgorithm(algorithm())


class Plugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider: Provider | None = None

    def initProcessing(self) -> None:
        if self.provider is None:
            self.provider = Provider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()
        if environment.problem():
            self._offer_set_up()

    def unload(self) -> None:
        client.stop_idle()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None

    def _offer_set_up(self) -> None:
        bar = self.iface.messageBar()
        message = bar.createMessage(
            tr("Façade Toolbox"), tr("One step is left: installing the packages that it needs.")
        )
        button = QPushButton(tr("Set up…"))

        def open_dialog() -> None:
            from qgis import processing

            bar.popWidget(message)
            processing.execAlgorithmDialog("facade_gis:setup")

        button.clicked.connect(open_dialog)
        message.layout().addWidget(button)
        bar.pushWidget(message, duration=0)
