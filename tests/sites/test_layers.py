import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.special import softmax
from torch import nn

from lib.errors import BadInput
from lib.sites import layers
from lib.sites.layers import attach_sites, fit_sigma
from lib.sites.memory import memorise, posterior
from lib.sites.race import Delay


def noisy_views(count, noise, rng):
    """Twelve views of four categories, and noisy copies of them: here Eq. 2 is exact for σ = `noise`."""
    views, shown = rng.normal(size=(12, 10)), rng.integers(0, 12, count)
    return views, np.arange(12) % 4, views[shown] + rng.normal(0, noise, (count, 10)), shown % 4


@pytest.mark.parametrize("noise", [0.8, 2.0])
def test_the_fitted_sigma_is_the_true_noise_where_the_model_is_exact(noise):
    views, labels, seen, truth = noisy_views(4000, noise, np.random.default_rng(0))
    assert fit_sigma(memorise(views, labels), seen, truth) == pytest.approx(noise, rel=0.05)


def test_a_site_that_never_errs_keeps_some_doubt():
    views, labels, seen, truth = noisy_views(20, 0.01, np.random.default_rng(0))
    memory = memorise(views, labels)
    assert 0.8 < posterior(memory, seen, fit_sigma(memory, seen, truth)).max(axis=1).mean() < 0.999


@pytest.fixture
def parts():
    torch.manual_seed(0)
    views, labels, seen, truth = noisy_views(700, 1, np.random.default_rng(1))
    module = nn.Sequential(nn.Linear(10, 8), nn.ReLU(inplace=True), nn.Linear(8, 5))
    return module, (torch.tensor(views).float(), labels), (torch.tensor(seen).float(), truth)


@torch.no_grad()
def test_the_race_follows_the_three_equations(parts):
    module, (views, labels), (seen, _) = parts
    sites = attach_sites(module, ["0", "2"], *parts[1:], batch=50)
    expected = []
    for depth, sigma in zip((1, 3), sites.sigmas, strict=True):
        weights = softmax(
            -cdist(module[:depth](seen), module[:depth](views), "sqeuclidean") / (2 * sigma**2), axis=1
        )
        expected.append(weights @ (labels[:, None] == np.arange(4)))
    expected = np.stack(expected, axis=1)
    assert sites.posteriors(seen) == pytest.approx(expected, abs=1e-5)
    times = 1 + 2 * np.sqrt(1 - expected.max(axis=2)) + 3 * np.log(12)
    outcome = sites.race(seen, Delay(1, 2, 3))
    assert outcome.times == pytest.approx(times, abs=1e-4)
    assert np.array_equal(outcome.response, expected.argmax(axis=2)[range(700), times.argmin(axis=1)])
    assert (sites.race(seen, lesions=[1]).winner == 2).all()


def test_bad_input_is_named(parts, monkeypatch):
    module, study, (seen, truth) = parts
    with pytest.raises(BadInput, match="category 4 is among the validation"):
        attach_sites(module, "0", study, (seen, truth + 1))
    with pytest.raises(BadInput, match="'0' responds alike"):
        attach_sites(module, "0", study, (seen, truth), read=torch.zeros_like)
    monkeypatch.setattr(layers, "MAX_VALUES", 1000)
    with pytest.raises(BadInput, match="5,600 activations"):
        attach_sites(module, "0", study, (seen, truth))
