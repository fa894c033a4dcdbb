"""Records that wait on disk, so that a city's worth of them takes no memory."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

Bounds = tuple[float, float, float, float]


class _Scratch(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()


def scratch_database(schema: str) -> sqlite3.Connection:
    """Open a database that spills to a nameless file, gone however the process ends."""
    database = sqlite3.connect("", factory=_Scratch, check_same_thread=False)
    database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return database


class DiskStore:
    """JSON values, found by their place on the map. Each may get one verdict."""

    def __init__(self) -> None:
        self._database = scratch_database(
            "CREATE VIRTUAL TABLE places USING rtree (id, west, east, south, north);"
            "CREATE TABLE records (id INTEGER PRIMARY KEY, value, verdict, name);"
            "CREATE INDEX by_name ON records (name) WHERE name IS NOT NULL"
        )

    def add(self, bounds: Bounds, value: Any, name: str | None = None) -> None:
        west, south, east, north = map(float, bounds)
        run = self._database.execute
        key = run(
            "INSERT INTO records (value, name) VALUES (?, ?)", (json.dumps(value), name)
        ).lastrowid
        run("INSERT INTO places VALUES (?, ?, ?, ?, ?)", (key, west, east, south, north))

    def near(self, bounds: Bounds) -> list[tuple[int, Any, str | None]]:
        """Return the key, value and verdict of each record whose bounds meet these."""
        rows = self._database.execute(
            "SELECT id, value, verdict FROM places CROSS JOIN records USING (id) "
            "WHERE east >= ? AND north >= ? AND west <= ? AND south <= ? ORDER BY id",
            tuple(map(float, bounds)),
        )
        return [(key, json.loads(value), verdict) for key, value, verdict in rows]

    def named(self, name: str) -> list[Any]:
        rows = self._database.execute("SELECT value FROM records WHERE name = ?", (name,))
        return [json.loads(value) for (value,) in rows]

    def judge(self, verdicts: dict[int, str]) -> None:
        rows = ((verdict, key) for key, verdict in verdicts.items())
        self._database.executemany("UPDATE records SET verdict = ? WHERE id = ?", rows)

    def without(self, verdict: str) -> Iterator[tuple[Any, str | None]]:
        """Yield the value and verdict of each record that did not get this one."""
        query = "SELECT value, verdict FROM records WHERE verdict IS NOT ?"
        for value, other in self._database.execute(query, (verdict,)):
            yield json.loads(value), other
