"""Whether a fresh run still computes what a stored notebook says."""

from collections.abc import Iterator, Sequence
from typing import Any

from lib.outputs import RESULT_KINDS, Output, entries


def result_differences(stored: Sequence[Output], fresh: Sequence[Output]) -> list[str]:
    """One line for each named result in a cell's outputs that moved by more than its tolerance."""
    before, after = entries(stored, *RESULT_KINDS), entries(fresh, *RESULT_KINDS)
    old_names, new_names = ([result["name"] for result in results] for results in (before, after))
    if old_names != new_names:
        return [f"the cell reported {old_names}, and now reports {new_names}"]
    return [
        line
        for old, new in zip(before, after, strict=True)
        for line in _differences(old["name"], old["value"], new["value"], new["tolerance"])
    ]


def _differences(where: str, old: Any, new: Any, tolerance: float) -> Iterator[str]:
    match old, new:
        case dict(), dict():
            for key in sorted(old.keys() | new.keys()):
                # A published number is typed, not computed, so it cannot drift.
                allowed = 0.0 if key == "published" else tolerance
                yield from _differences(f"{where}.{key}", old.get(key), new.get(key), allowed)
        case list(), list() if len(old) == len(new):
            for position, pair in enumerate(zip(old, new, strict=True)):
                yield from _differences(f"{where}[{position}]", pair[0], pair[1], tolerance)
        case float() | int(), float() | int():
            if abs(old - new) > tolerance:
                yield f"{where} was {old}, and is now {new} (tolerance {tolerance:g})"
        case _ if old != new:
            yield f"{where} was {old!r}, and is now {new!r}"
