import re
from dataclasses import asdict
from pathlib import Path

from lib.sites.setting import CALIBRATED, LITERAL

MANUAL = (Path(__file__).parents[2] / "book" / "manual" / "sites.md").read_text(encoding="utf-8")


def test_the_examples_run(capsys):
    toy, own_pathway = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    exec(toy, {})
    assert "new position" in capsys.readouterr().out
    exec(own_pathway, {})
    assert capsys.readouterr().out == "[2 2 2 2 2] [0 1 2 3 4]\n"


def test_the_table_of_settings_is_current():
    for name, value in asdict(LITERAL).items():
        row = re.findall(rf"^\| `{name}` \|.*", MANUAL, re.MULTILINE)[-1].replace("`", "").split(" | ")
        assert row[1:3] == [str(each).lower() for each in (value, getattr(CALIBRATED, name))]
