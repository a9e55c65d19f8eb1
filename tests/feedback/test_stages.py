from dataclasses import replace

import numpy as np
import pytest
import torch

from lib.errors import BadInput
from lib.feedback.autograd import autograd_step
from lib.feedback.network import NO, YES
from lib.feedback.settings import STAGES, Settings
from lib.feedback.stages import Stage, Trainer, learn
from lib.stimuli.images import ImageSet
from tests.reference import feedback as reference


def with_categories(source, count):
    return ImageSet(source.images, np.arange(len(source)) % count, tuple(map(str, range(count))))


def weights_of(trainer):
    return {name: tensor.clone() for name, tensor in trainer.network.state_dict().items()}


def error_from_plain_sgd(trainer, stage, steps, rng, clip=0):
    """The largest error in a loss, or in a tensor relative to how far plain SGD moved it."""
    plan, before, plain = trainer.recipes[stage], weights_of(trainer), weights_of(trainer)
    sample, step, errors = trainer.sampler(stage), trainer.step(stage), []
    for done in range(0, steps, plan.block):
        block = sample(min(plan.block, steps - done), rng)
        kind = torch.optim.Adam if plan.optimiser == "adam" else torch.optim.SGD
        losses = reference.sgd(plain, plan.parameters[0], plan.rate, block, trainer.settings.gain, kind, clip)
        errors.append(abs(step(block) - losses).max())
    for name, tensor in weights_of(trainer).items():
        if name.startswith(plan.parameters):
            errors.append((tensor - plain[name]).norm() / (plain[name] - before[name]).norm())
        else:
            assert torch.equal(tensor, before[name]), name
    return np.max(errors)


@pytest.mark.parametrize(("hidden", "capacity"), [(8, "low"), (32, "high"), (128, "low")])
def test_kernels_give_the_weights_of_plain_sgd_over_300_steps(data, hidden, capacity):
    # In about one such run in three, rounding puts a drive on the other side of a ReLU and the two part ways,
    # as plain SGD does from itself. So we ask for a run without that, which a wrong gradient can never give.
    trainer = Trainer(Settings(hidden=hidden, capacity=capacity, fraction=0.001), data.train)
    rng = np.random.default_rng(0)
    for stage in STAGES:
        assert any(error_from_plain_sgd(trainer, stage, 300, rng) < 1e-4 for _ in range(12)), stage


@pytest.mark.parametrize("autograd", [False, True], ids=["kernel", "autograd"])
@pytest.mark.parametrize(
    ("categories", "chosen"),
    [
        (10, {"hidden": 3072, "capacity": "high"}),
        (10, {"hidden": 131, "capacity": "low"}),  # four batches in a pass, and two in the last
        (10, {"hidden": 130, "capacity": "high", "noise": False}),
        (10, {"hidden": 128, "capacity": "low", "optimiser": "adam"}),
        (10, {"hidden": 13, "capacity": "low", "gain": "inside"}),
        (2, {"hidden": 3, "capacity": "high", "templates": "bias"}),
        (17, {"hidden": 70, "capacity": "low", "templates": "gain"}),
        (10, {"hidden": 32, "capacity": "high", "optimiser": "adam"}),
        (5, {"hidden": 9, "capacity": "low", "optimiser": "adam", "templates": "bias"}),
        (10, {"hidden": 8, "capacity": "high", "noise": False, "stream_objects": 2, "stream_blur": 1}),
    ],
)
def test_a_few_steps_are_exact_for_any_shape(data, categories, chosen, autograd):
    source = with_categories(data.train, categories)
    trainer = Trainer(Settings(fraction=0.0002, **chosen), source, autograd=autograd)
    with torch.no_grad():
        trainer.network.cue.gain[:, ::2] *= 4  # some gains below zero, where the two placements differ
    for stage in STAGES:
        assert error_from_plain_sgd(trainer, stage, 3, np.random.default_rng(0)) < 5e-4, stage


def test_adam_keeps_its_moments_from_block_to_block(data):
    settings = Settings(hidden=8, capacity="low", fraction=0.0002, optimiser="adam")
    tuned, plain = Trainer(settings, data.train), Trainer(settings, data.train, autograd=True)
    for stage in STAGES:
        for trainer in (tuned, plain):
            trainer.recipes[stage] = replace(trainer.recipes[stage], steps=12, block=3)
        losses = [learn(trainer.stage(stage)) for trainer in (tuned, plain)]
        assert losses[0] == pytest.approx(losses[1], abs=1e-4), stage


def test_without_noise_every_example_is_a_scene(data):
    trainer = Trainer(Settings(hidden=8, capacity="low", fraction=0.001, noise=False), data.train)
    stream, probe, cue = (trainer.sampler(stage)(20, np.random.default_rng(0)) for stage in STAGES)
    assert [len(block.bounds) - 1 for block in (stream, probe, cue)] == [20, 20, 40]
    assert not stream.targets[:, 10].any()
    assert len(cue.inputs) == trainer.recipes["cue"].scene_pool


def test_batches_follow_the_recipe(data):
    trainer = Trainer(Settings(hidden=8, capacity="high", fraction=0.001), data.train)
    rng = np.random.default_rng(0)
    stream = trainer.sampler("stream")(50, rng)
    targets = stream.targets.reshape(50, 2, 30, 11)
    assert targets.sum(axis=3) == pytest.approx(1)
    assert not targets[:, 0, :, 10].any()
    assert targets[:, 1, :, 10].all()
    assert np.unpackbits(stream.keep).mean() == pytest.approx(0.5, abs=0.02)

    cue = trainer.sampler("cue")(200, rng)
    assert np.diff(cue.bounds)[:3].tolist() == [40, 40, 60]
    rows, probes, cues, answers = (
        each.reshape(200, 140) for each in (cue.rows, cue.probes, cue.cues, cue.targets)
    )
    assert np.array_equal(rows[:, :40], rows[:, 40:80])
    assert np.array_equal(cues[:, :40], probes[:, :40])
    assert (probes[:, :40] != probes[:, 40:80]).mean() > 0.5
    assert (cues[:, 40:] == 10).all()
    assert (answers[:, 80:] == NO).all()
    assert rows[:, :80].max() < trainer.recipes["cue"].scene_pool <= rows[:, 80:].min()
    assert (answers[:, :80] == YES).mean() == pytest.approx(0.5, abs=0.02)


def test_weights_start_xavier_uniform_with_each_input_on_its_own(data):
    weights = weights_of(Trainer(Settings(hidden=300, capacity="low"), data.train))
    probe = weights["probe.hidden.weight"]
    for matrix in (weights["stream.hidden.weight"], weights["cue.gain"], probe[:, :11], probe[:, 11:]):
        assert matrix.abs().max().item() == pytest.approx((6 / sum(matrix.shape)) ** 0.5, rel=0.005)
    assert (weights["stream.output.bias"] == 0.1).all()


def test_the_loop_trains_any_module_with_any_optimiser(data):
    trainer = Trainer(Settings(hidden=8, capacity="low", fraction=0.001), data.train)
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(1, 4, 4, stride=4), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(400, 11)
    module = torch.nn.Sequential(*layers)

    def loss(batch):
        return torch.nn.functional.cross_entropy(
            module(batch["inputs"].view(-1, 1, 40, 40)), batch["targets"]
        )

    step = autograd_step(loss, torch.optim.Adam(module.parameters(), 0.003))
    losses = learn(
        Stage(module, trainer.recipes["stream"], [0], lambda: trainer.sampler("stream"), lambda: step)
    )
    assert losses.shape == (200, 2)
    assert losses[-20:].mean() < 0.6 * losses[:5].mean()


def test_autograd_keeps_every_tensor_on_the_networks_device(data):
    """The meta device holds no numbers, but like a GPU it refuses to mix with CPU tensors."""
    settings = Settings(hidden=8, capacity="low", fraction=0.0002)
    on_cpu, elsewhere = Trainer(settings, data.train), Trainer(settings, data.train, "meta", autograd=True)
    elsewhere.shortcut = on_cpu.shortcut  # finding one takes numbers
    for stage in STAGES:
        with pytest.raises(NotImplementedError, match="Cannot copy out of meta"):
            elsewhere.batched_stage(stage, []).step()(on_cpu.sampler(stage)(1, np.random.default_rng(0)))
        with pytest.raises(NotImplementedError, match="Cannot copy out of meta"):  # only the final losses
            elsewhere.step(stage)(on_cpu.sampler(stage)(1, np.random.default_rng(0)))
        assert all(each.grad.is_meta for each in getattr(elsewhere.network, stage).parameters())


def test_divergence_is_an_error(data):
    trainer = Trainer(Settings(hidden=8, capacity="low", fraction=0.001), data.train)
    trainer.recipes["stream"] = replace(trainer.recipes["stream"], rate=1e30)
    with pytest.raises(BadInput, match="diverged"):
        learn(trainer.stage("stream"))
