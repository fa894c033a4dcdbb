"""Translation, and the icon."""

from pathlib import Path

from qgis.PyQt.QtCore import QCoreApplication

ICON = str(Path(__file__).with_name("icon.svg"))


def tr(text: str) -> str:
    # Given a string, PyQt5 accepts ASCII only.
    return QCoreApplication.translate("FacadeToolbox", text.encode())
