import numpy as np
import pytest
import torch
from scipy.stats import mannwhitneyu

from lib.feedback.cues import Templates
from lib.feedback.decoding import area_under_roc, linear_decoder, read_outs
from lib.feedback.network import Network


def test_the_decoder_equals_least_squares_with_a_ridge():
    rng = np.random.default_rng(0)
    activity, labels = rng.normal(1, 1, (30, 50)).clip(0), rng.integers(0, 3, 30)
    ridge = 0.01 * activity.var(axis=0).sum()
    design = np.block([[activity, np.ones((30, 1))], [np.sqrt(ridge) * np.eye(50), np.zeros((50, 1))]])
    expected = np.linalg.lstsq(design, np.vstack([np.eye(3)[labels], np.zeros((50, 3))]))[0]
    weights, intercepts = linear_decoder(torch.tensor(activity).float(), torch.tensor(labels), 3)
    np.testing.assert_allclose(np.vstack([weights, intercepts]), expected, atol=1e-4)


def test_a_dead_layer_gives_the_base_rates():
    weights, intercepts = linear_decoder(torch.zeros(4, 5), torch.tensor([0, 0, 0, 1]), 2)
    assert not weights.any()
    assert intercepts.tolist() == [0.75, 0.25]


@torch.no_grad()
def test_all_read_outs_see_the_cued_layer():
    torch.manual_seed(0)
    network, drive, templates = Network(1000, 3), torch.randn(300, 1000), Templates(*torch.randn(2, 1000))
    output = network.stream.output
    stream, answers, decoded = read_outs(network, drive, templates, (output.weight.T, output.bias))
    expected = network.probabilities(drive, templates)
    np.testing.assert_allclose(stream.exp(), expected[:, :3], atol=1e-5)
    np.testing.assert_allclose(decoded.softmax(dim=1), expected, atol=1e-5)
    yes, no = network.answer(drive, torch.full((300,), 2), templates).T
    np.testing.assert_allclose(answers[:, 2], yes - no, atol=1e-5)


def test_the_area_on_paper():
    # Of the four pairs, the target wins three and ties one.
    assert area_under_roc(torch.tensor([3.0, 1, 1, 0]), torch.tensor([True, True, False, False])) == 87.5


def test_the_area_is_mann_and_whitneys_u():
    rng = np.random.default_rng(0)
    present = rng.random(200) < 0.2
    evidence = rng.integers(0, 6, 200) + present
    u = mannwhitneyu(evidence[present], evidence[~present]).statistic
    area = area_under_roc(torch.tensor(evidence), torch.tensor(present))
    assert area == pytest.approx(100 * u / present.sum() / (~present).sum())
