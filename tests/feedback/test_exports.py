import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch

from lib.errors import BadInput
from lib.feedback.evaluation import run_trials, score, trial_chunks
from lib.feedback.exports import write_activations
from lib.feedback.network import NO, YES, Network
from lib.feedback.questions import draw_trials
from lib.files import written_as_csv
from lib.people.design import one_list
from lib.stimuli.export import write_npz
from lib.stimuli.images import ImageSet
from lib.stimuli.scenes import SceneRange, scene_chunks


@pytest.fixture
def two(data):
    return ImageSet(data.test.images, data.test.labels % 2, ("even", "odd"))


@torch.no_grad()
def test_the_exported_activations_give_each_trials_answer(two, tmp_path):
    torch.manual_seed(0)
    network = Network(400, 2)
    network.cue.bias.normal_(), network.cue.gain.normal_()
    write_activations(tmp_path / "hidden.npz", network, two, 1100, seed=3)
    stored, trials = dict(np.load(tmp_path / "hidden.npz")), run_trials(network, two, 1100, seed=3)
    probabilities = network.stream.output(torch.tensor(stored["activations"])).softmax(dim=1)
    logits = network.probe(probabilities, torch.tensor(stored["probe"]))
    np.testing.assert_allclose(logits[:, YES] - logits[:, NO], trials["log_odds"], atol=1e-5)
    for name in ("scene", "objects", "blur", "present", "condition"):
        assert stored[name].tolist() == trials[name].tolist()
    assert stored["categories"][stored["probe"]].tolist() == trials["probe"].tolist()
    assert np.array_equal(stored["labels"][np.arange(len(trials)), stored["probe"]], trials["present"])


def test_a_persons_trials_are_balanced_and_right(data, two):
    for source in (two, data.test):
        ((scenes, columns),) = one_list(source, 200)
        trials = pd.DataFrame(columns)
        right = scenes.present[range(200), trials["probe"].map(source.categories.index)]
        assert trials["correct_key"].tolist() == ["y" if each else "n" for each in right]
        assert trials["cue"].equals(trials["probe"].where(trials["condition"] == "informative", "Ready?"))
    assert trials.value_counts(["condition", "present"]).tolist() == [50] * 4


def test_one_crowded_scene_of_two_categories_still_has_an_absent_probe(two):
    crowded = SceneRange.fixed(objects=4)
    assert score(run_trials(Network(2, 2), two, 1, 0, crowded)).notna().all(axis=None)
    assert draw_trials(two, 1, 0, crowded).present.tolist() == [True, False]


def test_answers_that_overflow_are_refused(two):
    network = Network(2, 2)
    network.stream.hidden.weight.data[:] = 3e38
    with pytest.raises(BadInput, match="not finite"):
        run_trials(network, two, 5)


@pytest.mark.parametrize("kind", ["trials", "activations", "scenes"])
def test_memory_does_not_grow_with_what_is_written(data, tmp_path, kind):
    network, path, rng = Network(8), tmp_path / "out", np.random.default_rng(0)
    write = {
        "trials": lambda n: score(written_as_csv(trial_chunks(network, data.test, n), path)),
        "activations": lambda n: write_activations(path, network, data.test, n),
        "scenes": lambda n: write_npz(scene_chunks(data.test, n, rng), n, data.test, path),
    }[kind]

    def peak(count):
        tracemalloc.start()
        write(count)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    write(1)
    assert peak(8000) - peak(3000) < 100_000  # 20 bytes a scene
