"""The errors that facade_gis raises on purpose. Each message is one sentence for the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class FacadeError(Exception):
    """The root of all errors of this library."""


class InputError(FacadeError):
    """A file or an option cannot be used."""


class Unusable(InputError):
    """A wall's texture cannot show openings. In a batch, that is a `status` and no failure."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status

    @property
    def report(self) -> dict[str, str]:
        return {"status": self.status, "reason": str(self)}


class OutputError(FacadeError):
    """A result cannot be written."""


class DiskFull(OutputError):
    """No further result can be written either, so a batch stops."""


@contextmanager
def about(path: Path | None) -> Iterator[None]:
    """Name the file, if there is one, in errors from code that knows of no files."""
    try:
        yield
    except InputError as error:
        if path is None or isinstance(error, Unusable):
            raise
        raise InputError(f"{path}: {error}") from error
