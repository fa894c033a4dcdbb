"""CityJSON 1.0 to 2.0, and CityJSONSeq, which is read and written a line at a time."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from facade_gis.city.cityjson_geometry import Pools, read_faces, with_change
from facade_gis.city.model import Body, Broken, Building, Change, mark_stand_ins
from facade_gis.errors import InputError

Json = dict[str, Any]
MAX_BYTES = 1_000_000_000
_VERSIONS = ("1.0", "1.1", "2.0")
_SHAPE_ERRORS = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError)


class CityJson:
    def __init__(self, path: Path) -> None:
        self.path, self.count = path, 0
        self._is_sequence = _starts_a_sequence(path)
        self.suffixes: tuple[str, ...] = (
            (".jsonl",) if self._is_sequence else (".json", ".cityjson")
        )
        if not self._is_sequence and path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"it is over the limit of {MAX_BYTES // 10**9} GB for CityJSON; convert it to "
                "CityJSONSeq, which has none"
            )
        self._whole = None if self._is_sequence else _document(path.read_bytes(), "CityJSON")
        for number, document in enumerate(self._documents()):
            if not number:
                self._header = document
            self.count += len(_families(document))
        if str(self._header.get("version"))[:3] not in _VERSIONS:
            raise InputError(
                f"its CityJSON version is {self._header.get('version')}, not {', '.join(_VERSIONS)}"
            )
        metadata = self._header.get("metadata")
        name = metadata.get("referenceSystem") if isinstance(metadata, dict) else None
        self.crs_name = name if isinstance(name, str) else None

    def buildings(self) -> Iterator[Building]:
        for document in self._documents():
            yield from self._buildings_in(document)

    def rewrite(
        self, target: Path, edit: Callable[[Building], None], relink: Callable[[str], str]
    ) -> None:
        with target.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            for document in self._documents():
                for building in self._buildings_in(document):
                    edit(building)
                for texture in document.get("appearance", {}).get("textures", []):
                    if isinstance(texture, dict) and isinstance(texture.get("image"), str):
                        texture["image"] = relink(texture["image"])
                file.write(json.dumps(document, ensure_ascii=False, separators=(",", ":")) + "\n")

    def _documents(self) -> Iterator[Json]:
        if self._whole is not None:
            yield self._whole
            return
        with self.path.open("rb") as file:
            lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
            for index, (number, line) in enumerate(lines):
                try:
                    yield _document(line, "CityJSONFeature" if index else "CityJSON")
                except InputError as error:
                    raise InputError(f"line {number}: {error}") from error

    def _buildings_in(self, document: Json) -> Iterator[Building]:
        pools = Pools(document, self._header.get("transform"))
        lod = 3 if str(self._header["version"]).startswith("1.0") else "3"
        for name, members in _families(document).items():
            yield _Building(name, members, pools, lod)


class _Building:
    def __init__(self, name: str, members: dict[str, Json], pools: Pools, lod: str | int) -> None:
        self.bodies: list[Body] = []
        self._sources: list[tuple[Json, Json]] = []
        self._members, self._pools, self._lod = members, pools, lod
        for key, member in members.items():
            geometry: Json = {}
            try:
                usable = [g for g in member.get("geometry") or [] if 1 <= _level(g) < 4]
                if not usable:
                    continue
                geometry = max(usable, key=lambda g: (_level(g), "semantics" in g))
                self.bodies.append(
                    Body(key, name, read_faces(geometry, pools), lod=_level(geometry))
                )
            except Broken as error:
                self.bodies.append(Body(key, name, [], str(error)))
            except _SHAPE_ERRORS:
                self.bodies.append(Body(key, name, [], "its geometry does not follow CityJSON"))
            self._sources.append((member, geometry))
        mark_stand_ins(self.bodies)

    def apply(self, changes: dict[int, Change], *, lod3_only: bool) -> None:
        try:
            made = {
                index: with_change(self._sources[index][1], self.bodies[index], change, self._pools)
                for index, change in changes.items()
            }
            attributes = {
                index: (self._sources[index][0].get("attributes") or {}) | change.attributes
                for index, change in changes.items()
            }
        except _SHAPE_ERRORS as error:
            raise Broken("its materials or attributes do not follow CityJSON") from error
        for index, geometry in made.items():
            member, source = self._sources[index]
            if _level(source) >= 3:
                source.update(geometry)
            else:
                member["geometry"].append(geometry | {"lod": self._lod})
            if attributes[index]:
                gone = {name for name, value in changes[index].attributes.items() if value is None}
                member["attributes"] = {k: v for k, v in attributes[index].items() if k not in gone}
        for member in self._members.values() if lod3_only else ():
            if member.get("geometry"):
                member["geometry"] = [g for g in member["geometry"] if not 0 <= _level(g) < 3]


def _level(geometry: Json) -> float:
    """Return the level of detail of a geometry that has faces, and else NaN."""
    has_faces = geometry["type"].endswith(("Surface", "Solid"))
    return float(geometry["lod"]) if has_faces else math.nan


def _families(document: Json) -> dict[str, dict[str, Json]]:
    """Group the buildings and their parts under the id of the building."""
    objects = {
        key: member
        for key, member in document["CityObjects"].items()
        if isinstance(member, dict) and member.get("type") in ("Building", "BuildingPart")
    }
    families: dict[str, dict[str, Json]] = {}
    for key, member in objects.items():
        root, visited = key, {key}
        while isinstance(parents := objects[root].get("parents"), list):
            above = [name for name in map(str, parents) if name in objects and name not in visited]
            if not above:
                break
            visited.add(root := above[0])
        families.setdefault(root, {})[key] = member
    return families


def _starts_a_sequence(path: Path) -> bool:
    with path.open("rb") as file:
        first = file.readline(10**7)
        return first.rstrip().endswith(b"}") and bool(file.read(100).strip())


def _document(text: bytes, kind: str) -> Json:
    try:
        document = json.loads(text)
    except RecursionError as error:
        raise InputError("its JSON is nested too deeply") from error
    except ValueError as error:
        raise InputError(f"it is not valid JSON ({error})") from error
    if not isinstance(document, dict) or document.get("type") != kind:
        raise InputError(f"it is JSON, but not of the type {kind}")
    appearance = document.get("appearance", {})
    if not (
        isinstance(document.get("CityObjects"), dict)
        and isinstance(document.get("vertices"), list)
        and isinstance(appearance, dict)
        and isinstance(appearance.get("textures", []), list)
    ):
        raise InputError("its CityObjects, vertices or appearance are missing or malformed")
    return document
