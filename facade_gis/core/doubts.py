"""Reasons to look at a result before trusting it."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Doubt(NamedTuple):
    """A `code` for programs, and a sentence for people."""

    code: str
    text: str


def doubt_report(doubts: Sequence[Doubt]) -> dict[str, Any]:
    """Return the entries that every report has about its doubts."""
    return {
        "needs_look": bool(doubts),
        "doubts": [doubt.text for doubt in doubts],
        "doubt_codes": [doubt.code for doubt in doubts],
    }
