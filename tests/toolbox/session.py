"""Starts QGIS without its window, with the plugin loaded, for a script of scenarios."""

import os
import sys
import threading
import time
import traceback
from pathlib import Path

import qgis.core as core
import qgis.utils
from qgis.PyQt.QtCore import QSettings

PROFILE = Path(os.environ["QGIS_CUSTOM_CONFIG_PATH"], "profiles", "default")
application = core.QgsApplication([], True, str(PROFILE))
application.initQgis()
# Outside the QGIS program, settings would go to the user's own folder.
application.setOrganizationName("QGIS")
application.setApplicationName("QGIS3")
QSettings.setDefaultFormat(QSettings.Format.IniFormat)
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(PROFILE))

import processing  # noqa: E402
from processing.core.Processing import Processing  # noqa: E402

Processing.initialize()
sys.path.insert(0, str(PROFILE / "python" / "plugins"))
qgis.utils.plugin_paths = [sys.path[0]]
qgis.utils.updateAvailablePlugins()
assert qgis.utils.loadPlugin("facade_toolbox") and qgis.utils.startProcessingPlugin(
    "facade_toolbox"
)

TEMPORARY = "TEMPORARY_OUTPUT"
project = core.QgsProject.instance()


def run(name, feedback=None, **parameters):
    return processing.run(f"facade_gis:{name}", parameters, feedback=feedback)


def failure(name, **parameters):
    try:
        run(name, **parameters)
    except core.QgsProcessingException as error:
        assert "Traceback" not in str(error), error
        return str(error)
    raise AssertionError(f"{name} did not fail")


def cancelled(name, after, **parameters):
    """Press Cancel at this much progress; return the results and the seconds until the run ends."""
    feedback, pressed = core.QgsProcessingFeedback(), []

    def watch():
        while feedback.progress() < after:
            time.sleep(0.005)
        pressed.append(time.monotonic())
        feedback.cancel()

    threading.Thread(target=watch, daemon=True).start()
    results = run(name, feedback, **parameters)
    return results, time.monotonic() - pressed[0]


def main(scenarios):
    """Run the scenario that the command line names, on the folder that it names."""
    try:
        scenarios[sys.argv[1]](Path(sys.argv[2]))
        print(sys.argv[1], "passed", flush=True)
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)  # QGIS often crashes while Python tears its objects down
