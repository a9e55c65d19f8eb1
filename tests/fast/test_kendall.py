import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kendalltau

from lib.fast.kendall import kendall_tau


def test_cases_worked_out_on_paper():
    assert kendall_tau([1, 2, 3, 4], [10, 20, 30, 40]) == 1
    assert kendall_tau([1, 2, 3, 4], [4, 3, 2, 1]) == -1
    # Five of the six pairs agree and one disagrees.
    assert kendall_tau([1, 2, 3, 4], [1, 3, 2, 4]) == pytest.approx(4 / 6)
    # Two dead units tie in x, and a different pair ties in y: four pairs agree, and five are untied in each.
    assert kendall_tau([0, 0, 1, 2], [0, 1, 1, 2]) == pytest.approx(4 / 5)


def test_a_dead_unit_under_a_negative_gain_still_ties():
    assert kendall_tau([0.0, -0.0, 1.0], [5, 6, 7]) == pytest.approx(2 / np.sqrt(2 * 3))


@pytest.mark.parametrize("x", [[0, 0, 0], [1, np.nan, 2]])
def test_it_is_undefined_for_a_constant_or_a_missing_value(x):
    assert np.isnan(kendall_tau(x, [1, 2, 3]))
    assert np.isnan(kendall_tau([1, 2, 3], x))


def test_it_is_undefined_for_one_value_and_refuses_unequal_lengths():
    assert np.isnan(kendall_tau([1], [2]))
    with pytest.raises(ValueError, match="3 values with 2"):
        kendall_tau([1, 2, 3], [1, 2])


@settings(deadline=None)
@given(st.lists(st.tuples(st.integers(-2, 2), st.integers(-5, 5)), min_size=2, max_size=40))
def test_it_equals_scipy_with_many_ties(pairs):
    x, y = np.array(pairs).T
    np.testing.assert_allclose(kendall_tau(x, y), kendalltau(x, y).statistic, atol=1e-12)


def test_leading_axes_broadcast_over_a_wide_rectified_layer():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=3072)
    x, y = ((shared + rng.normal(size=(rows, 3072))).clip(0).astype(np.float32) for rows in (3, 2))
    expected = [[kendalltau(a, b).statistic for b in y] for a in x]
    np.testing.assert_allclose(kendall_tau(x[:, None], y), expected, atol=1e-12)
