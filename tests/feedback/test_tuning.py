import pytest
import torch
from scipy.stats import zscore
from torch.nn.functional import cross_entropy
from torch.testing import assert_close

from lib.errors import BadInput
from lib.feedback.network import Network
from lib.feedback.tuning import Scheme, responses, z_scores

NAN = float("nan")


@torch.no_grad()
def transparent_network():
    """Three categories. Each has a unit that votes for it alone, and the fourth unit votes for nothing."""
    network = Network(4, 3)
    network.stream.output.weight[:] = torch.diag(torch.tensor([1.0, 1, 1, 0]))
    network.stream.output.bias[:] = 0
    return network


def measured(network, drive, labels):
    return responses(network.stream[2:], "rectifier", drive, labels, network.categories)["rectifier"]


def test_tuning_averages_only_the_objects_that_are_classified_correctly():
    drive = torch.tensor([[4.0, 1, -1, -5], [2, -3, 1, -5], [0, 9, 0, 7], [0, 2, 0, -5], [5, 0, 1, 0]])
    table = measured(transparent_network(), drive, torch.tensor([0, 0, 0, 1, 2])).tuning
    assert_close(table, torch.tensor([[3, 0.5, 0.5, 0], [0, 2, 0, 0], [NAN] * 4]), equal_nan=True)


def test_a_stream_that_is_never_right_has_no_tuning():
    with pytest.raises(BadInput, match="none of the 1 objects"):
        measured(transparent_network(), torch.tensor([[1.0, 0, 0, 0]]), torch.tensor([1]))


def test_z_scores_skip_unknown_categories_and_constant_units():
    table = torch.tensor([[3, 0, 0.1, 0], [NAN] * 4, [1, 0, 0.1, 1e-20]])
    assert_close(z_scores(table), torch.tensor([[1.0, 0, 0, -1], [0, 0, 0, 0], [-1, 0, 0, 1]]))


def test_z_scores_equal_scipys():
    table = torch.rand(10, 32, generator=torch.Generator().manual_seed(0))
    assert_close(z_scores(table), torch.from_numpy(zscore(table.numpy())))


def test_a_scheme_scales_its_pattern_and_clipping_stops_the_gain_at_zero():
    pattern = torch.tensor([[1.0, -1, -0.25]])
    bias, gain = Scheme(pattern, 0.5).templates(4, 2)
    assert (bias.tolist(), gain.tolist()) == ([[2, -2, -0.5]], [[2, -2, -0.5]])
    bias, gain = Scheme(pattern, 0.5, clipped=True).templates(4, 2)
    assert (bias.tolist(), gain.tolist()) == ([[2, -2, -0.5]], [[2, -1, -0.5]])


def test_the_gradient_pattern_equals_autograds():
    torch.manual_seed(0)
    network, drive, labels = Network(6, 4), 3 * torch.randn(50, 6), torch.randint(3, (50,))
    network.stream.output.bias.data[3:] -= 3  # so that some objects are classified correctly
    activity = drive.relu().requires_grad_()
    cross_entropy(network.stream.output(activity), labels).backward()
    means = torch.stack([-activity.grad[labels == category].mean(dim=0) for category in range(3)])
    pattern = measured(network, drive, labels).gradient
    assert_close(pattern[:3], means / means.abs().amax(dim=1, keepdim=True))
    assert not pattern[3].any()
