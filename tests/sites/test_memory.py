from decimal import Decimal, localcontext

import numpy as np
import pytest

from lib.errors import BadInput
from lib.sites.memory import choose, memorise, posterior
from lib.sites.pathway import Stage, decide, represent


def equation_2(seen, views, labels, sigma):
    """Eq. 2 exactly as printed, in 400-digit arithmetic: the posterior, and one minus its maximum."""
    with localcontext(prec=400):
        sums = [Decimal(0)] * (max(labels) + 1)
        for view, label in zip(views.tolist(), labels, strict=True):
            distance = sum((Decimal(a) - Decimal(b)) ** 2 for a, b in zip(seen.tolist(), view, strict=True))
            sums[label] += (-distance / (2 * Decimal(sigma) ** 2)).exp()
        return [float(each / sum(sums)) for each in sums], float(1 - max(sums) / sum(sums))


@pytest.mark.parametrize(("gain", "offset"), [(0.125, 0), (1, 0), (4, 0), (1, 4096)])
def test_the_posterior_is_equation_2_from_guessing_to_near_certainty(gain, offset):
    rng = np.random.default_rng(0)
    labels = [2, 0, 1, 0, 2, 2, 3]
    # 2,000 features put every term of Eq. 2 below the smallest float64.
    views = (offset + rng.normal(size=(7, 2000)) * (np.arange(2000) < 1500)).astype(np.float32)
    seen = (gain * views[:3] + rng.normal(0, 10, (3, 2000))).astype(np.float32)
    ours = posterior(memorise(views, labels), seen, 10, gain)
    exact = [equation_2(each, gain * views, labels, 10) for each in seen]
    tolerance = 1e-2 if offset else 1e-3
    np.testing.assert_allclose(ours, [each[0] for each in exact], rtol=tolerance)
    np.testing.assert_allclose(choose(ours)[1], [each[1] for each in exact], rtol=tolerance)
    if gain == 4:
        assert 0 < choose(ours)[1].max() < 1e-30


def test_the_posterior_is_calibrated_when_its_assumptions_hold():
    rng = np.random.default_rng(1)
    views, labels = rng.normal(size=(30, 20)), np.arange(30) % 5
    shown = rng.integers(30, size=20_000)
    answers, uncertainty = choose(posterior(memorise(views, labels), rng.normal(views[shown], 2), 2))
    assert 0.2 < uncertainty.mean() == pytest.approx(np.mean(answers != labels[shown]), abs=0.01)


def test_a_tie_goes_to_the_first_category():
    answers, uncertainty = choose(posterior(memorise(np.ones((4, 3)), [3, 2, 1, 0]), np.zeros((1, 3)), 1))
    assert (answers[0], uncertainty[0]) == (0, 0.75)


def test_sites_sit_on_any_stages_and_any_features():
    rng = np.random.default_rng(2)
    pathway = [Stage("signal", np.asarray), Stage("spectrum", np.fft.rfft, np.abs)]
    signals = rng.normal(size=(6, 2, 32))
    memories = [memorise(features, np.arange(6)) for features in represent(pathway, signals)]
    answers, _ = decide(memories, represent(pathway, np.roll(signals, 5, axis=-1)), sigma=[1, 4])
    assert answers[:, 1].tolist() == list(range(6)) != answers[:, 0].tolist()
    assert memories[0].size == 6


def test_the_callers_arrays_are_left_alone():
    views = np.eye(3, dtype=np.float32)
    posterior(memorise(views, [0, 1, 2]), views, 1)
    np.testing.assert_array_equal(views, np.eye(3))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: memorise(np.eye(3), [0, 1]), "as many whole labels"),
        (lambda: memorise(np.eye(3), [0, 0, 0]), "two or more"),
        (lambda: memorise(np.eye(3), [0, 1, 10**12]), "a view of each"),
        (lambda: memorise(np.eye(2), [0, 1], size=0), "at least 1"),
        (lambda: memorise(np.full((2, 2), np.nan), [0, 1]), "finite"),
        (lambda: posterior(memorise(np.eye(2), [0, 1]), np.ones((1, 3)), 1), "2 features a view, not 3"),
        (lambda: posterior(memorise(np.eye(2), [0, 1]), np.full((1, 2), np.nan), 1), "finite"),
        (lambda: posterior(memorise(np.eye(2), [0, 1]), np.eye(2), 0), "sigma"),
        (lambda: decide([memorise(np.eye(2), [0, 1])], [np.eye(2)], [1, 2]), "one sigma"),
        (
            lambda: decide([memorise(np.eye(n), range(n)) for n in (2, 3)], [np.eye(2)] * 2, 1),
            "same categories",
        ),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(BadInput, match=cause):
        call()
