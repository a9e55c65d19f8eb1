from dataclasses import replace

import numpy as np
import pytest
import torch

from lib.feedback.evaluation import run_trials
from lib.feedback.network_files import load_network
from lib.feedback.read_out import Arm, Refitted, arm_recipe, arm_stage
from lib.feedback.settings import Settings
from lib.feedback.signal_detection import measures
from lib.feedback.stages import Trainer, learn
from lib.store import RECORD
from lib.studies.sensitivity import ARMS


@pytest.fixture
def trainer(data):
    trainer = Trainer(Settings(hidden=32, capacity="low", fraction=0.01), data.train)
    trainer.network = load_network(RECORD / "low-32-seed0.safetensors").network
    return trainer


def stage_of(trainer, name, **changes):
    return arm_stage(trainer, ARMS[name], replace(arm_recipe(trainer.settings, ARMS[name]), **changes))


@pytest.mark.parametrize(("name", "offset"), [("category", 0), ("category_read_out", np.log(2))])
def test_an_untrained_arm_passes_on_the_networks_uncued_answer(trainer, data, name, offset):
    network = trainer.network
    ours = run_trials(network, data.test, 1200, 3, conditions={name: Refitted(network, ARMS[name]).answer})
    theirs = run_trials(network, data.test, 1200, 3).query("condition == 'probe_only'")
    assert ours["probe"].tolist() == theirs["probe"].tolist()
    assert ours["log_odds"].to_numpy() == pytest.approx(theirs["log_odds"] + offset, abs=1e-3)


@pytest.mark.parametrize("name", ["category", "ready_read_out", "decoder"])
def test_training_beats_the_uncued_network_and_leaves_it_alone(trainer, data, name):
    network = trainer.network
    before = {key: each.clone() for key, each in network.state_dict().items()}
    learn(stage := stage_of(trainer, name, steps=100))
    uncued = measures(run_trials(network, data.test, 2000).query("condition == 'probe_only'"))
    trained = measures(run_trials(network, data.test, 2000, conditions={name: stage.module.answer}))
    assert trained["area"] > uncued["area"] + 3
    assert all(torch.equal(each, before[key]) for key, each in network.state_dict().items())


def test_every_arm_meets_the_same_examples_and_only_one_meets_noise(trainer):
    stages = {name: stage_of(trainer, name) for name in ARMS}
    blocks = {name: each.sampler()(2, np.random.default_rng(each.seed)) for name, each in stages.items()}
    scenes, noisy = trainer.pool("cue").scenes, blocks.pop("ready_with_noise")
    for block in blocks.values():
        assert np.array_equal(block.rows, noisy.rows[noisy.rows < scenes])
        assert np.array_equal(block.probes, noisy.probes[noisy.rows < scenes])
    assert (noisy.rows >= scenes).mean() == pytest.approx(0.6)
    assert len({each.recipe.steps for each in stages.values()}) == 1


@pytest.mark.parametrize(
    ("arm", "count"),
    [(Arm("ready", "frozen"), 2 * 32), (Arm("category", "frozen"), 22 * 32), (Arm("none", "trained"), 680)],
)
def test_the_networks_own_weights_do_not_count_as_an_arms(trainer, arm, count):
    assert sum(each.numel() for each in Refitted(trainer.network, arm).parameters()) == count
