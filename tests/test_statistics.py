import math

import numpy as np
import pytest
from scipy import stats

from lib.statistics import difference_interval, mean_interval, percent_interval, prediction_interval


def test_the_mean_interval_is_scipys():
    values = [8.0, 15.6, 11.2, 11.7]
    ours = mean_interval(values)
    assert ours.value == pytest.approx(11.625)
    assert (ours.low, ours.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_a_percentage_stays_between_0_and_100():
    assert percent_interval([40, 45, 50]) == mean_interval([40, 45, 50])
    wide = percent_interval([1, 50, 99])
    assert (wide.value, wide.low, wide.high) == (50, 0, 100)
    assert math.isnan(percent_interval([3]).low)


def test_the_prediction_interval_holds_95_percent_of_new_runs():
    runs = np.random.default_rng(0).normal(30, 2, (4000, 4))
    held = [(ours := prediction_interval(row[:3])).low < row[3] < ours.high for row in runs]
    assert np.mean(held) == pytest.approx(0.95, abs=0.01)


def test_the_interval_of_a_difference_is_welchs():
    first, second = [8.0, 15.6, 11.2, 11.7, 9.1], [1.3, 2.4, 1.9]
    ours, welch = difference_interval(first, second), stats.ttest_ind(first, second, equal_var=False)
    assert (ours.low, ours.high) == pytest.approx(welch.confidence_interval())


def test_one_value_has_no_interval():
    ours = mean_interval([3])
    assert ours.value == 3
    assert math.isnan(ours.low) and math.isnan(ours.high)
