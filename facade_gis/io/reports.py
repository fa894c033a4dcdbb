"""Reports on disk, which name their input in a way that outlives a move."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any


def relative(path: Path, folder: Path) -> str:
    """Return the way from a folder to a file, or its whole path if that is on another drive."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:
        return path.resolve().as_posix()


def write_report(path: Path, folder: Path, source: Path | None, report: dict[str, Any]) -> None:
    """Write a report that is going to lie in `folder`."""
    names: dict[str, Any] = {"input": None}
    if source:
        names = {"input": str(source.resolve()), "relative_input": relative(source, folder)}
    text = json.dumps({"format": 1, **names, **report}, indent=2, ensure_ascii=False)
    path.write_text(text + "\n", "utf-8", "backslashreplace")


def read_report(path: Path) -> dict[str, Any]:
    """Return a report with its `input` as the path where that is now; empty if it is none."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        report = json.loads(path.read_bytes())
        if report["input"] is None:  # an array
            return report
        moved = path.parent / report.get("relative_input", report["input"])
        return report | {"input": moved.resolve() if moved.exists() else Path(report["input"])}
    return {}
