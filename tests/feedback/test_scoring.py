import numpy as np
import pandas as pd
import pytest

from lib.errors import BadInput
from lib.feedback.scoring import at_chance, score
from lib.stimuli.images import ImageSet

ANSWERS = pd.DataFrame({"present": [True] * 4 + [False] * 5, "yes": [True] * 3 + [False, True] + [False] * 4})
SCORES = {"tp": 75, "fp": 20, "performance": 55}


def test_performance_is_hits_minus_false_alarms_under_any_conditions():
    contrary = ANSWERS.assign(condition=0.5, yes=~ANSWERS["yes"])
    scores = score([ANSWERS.assign(condition="invalid cue"), contrary[:2], contrary[2:]])
    assert scores.to_dict("index") == {"invalid cue": SCORES, 0.5: {"tp": 25, "fp": 80, "performance": -55}}


@pytest.mark.parametrize(("yes", "no"), [("y", "n"), ("Yes ", "NO"), (1, 0), (1.0, 0.0), ("TRUE", "FALSE")])
def test_plain_answers_need_no_condition(yes, no):
    assert score(ANSWERS.map({True: yes, False: no}.get)).to_dict("index") == {"all": SCORES}


def test_a_weight_counts_as_that_many_trials():
    weighted = ANSWERS.assign(times=range(1, 10))
    assert score(weighted, "times").equals(score(weighted.loc[weighted.index.repeat(weighted["times"])]))


@pytest.mark.parametrize(
    ("trials", "cause"),
    [
        (ANSWERS.assign(yes="maybe"), "'maybe': not yes or no"),
        (ANSWERS.assign(yes=np.nan), "not yes or no"),
        (ANSWERS.drop(columns="present"), "no column present"),
        (ANSWERS.assign(condition=None), "no condition"),
        (ANSWERS.assign(condition=list("aaaabbbbb")), "'a' needs trials"),
        (ANSWERS[:0], "a score needs trials"),
    ],
)
def test_trials_that_give_no_score_are_named(trials, cause):
    with pytest.raises(BadInput, match=cause):
        score(trials)


def test_chance_reaches_further_with_fewer_scenes_or_pictures(data):
    few = ImageSet(data.test.images[:50], np.arange(50) % 10, data.categories)
    assert not at_chance([0, 0, 8], data.test, 10_000)
    assert at_chance([0, 0, 8], data.test, 100) and at_chance([0, 0, 8], few, 10_000)
