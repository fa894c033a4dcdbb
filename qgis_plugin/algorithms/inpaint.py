from __future__ import annotations

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsVectorFileWriter,
    QgsWkbTypes,
    QgsProcessing,
    QgsProcessingException,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterRasterLayer,
)

from .. import styles
from ..outputs import Output
from ..text import tr
from .base import Command, Parameters, Run


class Inpaint(Command):
    title = "Paint out trees"
    help = (
        "Replaces the trees and cars in a head-on façade picture with the façade's own mirrored "
        "and repeated parts. All other pixels stay exactly as they are.\n"
        "To choose what is replaced, draw polygons over it. The fill is plausible, not a record "
        "of what is really there."
    )

    def add_inputs(self) -> None:
        super().add_inputs()
        polygons = [QgsProcessing.SourceType.TypeVectorPolygon]
        self.addParameter(
            QgsProcessingParameterFeatureSource(
                "AREAS", tr("Replace only these areas"), polygons, optional=True
            )
        )
        self.add_advanced(
            QgsProcessingParameterRasterLayer(
                "MASK", tr("Or where this raster is not zero"), optional=True
            )
        )

    def results(self) -> list[Output]:
        return [
            Output("OUTPUT", "Picture without trees", "inpainted.tif"),
            Output(
                "FILLED",
                "How pixels were filled",
                "filled.tif",
                style=styles.filled,
                by_default=False,
            ),
        ]

    def arguments(self, run: Run) -> Parameters:
        if run.given("AREAS") and run.given("MASK"):
            raise QgsProcessingException(tr("Give either areas or a mask raster, not both."))
        return {"image": run.raster("INPUT"), "mask": self._areas(run) or run.raster("MASK")}

    def _areas(self, run: Run) -> str | None:
        """Write the polygons in the picture's own coordinates, and so with no CRS."""
        source = run.value("Source", "AREAS")
        if source is None:
            return None
        request = QgsFeatureRequest().setDestinationCrs(
            run.value("RasterLayer", "INPUT").crs(), run.context.transformContext()
        )
        path = str(run.staging / "areas.shp")
        options = QgsVectorFileWriter.SaveVectorOptions()
        options.driverName = "ESRI Shapefile"
        writer = QgsVectorFileWriter.create(
            path,
            QgsFields(),
            QgsWkbTypes.Type.MultiPolygon,
            QgsCoordinateReferenceSystem(),
            run.context.transformContext(),
            options,
        )
        for feature in source.getFeatures(request):
            shape = QgsFeature()
            shape.setGeometry(feature.geometry())
            writer.addFeature(shape)
        return path
