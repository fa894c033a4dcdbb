"""The errors that facade_gis raises on purpose. Each message is one sentence for the user."""


class FacadeError(Exception):
    """The root of all errors of this library."""


class InputError(FacadeError):
    """A file or an option cannot be used."""


class OutputError(FacadeError):
    """A result cannot be written."""
