"""The errors that facade_gis raises on purpose. Each message is one sentence for the user."""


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
