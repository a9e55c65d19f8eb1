"""The public names are those in each module's `__all__`. The rendered page is checked in test_wheel.py."""

import ast
import inspect
import re
from enum import Enum
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec

import pytest

from lib.book.layout import Book

ROOT = Book().root
LISTED = " ".join(
    re.findall(r"```{modules}(.*?)```", (ROOT / "book/manual/api.md").read_text(), re.S)
).split()
PUBLIC = {
    (module, name): getattr(import_module(module), name)
    for module in LISTED
    for name in import_module(module).__all__
}
# The manual has its reader write this one.
EXAMPLES = {"lib.studies.blur"}


def is_module(name):
    try:
        return find_spec(name) is not None
    except ModuleNotFoundError:
        return False


def names_used(code):
    """What is imported from `lib`, and what is taken from a module that is imported whole."""
    nodes = list(ast.walk(ast.parse(code)))
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "lib":
            for each in node.names:
                if not is_module(module := f"{node.module}.{each.name}"):
                    yield node.module, each.name
                    continue
                for use in nodes:
                    taken = isinstance(use, ast.Attribute) and ast.unparse(use.value) == each.name
                    if taken and hasattr(import_module(module), use.attr):
                        yield module, use.attr


def callables():
    for (module, name), thing in PUBLIC.items():
        if inspect.isfunction(thing) or inspect.isclass(thing):
            yield pytest.param(thing, id=f"{module}.{name}")
        for member in list(vars(thing)) if inspect.isclass(thing) else ():
            found = getattr(thing, member, None)
            is_code = inspect.isroutine(found) or isinstance(found, property | cached_property)
            is_field = member in inspect.get_annotations(thing)
            if is_code and not is_field and not member.startswith("_"):
                yield pytest.param(found, id=f"{module}.{name}.{member}")


def arguments_described(doc):
    """Those in backticks or in a section, and all of X's where it says "arguments are those of `X`"."""
    names = {*re.findall(r"`(\w+)`", doc), *re.findall(r"^ +(\w+): ", doc, re.M)}
    for other in re.findall(r"arguments.*\sthose of `(\w+)`", doc):
        (thing,) = (each for (_, name), each in PUBLIC.items() if name == other)
        names |= inspect.signature(thing).parameters.keys()
    return names


def test_the_page_lists_every_module_that_has_public_names():
    paths = (path for path in ROOT.glob("lib/**/*.py") if "\n__all__ = " in path.read_text())
    modules = (".".join(path.relative_to(ROOT).with_suffix("").parts) for path in paths)
    assert sorted(name.removesuffix(".__init__") for name in modules) == sorted(LISTED)


def test_every_name_that_a_chapter_or_the_manual_uses_is_public():
    pages = "\n".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("book/**/*.md")])
    sources = [path.read_text() for path in ROOT.glob("chapters/*.py")]
    sources += re.findall(r"```python\n(.*?)```", pages, re.S)
    used = {each for code in sources for each in names_used(code)}
    dotted = (name for name in re.findall(r"`(lib(?:\.\w+)+)", pages) if not is_module(name))
    used |= {tuple(name.rsplit(".", 1)) for name in dotted}
    assert ("lib.plots", "heat_map") in used
    assert {each for each in used - PUBLIC.keys() if each[0] not in EXAMPLES} == set()


@pytest.mark.parametrize("thing", list(callables()))
def test_a_public_name_is_described_with_all_its_arguments(thing):
    # A dataclass without a docstring is given its signature as one.
    assert thing.__doc__ and not thing.__doc__.startswith(f"{getattr(thing, '__name__', None)}(")
    if callable(thing) and not (inspect.isclass(thing) and issubclass(thing, Enum | Exception)):
        arguments = getattr(thing, "model_fields", None) or inspect.signature(thing).parameters
        assert arguments.keys() - {"self"} - arguments_described(thing.__doc__) == set()
