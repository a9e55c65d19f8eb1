import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn import metrics

from lib.feedback.signal_detection import best_thresholds, measures, recalibrated, roc_curve


def observer(d_prime, criterion, count=40_000, probe="a", seed=0):
    present = np.arange(count) % 2 == 0
    evidence = np.random.default_rng(seed).normal(size=count) + d_prime * (present - 0.5)
    return pd.DataFrame({"probe": probe, "present": present, "log_odds": evidence - criterion})


@pytest.mark.parametrize(("d_prime", "criterion"), [(0, 0), (1.5, 0.6), (0.7, -0.4)])
def test_a_gaussian_observer_is_recovered(d_prime, criterion):
    found = measures(observer(d_prime, criterion))
    assert (found["d_prime"], found["criterion"]) == pytest.approx((d_prime, criterion), abs=0.04)
    assert found["area"] == pytest.approx(100 * norm.cdf(d_prime / 2**0.5), abs=0.7)
    assert found["tp"] == pytest.approx(100 * norm.cdf(d_prime / 2 - criterion), abs=1)


def test_an_observer_who_never_errs_has_a_finite_sensitivity():
    assert measures(observer(50, 0, count=198))["d_prime"] == pytest.approx(2 * norm.ppf(0.995))


def test_the_curve_is_scikit_learns_even_with_ties():
    trials = observer(1, 0, count=500).round(1)
    fp, tp, _ = metrics.roc_curve(trials["present"], trials["log_odds"])
    levels = np.linspace(0.5, 99.5, 37)
    assert roc_curve(trials, levels) == pytest.approx(np.interp(levels, 100 * fp, 100 * tp))


def test_thresholds_undo_each_probes_bias():
    def biased(seed):
        return pd.concat([observer(2, 1, probe="a", seed=seed), observer(2, -0.5, probe="b", seed=seed + 1)])

    thresholds = best_thresholds(biased(0))
    assert thresholds.to_dict() == pytest.approx({"a": -1, "b": 0.5}, abs=0.15)
    ideal = 100 * (2 * norm.cdf(1) - 1)
    assert measures(recalibrated(biased(2), thresholds))["performance"] == pytest.approx(ideal, abs=1)
    unknown = observer(1, 0, probe="c")
    assert recalibrated(unknown, thresholds).equals(unknown)
