import numpy as np
import pandas as pd
import pytest
import torch

from lib.errors import BadInput
from lib.feedback.asking import Presentation
from lib.feedback.network import NO, YES, Network
from lib.feedback.questions import Trials
from lib.feedback.search import best_scales, search
from lib.feedback.tuning import Scheme
from tests.reference import analysis as reference

QUESTIONS = 400
ONE_TRIAL = 100 / (QUESTIONS / 2)


@torch.no_grad()
def random_experiment(hidden, categories, gain="outside"):
    """A network that says Yes about half of the time, with probe units that are always on and always off."""
    torch.manual_seed(hidden)
    network = Network(hidden, categories, gain)
    network.stream.hidden.weight *= 3
    network.stream.hidden.bias[0] = -100  # a dead unit
    network.probe.hidden.weight[:, : categories + 1] *= 10
    network.probe.hidden.bias[:20] += 3
    network.probe.hidden.bias[20:40] -= 3
    scenes, probes = torch.arange(QUESTIONS), torch.randint(categories, (QUESTIONS,))
    contents = torch.zeros(QUESTIONS, categories, dtype=torch.bool)
    contents[scenes[::2], probes[::2]] = True
    trials = Trials(torch.randn(QUESTIONS, 40, 40), contents.numpy(), scenes.numpy(), probes.numpy())
    shown = Presentation(network, trials)
    logits = network.answer(shown.drive, probes)
    network.probe.output.bias[YES] -= (logits[:, YES] - logits[:, NO]).mean()
    pattern = torch.randn(categories, hidden)
    pattern[:, -1] = 0
    return shown, pattern


@pytest.mark.parametrize("clipped", [False, True])
@pytest.mark.parametrize(
    ("hidden", "categories", "steps"), [(8, 10, 40), (3, 2, 5), (33, 13, 9), (300, 10, 11)]
)
def test_every_cell_equals_the_torch_model(hidden, categories, steps, clipped):
    shown, pattern = random_experiment(hidden, categories)
    scheme = Scheme(pattern, 0.4, clipped)
    expected = reference.search(shown, scheme, np.linspace(0, 3, steps))
    errors = np.abs(search(shown, scheme, 3, steps).to_numpy() - expected)
    assert np.ptp(expected) > 5 * ONE_TRIAL
    # Rounding can flip an answer that is on the fence.
    assert errors.max() < 1.01 * ONE_TRIAL
    assert (errors > 1e-9).sum() <= 2


def test_a_cell_is_what_its_templates_give_and_the_corner_is_probe_only():
    shown, pattern = random_experiment(8, 10)
    scheme = Scheme(pattern, 0.4, clipped=True)
    grid = search(shown, scheme)
    assert grid.shape == (40, 40)
    assert grid.index[-1] == grid.columns[-1] == 7
    assert grid.loc[0, 0] == pytest.approx(shown.score().performance)
    assert grid.max(axis=None) == pytest.approx(shown.score(scheme.templates(*best_scales(grid))).performance)


def test_the_papers_equation_can_be_searched_only_where_it_equals_the_codes():
    shown, pattern = random_experiment(8, 10, gain="inside")
    clipped = Scheme(pattern, 0.4, clipped=True)
    expected = reference.search(shown, clipped, np.linspace(0, 7, 4))
    np.testing.assert_allclose(search(shown, clipped, steps=4), expected, atol=1e-9)
    with pytest.raises(BadInput, match="only a clipped scheme"):
        search(shown, Scheme(pattern, 0.4))


def test_the_weakest_of_equally_good_cells_is_chosen():
    assert best_scales(pd.DataFrame([[0, 1, 5], [5, 2, 5]], [0.0, 0.5], [0.0, 1.0, 2.0])) == (0, 2)


def test_bad_searches_are_refused():
    shown, pattern = random_experiment(8, 10)
    for largest, steps in ((7, 1), (7, 10_000), (0, 40), (np.nan, 40)):
        with pytest.raises(BadInput, match="a search needs"):
            search(shown, Scheme(pattern, 1), largest, steps)
    for scheme in (Scheme(pattern[:, :7], 1), Scheme(pattern / 0, 1), Scheme(pattern, np.nan)):
        with pytest.raises(BadInput, match="10 × 8 finite"):
            search(shown, scheme)
