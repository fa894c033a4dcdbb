"""A run's parameter values, turned into what the library takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsGeometry,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsVectorFileWriter,
    QgsWkbTypes,
)

from .text import tr

Parameters = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """One run's parameter values, and a folder that lasts as long as it does."""

    algorithm: QgsProcessingAlgorithm
    parameters: Parameters
    context: QgsProcessingContext
    staging: Path

    def given(self, name: str) -> bool:
        value = self.parameters.get(name)
        return not (
            value is None or (isinstance(value, str) and not value) or repr(value) == "NULL"
        )

    def value(self, kind: str, name: str) -> Any:
        """Call parameterAs<kind>, or return None for a parameter that was left empty."""
        read = getattr(self.algorithm, f"parameterAs{kind}")
        return read(self.parameters, name, self.context) if self.given(name) else None

    def title(self) -> str:
        """The input's name, less what an earlier algorithm added to it."""
        return self.value("RasterLayer", "INPUT").name().partition(": ")[0]

    def raster(self, name: str) -> str | None:
        """Return a raster layer as a file that the library can open."""
        if not self.given(name):
            return None
        layer = self.value("RasterLayer", name)
        if layer is None:
            raise QgsProcessingException(self.algorithm.invalidRasterError(self.parameters, name))
        if layer.providerType() != "gdal" or not Path(layer.source()).is_file():
            advice = tr("The layer {} is not a plain file; save it with Export > Save As first.")
            raise QgsProcessingException(advice.format(layer.name()))
        return str(Path(layer.source()).absolute())

    def vector(self, name: str, drawn: Sequence[QgsGeometry] = ()) -> str | None:
        """Write drawn shapes and a source's features in the picture's coordinates, with no CRS."""
        source = self.value("Source", name)
        if source is None and not drawn:
            return None
        transforms, fields = (
            self.context.transformContext(),
            QgsFields() if source is None else source.fields(),
        )
        features = [QgsFeature(fields) for _ in drawn]
        for feature, shape in zip(features, drawn):
            feature.setGeometry(shape)
        if source is not None:
            crs = self.value("RasterLayer", "INPUT").crs()
            features += source.getFeatures(QgsFeatureRequest().setDestinationCrs(crs, transforms))
        path, options = str(self.staging / f"{name}.fgb"), QgsVectorFileWriter.SaveVectorOptions()
        options.driverName, options.layerOptions = "FlatGeobuf", ["SPATIAL_INDEX=NO"]
        writer = QgsVectorFileWriter.create(
            path,
            fields,
            QgsWkbTypes.Type.Unknown,
            QgsCoordinateReferenceSystem(),
            transforms,
            options,
        )
        writer.addFeatures([feature for feature in features if feature.hasGeometry()])
        return path
