"""The folder that an input's results go into."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from facade_gis.io.paths import PathLike
from facade_gis.io.reports import read_report
from facade_gis.io.staging import REPORT

# What Windows allows in no name. Results are named alike everywhere, so that they can be sent.
_ILLEGAL = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_DEVICES = re.compile(r"^(CON|PRN|AUX|NUL|(COM|LPT)[0-9¹²³]|CONIN\$|CONOUT\$)(?= *(\.|$))", re.I)
_LONGEST = 240  # bytes; file systems allow 255


class Folders:
    """Gives out `<stem>`, then `<stem>-2` and so on, passing over the results of other files."""

    def __init__(self, out: Path) -> None:
        self._out, self._taken = out, set[str]()
        # Each name is looked at once, so that many inputs with one stem take linear time.
        self._untried: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
        self._passed: dict[tuple[str, Path | None], list[Path]] = defaultdict(list)

    def take(self, source: Path | None, stem: str | None = None) -> Path:
        """An array, whose `source` is None, always gets a new folder."""
        stem, source = legal_name(stem or _stem(source)), source and source.resolve()
        while True:
            if own := self._passed.get((stem, source)):
                folder = own.pop(0)
            else:
                number = next(self._untried[stem])
                folder = self._out / (stem if number == 1 else f"{stem}-{number}")
            owner = source
            if os.path.exists(folder / REPORT):
                owner = read_report(folder / REPORT).get("input") or folder
            if owner != source:
                self._passed[stem, owner].append(folder)
            elif folder.name.lower() not in self._taken:
                self._taken.add(folder.name.lower())
                return folder


def folder_for(source: Path | None, out: PathLike | None, stem: str | None = None) -> Path:
    """Return the folder for one input; with no `out`, only its name."""
    return Path(legal_name(_stem(source))) if out is None else Folders(Path(out)).take(source, stem)


def _stem(source: Path | None) -> str:
    return source.stem if source else "picture"


def legal_name(text: str) -> str:
    name = _ILLEGAL.sub("_", text).rstrip(". ") or "facade"
    while len(name.encode(errors="replace")) > _LONGEST:
        name = name[1:]
    return _DEVICES.sub(r"\g<0>_", name)


BATCH_MARK = ".batch"


def is_batch(folder: Path) -> bool:
    """The mark is for one that was stopped; the report, for a copy without hidden files."""
    return (folder / BATCH_MARK).exists() or "statuses" in read_report(folder / REPORT)
