"""One wall at a time, upright on the map canvas."""

from __future__ import annotations

import math
from pathlib import Path

import qgis.utils
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsDefaultValue,
    QgsEditorWidgetSetup,
    QgsExpressionContextUtils,
    QgsFeature,
    QgsPointXY,
    QgsProject,
    QgsRasterLayer,
    QgsRectangle,
    QgsRuleBasedRenderer,
    QgsVectorLayer,
)

from .text import tr

_VARIABLE = "facade_wall"
# A layer filter would hide the other walls from algorithms too, and so lose their openings.
_SHOWN = f"""coalesce(@{_VARIABLE}, '') in ('', "wall_id") or "wall_id" is null"""
_DEFAULTS = {"wall_id": f"nullif(@{_VARIABLE}, '')", "class": "'window'", "inferred": "false"}


def show_wall(
    openings: QgsVectorLayer, walls: QgsVectorLayer, wall: QgsFeature, project: QgsProject
) -> None:
    _choose(openings, wall["wall_id"], project)
    _draw_chosen_only(openings)
    fields = openings.fields()
    for name, expression in _DEFAULTS.items():
        openings.setDefaultValueDefinition(fields.indexOf(name), QgsDefaultValue(expression))
    kinds = [{tr(name): name} for name in ("window", "door", "shop")]
    openings.setEditorWidgetSetup(
        fields.indexOf("class"), QgsEditorWidgetSetup("ValueMap", {"map": kinds})
    )
    if walls.fields().indexOf("picture") >= 0 and wall["picture"]:
        _load_picture(
            Path(walls.source().partition("|")[0]).parent / wall["picture"],
            wall["wall_id"],
            openings,
            project,
        )
    openings.startEditing()
    if qgis.utils.iface:
        qgis.utils.iface.setActiveLayer(openings)
        _turn_canvas(walls, wall, project)


def show_all(openings: QgsVectorLayer, project: QgsProject) -> None:
    _choose(openings, "", project)
    if qgis.utils.iface:
        qgis.utils.iface.mapCanvas().setRotation(0)
        qgis.utils.iface.mapCanvas().refresh()


def _choose(openings: QgsVectorLayer, name: str, project: QgsProject) -> None:
    QgsExpressionContextUtils.setLayerVariable(openings, _VARIABLE, name)
    pictures = [
        key for key, layer in project.mapLayers().items() if layer.customProperty(_VARIABLE)
    ]
    project.removeMapLayers(pictures)
    openings.triggerRepaint()


def _draw_chosen_only(openings: QgsVectorLayer) -> None:
    rules = QgsRuleBasedRenderer.convertFromRenderer(openings.renderer())
    if rules is None or any(
        rule.filterExpression() == _SHOWN for rule in rules.rootRule().children()
    ):
        return
    root = QgsRuleBasedRenderer.Rule(None)
    chosen = QgsRuleBasedRenderer.Rule(None, 0, 0, _SHOWN, tr("This wall"))
    for rule in rules.rootRule().children():
        chosen.appendChild(rule.clone())
    root.appendChild(chosen)
    openings.setRenderer(QgsRuleBasedRenderer(root))


def _load_picture(path: Path, name: str, openings: QgsVectorLayer, project: QgsProject) -> None:
    picture = QgsRasterLayer(str(path), f"{name}: {tr('Picture')}", "gdal")
    above = project.layerTreeRoot().findLayer(openings.id())
    if picture.isValid() and above:
        picture.setCustomProperty(_VARIABLE, True)
        project.addMapLayer(picture, False)
        above.parent().insertLayer(above.parent().children().index(above) + 1, picture)


def _turn_canvas(walls: QgsVectorLayer, wall: QgsFeature, project: QgsProject) -> None:
    canvas, line = qgis.utils.iface.mapCanvas(), wall.geometry()
    if project.crs().isGeographic():  # degrees would shear the picture
        conformal = QgsCoordinateReferenceSystem("EPSG:3857")
        project.setCrs(conformal if walls.crs().isGeographic() else walls.crs())
    line.transform(
        QgsCoordinateTransform(walls.crs(), canvas.mapSettings().destinationCrs(), project)
    )
    left, *_, right = map(QgsPointXY, line.vertices())
    height = wall["top_height_m"] - (wall["base_height_m"] or 0)
    along, tall = right - left, height / wall["length_m"]
    centre = left + along / 2 + along.perpVector() * (tall / 2)
    canvas.setRotation(0)
    width = 1.1 * along.length()
    canvas.setExtent(QgsRectangle.fromCenterAndSize(centre, width, width * tall))
    canvas.setRotation(math.degrees(math.atan2(along.y(), along.x())))
    canvas.refresh()
