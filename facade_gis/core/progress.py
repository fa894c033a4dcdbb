"""How a command says how far it is."""

from collections.abc import Callable

#: Called with the share of the work that is done, 0 to 1, and the name of the next step.
Progress = Callable[[float, str], None]


def silent(done: float, step: str) -> None:
    """The default `Progress`."""


def within(progress: Progress, start: float, stop: float) -> Progress:
    """Return the `Progress` of a step that takes this part of the work."""
    return lambda done, step: progress(start + (stop - start) * done, step)
