import jupytext
import pytest

from lib.book.parameters import assign
from lib.errors import BadInput


def chapter(cell):
    return jupytext.reads(f'# %% tags=["parameters"]\n{cell}\n\n# %%\nlater = 1\n', fmt="py:percent")


@pytest.mark.parametrize(
    ("cell", "text", "expected"),
    [
        ("x = 1", "-20", -20),
        ("x = 1.0", "2", 2.0),
        ("x: float = 1", "0.5", 0.5),
        ("x = True", "False", False),
        ("x = 'a'", "007", "007"),
        ("x = 'a'", "none", "none"),
        ("x = [8, 32]", "8, 16", [8, 16]),
        ("x = (0.5,)", "[1, 2.5]", [1.0, 2.5]),
        ("x = ['low']", "['low', 'high']", ["low", "high"]),
        ("x = None", "3", 3),
        ("x = None", "0.5", 0.5),
        ("x = None", "__import__('os')", "__import__('os')"),
        ("x: str | None = None", "2024", "2024"),
        ("x: list[int] | None = None", "4", [4]),
        ("x: int | None = 4", "None", None),
    ],
)
def test_a_value_takes_the_declared_type(cell, text, expected):
    assert repr(assign({"x": text}, {"one": chapter(cell)})["one"]["x"]) == repr(expected)


@pytest.mark.parametrize(
    ("cell", "text"),
    [("x = 1", "1.5"), ("x = 1", "2 + 2"), ("x = 1.0", "nan"), ("x = True", "maybe"), ("x = [1]", "1,b")],
)
def test_a_value_of_another_type_is_refused(cell, text):
    with pytest.raises(BadInput, match="parameter x takes"):
        assign({"x": text}, {"one": chapter(cell)})


def test_a_parameter_goes_to_the_chapters_in_which_it_changes_something():
    chapters = {"has": chapter("seed = 0"), "lacks": chapter("count = 1"), "same": chapter("seed = 5")}
    assert assign({"seed": "5"}, chapters) == {"has": {"seed": 5}, "lacks": {}, "same": {}}


def test_a_misspelt_parameter_lists_the_known_ones():
    with pytest.raises(BadInput, match=r"^unknown parameter sead; known: seed, count$"):
        assign({"sead": "1"}, {"one": chapter("seed = 0"), "two": chapter("seed = 0\ncount = 1")})
