"""Each variant changes what it says, and nothing else."""

from copy import deepcopy

import numpy as np
import pytest
import torch

from lib.fast.algebra import Limits
from lib.feedback import variants
from lib.feedback.evaluation import run_trials
from lib.feedback.settings import STAGES, Settings
from lib.feedback.stages import learn
from lib.studies import cases, deviations
from tests.feedback.test_stages import error_from_plain_sgd, weights_of
from tests.reference import feedback as reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def trainer_of(variant, data):
    return variant(Settings(hidden=16, capacity=variant.capacity, fraction=0.001), variant.pictures(data))


@pytest.mark.parametrize("stage", STAGES)
def test_the_clipped_loss_has_the_gradient_of_a_clamp(data, rng, stage):
    class Clipped(variants.Variant):
        _limits = Limits(clip={"stream": 0.08}.get(stage, 1e-3))  # high enough to bind

    trainer = trainer_of(Clipped, data)
    with torch.no_grad():
        trainer.network.probe.output.weight *= 60
    plain = deepcopy(trainer)
    assert error_from_plain_sgd(trainer, stage, 1, rng, clip=Clipped._limits.clip) < 5e-4
    assert error_from_plain_sgd(plain, stage, 1, rng) > 0.01


def test_unit_vectors_have_length_one_and_their_exact_gradient(data, rng):
    trainer = trainer_of(variants.UnitVectors, data)
    targets = trainer.sampler("stream")(5, rng).targets
    assert np.linalg.norm(targets, axis=1) == pytest.approx(1)
    assert targets.sum(axis=1).max() == pytest.approx(2)
    assert error_from_plain_sgd(trainer, "stream", 3, rng) < 5e-4


def test_a_one_hot_cue_moves_only_the_rows_that_were_shown(data, rng):
    trainer = trainer_of(variants.OneHotCue, data)
    before, block = weights_of(trainer)["cue.bias"], trainer.sampler("cue")(2, rng)
    block.cues[:] = 3
    trainer.step("cue")(block)
    assert (trainer.network.cue.bias != before).any(dim=1).nonzero().flatten().tolist() == [3]
    assert torch.equal(trainer.network.cue().bias, trainer.network.cue.bias)


def test_cue_dropout_is_dropout_on_the_hidden_layer(data, rng):
    trainer = trainer_of(variants.CueDropout, data)
    weights, stage = weights_of(trainer), trainer.stage("cue")
    block = stage.sampler()(1, rng)
    with stage.context():
        loss = stage.step()(block)[0]
    drives = torch.tensor(block.inputs[:40, :16])
    assert (drives < -1e5).float().mean() == pytest.approx(0.5, abs=0.06)
    logits = reference.answer_logits(
        weights, drives.clamp(min=-1), block.probes[:40], block.cues[:40], mask=2 * (drives > -1e5)
    )
    expected = torch.nn.functional.cross_entropy(logits, torch.tensor(block.targets[:40]))
    assert loss == pytest.approx(expected.item(), abs=1e-5)
    assert torch.equal(trainer.network.stream.output.weight, weights["stream.output.weight"])


def test_a_batch_of_16_holds_about_10_of_its_own_pictures(data, rng):
    trainer = trainer_of(variants.OwnPictures, data)
    scenes = trainer._stimuli(data.train).scenes(3200, rng, trainer.recipes["stream"])
    distinct = [len(set(batch)) for batch in scenes.objects.max(axis=1).reshape(-1, 16)]
    assert np.mean(distinct) == pytest.approx(16 * (1 - (15 / 16) ** 16), abs=0.3)
    rows = trainer.sampler("cue")(5, rng).rows.reshape(5, -1)[:, :40]
    assert (rows % 40 == np.arange(40)).all()


@pytest.mark.parametrize("stage", STAGES)
def test_new_images_are_not_met_again(data, rng, stage):
    sample, met = trainer_of(variants.NewImages, data).sampler(stage), []
    for _ in range(2):
        block = sample(4, rng)
        images = block.inputs[block.rows.reshape(4, -1)[:, :40].ravel()]
        met.extend(images[images.any(axis=1)])  # some noise images are black
    assert len(np.unique(met, axis=0)) == len(met) > 200


def test_the_balanced_split_has_5500_of_each_category(data):
    assert variants.BalancedSplit.pictures(data).sizes.tolist() == [5500] * 10


def test_noise_anywhere_reaches_the_last_row_and_occluded_noise_has_blur_too(data, rng):
    anywhere, both = (
        kind._stimuli(data.train).noise(2000, rng)
        for kind in (variants.NoiseAnywhere, variants.BlurredAndOccluded)
    )
    assert anywhere[:, -1].sum() == pytest.approx(anywhere[:, 0].sum(), rel=0.25)

    def rough(images):  # unblurred uniform noise has steps of this size all over
        return ((abs(np.diff(images)) > 0.3).sum(axis=(1, 2)) > 80).mean()

    assert rough(both) < 0.05 < 0.15 < rough(anywhere)


def test_smoothing_in_the_test_changes_only_the_uninformative_cue(data):
    trainer = trainer_of(variants.SmoothedInTest, data)
    usual, smoothed = (
        run_trials(trainer.network, data.test, 20, conditions=each) for each in (None, trainer.conditions())
    )
    assert set(usual["condition"][usual["log_odds"] != smoothed["log_odds"]]) == {"uninformative"}


@pytest.mark.parametrize(
    "name", [name for name, each in deviations.VARIANTS.items() if len(each.changed) < 3]
)
def test_the_stages_before_those_that_a_variant_names_are_unchanged(data, name):
    variant = deviations.VARIANTS[name]
    ours, changed = (
        each(trainer_of(variant, data).settings, data.train) for each in (variants.Variant, variant)
    )
    for stage in STAGES[: STAGES.index(variant.changed[0]) if variant.changed else 3]:
        assert np.array_equal(learn(ours.stage(stage)), learn(changed.stage(stage)))


def test_effects_are_differences_within_a_seed(data, monkeypatch):
    chosen = {
        name: deviations.VARIANTS[name] for name in ("ours", "clipped-loss", "second-probe", "cue-dropout")
    }
    monkeypatch.setattr(deviations, "VARIANTS", chosen)
    monkeypatch.setattr(cases, "SCENES", 1000)
    effects = deviations.effects(data, seeds=2, fraction=0.002)
    assert len(effects) == 6
    assert (effects.loc["clipped-loss"] == 0).all(axis=None)  # so short a run is never that sure
    assert (effects.loc["cue-dropout", ["probe_only", "single_object"]] == 0).all(axis=None)
    assert effects.loc["cue-dropout", "delta"].all()
    assert effects.loc["second-probe", "probe_only"].any()
    assert effects.loc["second-probe", "delta"].isna().all()
