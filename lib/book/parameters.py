"""Turning `-p NAME VALUE` into values of the types that a chapter's `parameters` cell has."""

import ast
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from nbformat import NotebookNode

from lib.errors import BadInput

TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "int": (int, "a whole number"),
    "float": (_finite, "a number"),
    "bool": (lambda text: TRUTH[text.lower()], "true or false"),
    "str": (str, "text"),
}


@dataclass(frozen=True)
class Parameter:
    """`types` holds the words of its type: {"list", "int"}, {"float", "None"}..."""

    name: str
    default: Any
    types: frozenset[str]

    def read(self, text: str) -> Any:
        if "None" in self.types and text.lower() == "none":
            return None
        if self.types & {"list", "tuple"}:
            items = (item.strip().strip("'\"") for item in text.strip("[]() ").split(","))
            return [self._read_one(item) for item in items if item]
        return self._read_one(text)

    def _read_one(self, text: str) -> Any:
        # A bare `None` or `[]` says nothing of the type, so the value is whatever it looks like.
        kinds = [kind for kind in READERS if kind in self.types] or ["int", "float", "str"]
        for kind in kinds:
            try:
                return READERS[kind][0](text)
            except ValueError, KeyError:
                continue
        raise BadInput(f"parameter {self.name} takes {READERS[kinds[-1]][1]}, not {text!r}")


def declared(notebook: NotebookNode) -> dict[str, Parameter]:
    """The assignments of the cell tagged `parameters`, read without running it."""
    found = {}
    cells = [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", [])]
    for statement in (statement for cell in cells for statement in ast.parse(cell.source).body):
        match statement:
            case ast.Assign(targets=[ast.Name(name)], value=value):
                found[name] = _parameter(name, value, "")
            case ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value, annotation=annotation):
                found[name] = _parameter(name, value, ast.unparse(annotation))
    return found


def assign(given: Mapping[str, str], chapters: Mapping[str, NotebookNode]) -> dict[str, dict[str, Any]]:
    """For each chapter, the given parameters that it has and that differ from its defaults."""
    parameters = {chapter: declared(notebook) if given else {} for chapter, notebook in chapters.items()}
    known = {name: None for each in parameters.values() for name in each}
    if unknown := [name for name in given if name not in known]:
        raise BadInput(f"unknown parameter {', '.join(unknown)}; known: {', '.join(known) or 'none'}")
    return {
        chapter: {
            name: value
            for name, text in given.items()
            if name in own and (value := own[name].read(text)) != own[name].default
        }
        for chapter, own in parameters.items()
    }


def _parameter(name: str, value: ast.expr, annotation: str) -> Parameter:
    try:
        default = ast.literal_eval(value)
    except ValueError as error:
        raise BadInput(
            f"the default of parameter {name} must be a literal, not {ast.unparse(value)}"
        ) from error
    # papermill passes lists but not tuples.
    default = list(default) if isinstance(default, tuple) else default
    parts = [default, *default] if isinstance(default, list) else [default]
    seen = ["None" if part is None else type(part).__name__ for part in parts]
    return Parameter(name, default, frozenset(re.findall(r"\w+", annotation) or seen))
