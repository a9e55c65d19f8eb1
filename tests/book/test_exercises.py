"""Every thing to try runs as it is typed, with parameters that shorten it. `make test` names this file."""

import re
import shlex
from pathlib import Path
from textwrap import dedent

import jupytext
import pytest
from PIL import Image

from lib.book.layout import Book
from lib.book.notebooks import changed_parameters, read_executed
from lib.book.runner import run_chapters

SHORTER = {
    "stimuli": "count 100",
    "capacity_limits": "count 100 sizes 8 live_fraction 0.001",
    "feedback_analysis": "count 1000 sizes 8",
    "tuning_baseline": "count 200 sizes 8 steps 3",
    "decision_sites": "count 20",
    "sensitivity_or_bias": "count 200 sizes 8 control_sizes 32",
    "convolutional_streams": "count 100",
    "uncertain_cues": "count 100",
    "cued_sites": "count 100 stored 100 blurs 0,4",
    "people": "resamples 100",
    "explorers": "count 20 hidden 8",
    "observer": "test_count 100",
}


def exercises():
    for chapter in Book().chapters():
        section = jupytext.read(Book().source(chapter)).cells[-1].source.partition("## Things to try")[2]
        for number, text in enumerate(section.split("\n- ")[1:], 1):
            yield pytest.param(chapter, text, id=f"{chapter}-{number}")


def shortened(chapter, typed):
    words, source = SHORTER.get(chapter, "").split(), Book().source(chapter).read_text()
    given = dict(zip(words[::2], words[1::2], strict=True)) | typed
    given |= dict.fromkeys(re.findall(r"^(\w*seeds) = ", source, re.MULTILINE), "1")
    if typed.keys() & {"fraction", "control_sizes", "validities"}:  # these train networks
        given["fraction"] = "0.001"
    return given


@pytest.mark.parametrize(("chapter", "text"), list(exercises()))
def test_a_thing_to_try_runs_and_shows_an_answer(chapter, text, command, make_book, data):
    lines = re.findall(r"`cuebook\s([^`]+)`", text)
    code = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert lines or code, "an exercise needs a whole command, or lines of Python"
    if "FOLDER" in text:
        for number in range(60):
            (folder := Path("FOLDER", str(data.test.labels[number] % 3))).mkdir(parents=True, exist_ok=True)
            Image.fromarray(data.test.images[number]).save(folder / f"{number}.png")
    for line in lines:
        verb, *words = shlex.split(line)
        if verb != "run":
            assert command(line + " --fraction 0.001" * (verb == "train")).out
            continue
        typed = dict(zip(words[2::3], words[3::3], strict=True))
        more = " ".join(f"-p {name} {value}" for name, value in shortened(chapter, typed).items())
        said = command(f"{line} {more}").out
        assert typed.keys() <= changed_parameters(read_executed(Path(said.splitlines()[0]))).keys()
        assert "this run" in said or "Figures that changed" in said
        assert not Path("_build/run").exists()
    for each in code:
        book = make_book(**{chapter: f"{Book().source(chapter).read_text()}\n# %%\n{dedent(each)}"})
        (path,) = run_chapters(book, [chapter], shortened(chapter, {}), Path("run"))
        (output,) = read_executed(path).cells[-1].outputs
        assert 20 < len(output.text) < 1000
