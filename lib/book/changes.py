"""What a run with other parameters changed, so that an exercise shows its answer."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from nbformat import NotebookNode
from tabulate import tabulate

from lib.book.notebooks import all_outputs, glued_texts
from lib.book.scoreboard import NOT_JUDGED
from lib.outputs import MISSING, entry

EXERCISES = Path("_build/exercises")


def exercise_folder(chapters: Sequence[str], given: Mapping[str, str]) -> Path:
    """Such as `stimuli-blur-6`. A name that had to be cut or cleaned ends in a checksum."""
    name = "-".join([*chapters, *(word for pair in sorted(given.items()) for word in pair)])
    safe = re.sub(r"[^a-z0-9_.,-]+", "_", name)[:70]
    return EXERCISES / (
        name if safe == name else f"{safe}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:6]}"
    )


def describe_changes(default: NotebookNode, run: NotebookNode) -> str:
    """The verdicts, results, tables and figures of `run` that are not those of the `default` run."""
    before, after = glued_texts(default), glued_texts(run)
    changed = {
        name: (before.get(name, MISSING), after.get(name, MISSING))
        for name in before | after
        if before.get(name) != after.get(name)
    }
    verdicts = {name: each for name, each in changed.items() if name.endswith(".verdict")}
    withheld = [name for name, (_, now) in verdicts.items() if now in (NOT_JUDGED, MISSING)]
    kinds = {
        "verdict": [
            (name.removesuffix(".verdict"), *verdicts[name]) for name in verdicts if name not in withheld
        ],
        "result": [
            (name.removesuffix(".ours"), *each) for name, each in changed.items() if name not in verdicts
        ],
    }
    parts = [
        tabulate(rows, (kind, "the book", "this run"), disable_numparse=True)
        for kind, rows in kinds.items()
        if rows
    ]
    if withheld:
        parts.append(f"{len(withheld)} claims are not judged, since this is not the run that they are about.")
    old, new = _shown(default), _shown(run)
    differing = [key for key in new if new[key] != old.get(key)]
    parts += [f"{name}, now:\n{new[kind, name]['text/plain']}" for kind, name in differing if kind == "table"]
    if figures := [name for kind, name in differing if kind == "figure"]:
        parts.append(f"Figures that changed: {', '.join(figures)}")
    return "\n\n".join(parts) or "Nothing changed."


def _shown(notebook: NotebookNode) -> dict[tuple[str, str], dict[str, str]]:
    found = ((entry(output), output.get("data", {})) for output in all_outputs(notebook))
    # A figure counts by its numbers, since its pixels differ between machines.
    return {
        (each["kind"], each["name"]): {"csv": each["csv"]} if each.get("csv") else data
        for each, data in found
        if each.get("kind") in ("table", "figure")
    }
