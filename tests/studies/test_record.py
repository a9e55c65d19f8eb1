"""The record is what today's code computes."""

import pytest

from lib.feedback import asking, network, read_out
from lib.feedback.fingerprint import as_data
from lib.feedback.record import get_network
from lib.feedback.settings import Settings, recipes
from lib.store import RECORD
from lib.studies import STUDIES, robustness, sensitivity
from lib.studies.reproduction import load_study
from lib.studies.study import Bench


def entries(name, data):
    study = load_study(name)
    return [study.entry(part, Bench(lambda: data)) for part in study.design().values()]


@pytest.mark.parametrize("name", STUDIES)
def test_the_record_holds_the_current_parts_of_a_study_and_no_others(name, data):
    parts = entries(name, data)
    assert [each.file for each in parts if not each.read(RECORD)] == [], "remake with cuebook reproduce"
    first = RECORD / parts[0].file
    assert set(first.parent.glob(f"*{first.suffix}")) == {RECORD / each.file for each in parts}


def test_the_record_stays_small():
    assert sum(path.stat().st_size for path in RECORD.rglob("*")) < 75e6
    assert sum(path.stat().st_size for path in (RECORD / "convolutional").iterdir()) < 2e6


def test_a_stored_table_is_what_its_network_gives(data):
    settings = Settings(hidden=32, capacity="low", seed=1)
    stored = robustness.measurements([("paper", settings)], data)
    fresh = robustness.measure(get_network(settings, data).network, data.test, "paper", settings)
    # The table was measured before the weights were rounded to 8 bits, which moves a cell by up to 0.3.
    for name, column in fresh.items():
        assert stored[name].to_numpy() == pytest.approx(column, abs=0.4, nan_ok=True)


def test_changed_testing_or_training_code_is_noticed(data, change):
    bench, settings = Bench(lambda: data), Settings(hidden=32, capacity="low")
    change(asking, "YES", network.NO)
    change(asking, "NO", network.YES)
    change(read_out, "softplus", lambda x: x.tanh())
    assert robustness.STUDY.entry(("paper", settings), bench).read(RECORD) is None
    assert sensitivity.STUDY.entry(sensitivity.design()[0], bench).read(RECORD) is None


def test_each_choice_changes_one_thing_and_shares_what_it_leaves_alone():
    first = {
        (name, each.capacity): {stage: as_data(plan) for stage, plan in recipes(each).items()}
        for name, each in robustness.design(seeds=1)
    }
    paper = first["paper", "high"]
    assert first["gain-inside", "high"] == paper
    assert (
        first["high-abroad", "high"]["stream"] == paper["stream"] != first["heavy-at-home", "high"]["stream"]
    )
    assert first["high-abroad", "high"]["cue"] == first["heavy-at-home", "high"]["cue"] != paper["cue"]
    assert first["graded", "high"]["stream"]["scenes"] == {
        "objects": [1, 2],
        "blur": [0, 2],
        "distinct": False,
    }
    assert first["graded", "high"]["cue"] == paper["cue"]
