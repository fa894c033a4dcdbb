"""An index on disk of the appearances and links that cross from one member to another."""

import json
from collections.abc import Iterable, Iterator

from facade_gis.city.citygml.appearances import (
    SURFACE_DATA,
    Appearance,
    drop_targets,
    read_appearances,
    target_ids,
    theme_of,
)
from facade_gis.city.citygml.dialect import HREF, Element, parsed, serialised
from facade_gis.io.disk_store import scratch_database

_IDS = ".//@*[local-name() = 'id']"  # XPath for gml:id, in any version of GML


class Shared:
    """`linked` has the ids that are linked to from outside their own member."""

    def __init__(self) -> None:
        self.linked: set[str] = set()
        self._any = False
        self._run = scratch_database(
            "CREATE TABLE data (appearance, theme, xml);"
            "CREATE INDEX by_place ON data (appearance);"
            "CREATE TABLE named (id PRIMARY KEY, data); CREATE TABLE dropped (id PRIMARY KEY);"
            "CREATE TABLE foreign_targets (id PRIMARY KEY);"
            "CREATE TABLE appearances (target, appearance);"
            "CREATE INDEX by_target ON appearances (target)"
        ).execute

    def keep(self, data: Element, appearance: int | None) -> None:
        """Take surface data of the model's own appearance with this number, or of a member's."""
        row = self._run(
            "INSERT INTO data VALUES (?, ?, ?)", (appearance, theme_of(data), serialised(data))
        ).lastrowid
        for name in data.xpath(_IDS, smart_strings=False):
            self._run("INSERT OR IGNORE INTO named VALUES (?, ?)", (name, row))
        self._any = True

    def add_member(self, member: Element) -> None:
        own = set(member.xpath(_IDS, smart_strings=False))
        links = (element.get(HREF) for element in member.iterfind(f".//*[@{HREF}]"))
        self.linked |= {link[1:] for link in links if link.startswith("#")} - own
        for data in member.iter(*SURFACE_DATA):
            if foreign := target_ids(data) - own:
                self.keep(data, None)
                for name in foreign:
                    self._run("INSERT OR IGNORE INTO foreign_targets VALUES (?)", (name,))

    def index(self) -> None:
        """Read what was kept, now that all it may link to is known."""
        for theme, xml in self._run("SELECT theme, xml FROM data"):
            for target, appearance in read_appearances(parsed(xml), theme, self.find):
                self._run("INSERT INTO appearances VALUES (?, ?)", (target, json.dumps(appearance)))

    def find(self, name: str) -> Element:
        for (xml,) in self._run(
            "SELECT xml FROM named JOIN data ON data.rowid = named.data WHERE id = ?", (name,)
        ):
            return parsed(xml).xpath(f"{_IDS}[. = $name]/..", name=name)[0]
        return None

    def appearances(self, target: str) -> list[Appearance]:
        query = "SELECT appearance FROM appearances WHERE target = ?"
        rows = self._run(query, (target,)) if self._any else ()
        return [Appearance(*json.loads(appearance)) for (appearance,) in rows]

    def drop(self, names: Iterable[str]) -> None:
        for name in names:
            self._run("INSERT OR IGNORE INTO dropped VALUES (?)", (name,))

    def is_dropped(self, name: str) -> bool:
        return bool(self._run("SELECT 1 FROM dropped WHERE id = ?", (name,)).fetchone())

    def has_dangling_targets(self) -> bool:
        """Tell whether one member has an appearance for something that another has dropped."""
        return bool(self._run("SELECT 1 FROM dropped JOIN foreign_targets USING (id)").fetchone())

    def drop_foreign(self, member: Element) -> None:
        """Remove a member's targets that were dropped from other members."""
        own = set(member.xpath(_IDS, smart_strings=False))
        for data in list(member.iter(*SURFACE_DATA)):
            if not drop_targets(data, set(filter(self.is_dropped, target_ids(data) - own))):
                data.getparent().remove(data)

    def data_of(self, appearance: int) -> Iterator[Element]:
        """Yield an appearance's surface data, less the targets that were dropped."""
        for (xml,) in self._run(
            "SELECT xml FROM data WHERE appearance = ? ORDER BY rowid", (appearance,)
        ):
            data = parsed(xml)
            if drop_targets(data, set(filter(self.is_dropped, target_ids(data)))):
                yield data
