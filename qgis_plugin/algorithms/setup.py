from __future__ import annotations

import os

from qgis.core import (
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputString,
    QgsProcessingParameterFile,
    QgsSettings,
)

from .. import environment, installer
from ..child import Cancelled
from ..run import Parameters
from ..text import tr
from .base import Algorithm


class SetUp(Algorithm):
    title = "Set up"
    help = (
        "Run this once after installing or upgrading the plugin. It installs about 850 MB of "
        "Python packages into a folder of your QGIS profile, and leaves QGIS's own Python alone. "
        "If it is interrupted, run it again.\n"
        "If you already have a Python in which facade-gis is installed, you can name it in the "
        "advanced parameters instead. Nothing is then downloaded."
    )

    def initAlgorithm(self, configuration: Parameters | None = None) -> None:
        self.add_advanced(
            # The default filter, *.*, would refuse a file named python.
            QgsProcessingParameterFile(
                "PYTHON",
                tr("Use this Python instead"),
                optional=True,
                fileFilter=tr("All files") + " (*)",
            )
        )
        self.addOutput(QgsProcessingOutputString("OUTPUT", tr("The Python in use")))

    def processAlgorithm(
        self, parameters: Parameters, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Parameters:
        named = self.parameterAsFile(parameters, "PYTHON", context)
        existing = os.environ.get(environment.VARIABLE) or named
        try:
            installer.warm_up(existing, feedback) if existing else installer.install(feedback)
        except Cancelled:
            return {}
        QgsSettings().setValue(environment.SETTING, named)
        feedback.setProgress(100)
        feedback.pushInfo(tr("Ready. Try Façade Toolbox > Demo next."))
        return {"OUTPUT": environment.python()}
