import numpy as np
import pytest
import torch

from lib.feedback.asking import Presentation
from lib.feedback.cues import Templates
from lib.feedback.network import Network
from lib.feedback.questions import draw_trials
from lib.feedback.units import activity_change, best_stimuli, negative_gains, reliability, split_at_median


@pytest.fixture
def shown(data):
    torch.manual_seed(0)
    # Wide enough for the scenes to be taken in several blocks.
    return Presentation(Network(500), draw_trials(data.test, 600))


def test_reliability_is_the_r_squared_of_a_regression(shown):
    contents = torch.tensor(shown.trials.contents)
    shown.drive[:, 0], shown.drive[:, 1], shown.drive[:, 2] = -1, 0.1, 2.0 * contents[:, 3] + contents[:, 7]
    ours = reliability(shown).numpy()
    assert np.isnan(ours[:2]).all()
    assert ours[2] == pytest.approx(1, abs=1e-5)
    activity = shown.drive[:, 3:].relu().double().numpy()
    residuals = np.linalg.lstsq(np.c_[contents, np.ones(600)], activity)[1]
    np.testing.assert_allclose(ours[3:], 1 - residuals / activity.var(axis=0) / 600, atol=1e-5)


def test_a_dead_unit_is_in_neither_half():
    upper, lower = split_at_median(torch.tensor([0.4, torch.nan, 0.1, 0.3, 0.2]))
    assert (upper.nonzero().ravel().tolist(), lower.nonzero().ravel().tolist()) == ([0, 3], [2, 4])


def test_activity_change_on_paper(shown):
    shown.drive[:] = 2
    templates = Templates(torch.zeros(500), torch.zeros(500))
    templates.bias[:3], templates.gain[:3] = torch.tensor([1.0, -5, 0]), torch.tensor([1.0, 1, -2])
    assert activity_change(shown, templates)[:4].tolist() == [2, -1, -2, 0]


def test_only_a_template_below_minus_one_is_a_negative_gain():
    assert negative_gains(Templates(torch.zeros(4), torch.tensor([-1.5, -1, -0.5, 2]))) == 25


def test_the_best_stimuli_ignore_drive_below_threshold():
    drive = torch.tensor([[5.0, -9, 0], [1, 1, 9], [2, 2, 0]])
    assert best_stimuli(drive, torch.tensor([0, 1]), 2).tolist() == [0, 2]
