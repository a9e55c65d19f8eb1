import math

import numpy as np
import pytest

from lib.errors import BadInput
from lib.sites.race import Delay, race

ANSWERS = np.array([[7, 8, 9]])
SIZES = [1000, 50, 10]


def test_times_follow_equation_3():
    result = race(ANSWERS, np.array([[0.04, 0.01, 0.25]]), SIZES, Delay(h0=3, h1=2, h2=0.1))
    expected = [3.4 + 0.1 * math.log(1000), 3.2 + 0.1 * math.log(50), 4 + 0.1 * math.log(10)]
    np.testing.assert_allclose(result.times, [expected])
    assert (result.winner[0], result.response[0], result.time[0]) == (2, 8, pytest.approx(expected[1]))


def test_a_tie_goes_to_the_earlier_site_unless_memory_size_breaks_it():
    equal = np.array([[0.5, 0.1, 0.1]])
    assert race(ANSWERS, equal, SIZES, Delay()).winner == 2
    assert race(ANSWERS, equal, SIZES, Delay(h2=1e-6)).winner == 3


def test_a_site_with_a_longer_h0_needs_a_larger_lead():
    doubts, delay = np.array([[0.25, 0.09, 0.01]]), Delay(h0=(1, 1.1, 1.35))
    result = race(ANSWERS, doubts, SIZES, delay)
    assert result.times[0] == pytest.approx([1.5, 1.4, 1.45]) and result.winner == 2
    with pytest.raises(BadInput, match="one for each"):
        race(ANSWERS, doubts, SIZES, Delay(h0=(1, 2)))


def test_h0_cannot_hide_a_tiny_lead():
    assert race(ANSWERS, np.array([[1e-50, 1e-60, 1e-55]]), SIZES, Delay(h0=1)).winner == 2


@pytest.mark.parametrize(("lesions", "winner"), [((), 1), ((1,), 2), ((2,), 1), ((1, 2), 3), ((1, 1, 2), 3)])
def test_a_lesioned_site_never_answers(lesions, winner):
    assert race(ANSWERS, np.array([[0, 0.1, 0.2]]), SIZES, Delay(), lesions).winner == winner


@pytest.mark.parametrize(
    ("lesions", "cause"), [((1, 2, 3), "every site"), ((0,), "1 to 3"), ((4,), "1 to 3")]
)
def test_impossible_lesions_are_refused(lesions, cause):
    with pytest.raises(BadInput, match=cause):
        race(ANSWERS, np.zeros((1, 3)), SIZES, Delay(), lesions)


@pytest.mark.parametrize("value", [-1, math.nan, math.inf])
def test_impossible_delays_are_refused(value):
    with pytest.raises(BadInput, match="h1"):
        Delay(h1=value)
