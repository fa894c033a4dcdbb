"""A run's parameter values, turned into what the library takes."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsFields,
    QgsGeometry,
    QgsPointXY,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRectangle,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsWkbTypes,
)

from .text import tr

Parameters = dict[str, Any]
PHONE_PHOTOS = (".heic", ".heif", ".avif")  # which most builds of QGIS cannot show
_SPREADSHEETS = (".csv", ".tsv", ".xlsx", ".xls", ".ods")


def crs_text(crs: QgsCoordinateReferenceSystem) -> str:
    """Prefer the code: QGIS's WKT can add a datum shift, and then names another CRS."""
    return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt()


@dataclass(frozen=True)
class Run:
    """One run's parameter values, and a folder that lasts as long as it does."""

    algorithm: QgsProcessingAlgorithm
    parameters: Parameters
    context: QgsProcessingContext
    staging: Path
    _destinations: dict[str, str] = field(default_factory=dict)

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
        layer = self.value("RasterLayer", "INPUT")
        return layer.name().partition(": ")[0] if layer else self.name("INPUT")

    def picture_crs(self) -> QgsCoordinateReferenceSystem:
        layer = self.value("RasterLayer", "INPUT")
        return layer.crs() if layer else QgsCoordinateReferenceSystem()

    def crs(self, name: str) -> str | None:
        crs = self.value("Crs", name)
        return crs_text(crs) if crs is not None and crs.isValid() else None

    def raster(self, name: str) -> str | None:
        """Return a raster layer as a file that the library can open."""
        if not self.given(name):
            return None
        layer = self.value("RasterLayer", name)
        if layer is None:
            if str(self.parameters[name]).lower().endswith(PHONE_PHOTOS):
                return str(Path(self.parameters[name]).absolute())
            raise QgsProcessingException(self.algorithm.invalidRasterError(self.parameters, name))
        if layer.providerType() != "gdal" or not Path(layer.source()).is_file():
            advice = tr("The layer {} is not a plain file; save it with Export > Save As first.")
            raise QgsProcessingException(advice.format(layer.name()))
        return str(Path(layer.source()).absolute())

    def name(self, parameter: str) -> str:
        """A short name for a layer or file that was given, or else the algorithm's."""
        path = self.file_of(parameter) or self.parameters.get(parameter)
        is_file = isinstance(path, str) and Path(path).exists()
        return Path(str(path)).name.partition(".")[0] if is_file else self.algorithm.name()

    def destination(self, name: str) -> str:
        """Return a file or folder to write, the same on each call even if it is temporary."""
        if name not in self._destinations:
            self._destinations[name] = self.value("FileOutput", name)
        return self._destinations[name]

    def folder(self, name: str) -> str:
        """Return a destination folder; if none was given, one that lasts until QGIS is closed."""
        return self.destination(name) or tempfile.mkdtemp(dir=QgsProcessingUtils.tempFolder())

    def project_folder(self) -> str | None:
        return (self.context.project() and self.context.project().homePath()) or None

    def file_of(self, name: str) -> str | None:
        """Return the file behind a vector parameter, if there is one."""
        definition = self.algorithm.parameterDefinition(name)
        if not self.given(name) or definition.type() != "source":
            return None
        given = self.parameters[name]
        given = given.source.staticValue() if hasattr(given, "selectedFeaturesOnly") else given
        layer = self.algorithm.parameterAsVectorLayer({name: given}, name, self.context)
        if layer is None:
            return None
        path = (
            QgsProviderRegistry.instance()
            .decodeUri(layer.providerType(), layer.source())
            .get("path")
        )
        return str(Path(path).absolute()) if path and Path(path).exists() else None

    def spreadsheet(self, name: str) -> str | None:
        """Return a table's own file, whose title rows and encoding the library reads better."""
        path = self.file_of(name) or ""
        if not path.lower().endswith(_SPREADSHEETS) or hasattr(
            self.parameters[name], "selectedFeaturesOnly"
        ):
            return None
        layer = self.value("VectorLayer", name)
        if layer.isModified() or layer.subsetString() or layer.isSpatial():
            return None
        return path + "".join(re.findall(r"\|layername=[^|]*", layer.source()))

    def sibling(self, name: str, layer_name: str) -> QgsVectorLayer | None:
        """Return another layer of the GeoPackage that a vector parameter comes from."""
        path = self.file_of(name) or ""
        layer = QgsVectorLayer(f"{path}|layername={layer_name}", layer_name, "ogr")
        return layer if path.endswith(".gpkg") and layer.isValid() else None

    def clicked(self, *names: str) -> list[QgsGeometry]:
        """Return the points that were given, in the picture's coordinates."""
        crs, read = self.picture_crs(), self.algorithm.parameterAsPoint
        points = (
            read(self.parameters, name, self.context, crs) for name in names if self.given(name)
        )
        return [QgsGeometry.fromPointXY(point) for point in points]

    def vector(self, name: str, drawn: Sequence[QgsGeometry] = ()) -> str | None:
        """Write drawn shapes and a source's features in the picture's coordinates, with no CRS."""
        source = self.value("Source", name)
        if source is None:
            return self.drawn(name, drawn)
        crs = self.picture_crs()
        request = QgsFeatureRequest().setDestinationCrs(crs, self.context.transformContext())
        features = [*_features(drawn, source.fields()), *source.getFeatures(request)]
        return self._write(
            f"{name}.gpkg", name, source.fields(), filter(QgsFeature.hasGeometry, features)
        )

    def drawn(self, name: str, shapes: Sequence[QgsGeometry]) -> str | None:
        fields = QgsFields()
        return (
            self._write(f"{name}.gpkg", name, fields, _features(shapes, fields)) if shapes else None
        )

    def package(
        self,
        around: tuple[QgsPointXY, QgsCoordinateReferenceSystem] | None = None,
        **layers: str | QgsVectorLayer | None,
    ) -> str | None:
        """Write layers or vector parameters into one file, selection and unsaved edits included."""
        file, path = f"layers-{len(list(self.staging.iterdir()))}.gpkg", None
        for name, given in layers.items():
            source = self.value("Source", given) if isinstance(given, str) else given
            if source is None:
                continue
            request, crs = QgsFeatureRequest(), source.sourceCrs()
            if around:
                point, crs = around
                reach = 0.003 if crs.isGeographic() else 500
                request.setDestinationCrs(crs, self.context.transformContext())
                request.setFilterRect(QgsRectangle.fromCenterAndSize(point, reach, reach))
            # An upright polygon has no area on the map, which QGIS takes for invalid.
            unchecked = [
                QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
            ] * isinstance(given, str)
            features = source.getFeatures(request, *unchecked)
            path = self._write(file, name, source.fields(), features, source.wkbType(), crs)
        return path

    def _write(
        self,
        file: str,
        layer: str,
        fields: QgsFields,
        features: Iterable[QgsFeature],
        kind: Any = QgsWkbTypes.Type.Unknown,
        crs: QgsCoordinateReferenceSystem | None = None,
    ) -> str:
        path, options = self.staging / file, QgsVectorFileWriter.SaveVectorOptions()
        # The layer's own fid may be empty or repeated after edits.
        options.layerName, options.layerOptions = layer, ["FID=facade_row", "SPATIAL_INDEX=NO"]
        if path.exists():
            options.actionOnExistingFile = (
                QgsVectorFileWriter.ActionOnExistingFile.CreateOrOverwriteLayer
            )
        crs = QgsCoordinateReferenceSystem() if crs is None else crs
        writer = QgsVectorFileWriter.create(
            str(path), fields, kind, crs, self.context.transformContext(), options
        )
        if writer.hasError() or not all(writer.addFeature(feature) for feature in features):
            raise QgsProcessingException(
                tr("A layer cannot be passed on: {}").format(writer.errorMessage())
            )
        return str(path)


def _features(shapes: Sequence[QgsGeometry], fields: QgsFields) -> list[QgsFeature]:
    features = [QgsFeature(fields) for _ in shapes]
    for feature, shape in zip(features, shapes):
        feature.setGeometry(shape)
    return features
