"""CSV files and workbooks, in which the table may start below a title or on a later sheet."""

import csv
import io
import os
import re
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from facade_gis.core.errors import InputError
from facade_gis.io.rows import Header, Row
from facade_gis.io.tables import split_layer

_TEXTS, _WORKBOOKS = (".csv", ".tsv", ".txt"), (".xlsx", ".xlsm", ".xls", ".ods")
SPREADSHEETS = (*_TEXTS, *_WORKBOOKS)
#: What Excel saves text in, the commonest first.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1257",
              "cp1255", "cp1256", "cp874", "cp932", "gb18030", "cp949", "big5", "cp850",
              "mac_roman"]  # fmt: skip
MAX_BYTES = 200_000_000
_TITLE_LINES = 50  # the most that may stand above the header


def is_spreadsheet(path: Path) -> bool:
    return split_layer(path)[0].suffix.lower() in SPREADSHEETS


def read_spreadsheet(path: Path, needed: Sequence[str], home: Path) -> tuple[Header, list[Row]]:
    """Read the rows below the first line that has a `needed` column, with paths from `home`."""
    file, sheet = split_layer(path)
    try:
        if file.stat().st_size > MAX_BYTES:
            raise InputError(f"{file}: it is over the limit of {MAX_BYTES // 10**6} MB")
        is_text = file.suffix.lower() in _TEXTS
        found = _in_text(file, needed, home) if is_text else _in_workbook(file, sheet, needed)
    except OSError as error:
        raise InputError(f"{file}: {error.strerror or error}") from error
    return found or (Header([]), [])


def _in_text(path: Path, needed: Sequence[str], home: Path) -> tuple[Header, list[Row]] | None:
    from charset_normalizer import from_bytes

    readings = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=1)
    if not readings:
        raise InputError(f"{path}: it is not text; save it as CSV UTF-8")

    def merit(reading: Any) -> tuple[bool, int, int]:
        """A few accents among numbers fit many code pages; the right one names real files."""
        cells = [c for c in re.split(r'[,;\t|"\r\n]', str(reading)[: 10**5]) if not c.isascii()]
        files = sum(os.path.exists(home / cell.strip().replace("\\", "/")) for cell in cells)
        known = set(reading.could_be_from_charset) & set(_ENCODINGS)
        rank = min(map(_ENCODINGS.index, known), default=len(_ENCODINGS))
        return reading.encoding != "utf_16" or reading.bom, files, -rank

    decoded = max(readings, key=merit)
    text, tables = str(decoded).lstrip("\ufeff"), list[tuple[Header, list[Row]]]()
    try:
        for separator in ",;\t|":
            lines = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
            tables += filter(None, [_table(path, lines, needed, commas=separator == ",")])
    except csv.Error as error:
        raise InputError(f"{path}: it is not a CSV table ({error})") from error
    found = max(tables, key=lambda table: _width(table[0]), default=None)
    if found and not (text.isascii() or decoded.encoding.startswith("utf") or merit(decoded)[1]):
        found[0].guess = decoded.encoding
    return found


def _in_workbook(
    path: Path, sheet: str | None, needed: Sequence[str]
) -> tuple[Header, list[Row]] | None:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            tables = {
                name: table
                for name in ([sheet] if sheet else book.sheet_names)
                for lines in [book.get_sheet_by_name(name).to_python(skip_empty_area=False)]
                if (table := _table(path, lines, needed))
            }
    except CalamineError as error:
        raise InputError(f"{path}: it cannot be read as a workbook ({error})") from error
    if len(tables) > 1:
        raise InputError(
            f"{path}: it has the sheets {', '.join(tables)}; name one, as in "
            f'"{path.name}|layername={next(iter(tables))}"'
        )
    return next(iter(tables.values()), None)


def _table(
    path: Path, lines: Iterable[Sequence[Any]], needed: Sequence[str], *, commas: bool = False
) -> tuple[Header, list[Row]] | None:
    numbered = enumerate(lines, 1)
    top = list(islice(numbered, _TITLE_LINES + 1))
    headers = {number: Header(map(str, cells), commas=commas) for number, cells in top}
    fitting = [n for n, h in headers.items() if _width(h) > 1 and set(needed) & set(h.names)]
    if not fitting:
        return None
    first = max(fitting, key=lambda number: _width(headers[number]))  # a title has few cells
    header, below = headers[first], chain(top[first:], numbered)
    filled = [line for line in below if any(str(cell).strip() for cell in line[1])]
    filled = filled[1:] if filled and header.take_units(filled[0][1]) else filled
    return header, [Row(path.name, number, None, header, cells) for number, cells in filled]


def _width(header: Header) -> int:
    return sum(map(bool, header.names))
