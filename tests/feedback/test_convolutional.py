import numpy as np
import pytest
import torch
from scipy.signal import correlate
from torch import nn

from lib.errors import BadInput
from lib.fast.convolution import skipping_zeros
from lib.feedback.asking import Condition
from lib.feedback.attach import cued
from lib.feedback.batches import FrozenPool
from lib.feedback.cues import Templates
from lib.feedback.evaluation import performance, run_trials
from lib.feedback.network import NO, YES, Network
from lib.feedback.questions import draw_trials, probed_scenes
from lib.feedback.settings import Settings
from lib.feedback.stages import Trainer, learn
from lib.feedback.streams.convolutional import LAYERS
from lib.feedback.training import network_entry, train
from lib.stimuli.scenes import make_scenes


@pytest.fixture(scope="module")
def network(data):
    trainer = Trainer(
        Settings(hidden=32, capacity="high", fraction=0.003, stream="convolutional"), data.train
    )
    for stage in ("stream", "probe"):
        learn(trainer.stage(stage))
    return trainer.network.requires_grad_(False)


def test_the_stream_is_three_convolutions_and_a_maximum(network, data):
    image = make_scenes(data.test, 1, np.random.default_rng(0)).images
    maps = image
    for number, stride in enumerate((2, 2, 1), 1):
        layer = network.stream.get_submodule(f"conv{number}")
        drives = np.stack([correlate(maps, kernel, "valid")[0] for kernel in layer.weight.numpy()])
        maps = np.maximum(drives[:, ::stride, ::stride] + layer.bias.numpy()[:, None, None], 0)
    assert maps.shape == (32, 6, 6)
    assert network.stream[:-1](torch.from_numpy(image))[0].numpy() == pytest.approx(
        maps.max(axis=(1, 2)), abs=1e-4
    )


@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
@pytest.mark.parametrize(("depth", "kernel", "stride"), [(8, 3, 2), (16, 3, 1), (8, (2, 4), (3, 1))])
def test_skipping_zeros_gives_the_gradients_of_autograd(layout, depth, kernel, stride):
    torch.manual_seed(0)
    stream = nn.Sequential(nn.Conv2d(depth, 5, kernel, stride), nn.ReLU()).to(memory_format=layout)
    maps = torch.randn(3, depth, 10, 7).to(memory_format=layout).requires_grad_()

    def loss(batch):
        return stream(batch).square().mean()

    ours, wanted = (
        torch.autograd.grad(each(maps), [maps, *stream.parameters()])
        for each in (skipping_zeros(stream, loss), loss)
    )
    torch.testing.assert_close(ours, wanted, rtol=0, atol=1e-6)
    assert "_Convolution" in skipping_zeros(stream, stream[0])(maps).grad_fn.name()


@pytest.mark.parametrize("unusual", [{"padding": 1}, {"dilation": 2}, {"groups": 2}])
def test_a_convolution_that_the_kernel_does_not_fit_is_left_to_torch(unusual):
    stream, maps = nn.Sequential(nn.Conv2d(16, 4, 3, **unusual)), torch.randn(3, 16, 10, 7)
    assert torch.equal(skipping_zeros(stream, stream)(maps), stream(maps))


def test_shared_activity_gives_the_answers_of_whole_passes(network, data):
    torch.manual_seed(0)
    conditions = {}
    for name, cue in network.cues.items():
        tables = cue.by_layer(Templates(*0.3 * torch.randn(2, *cue.bias.shape)))
        conditions |= {(name, row): Condition(tables, row) for row in (cue.kind, "last")}
    table = run_trials(network, data.test, 140, 3, conditions=conditions)
    fast = table["log_odds"].to_numpy().reshape(-1, len(conditions)).T
    ((_, trials),) = probed_scenes(data.test, 140, 3)
    for odds, ((name, row), condition) in zip(fast, conditions.items(), strict=True):
        last = len(network.cues[name].bias) - 1
        rows = {"feature": trials.probes, "location": trials.quadrants, "last": last}[row]
        with cued(network.stream, condition.cues, torch.tensor(rows)):
            output = network.stream(torch.from_numpy(trials.images[trials.scenes]))
        logits = network.decide(output, torch.tensor(trials.probes))
        assert odds == pytest.approx((logits[:, YES] - logits[:, NO]).numpy(), abs=1e-3)
    assert len(np.unique(fast.round(2), axis=0)) == len(conditions)


def test_with_no_cue_the_score_is_that_of_a_whole_pass(network, data):
    trials = draw_trials(data.test, 1100, 2)
    yes = (
        network(torch.from_numpy(trials.images[trials.scenes]), torch.tensor(trials.probes)).argmax(1) == YES
    )
    expected = 100 * (yes.numpy()[trials.present].mean() - yes.numpy()[~trials.present].mean())
    assert expected > 10
    assert performance(network, data.test, 1100, 2)["probe_only"] == pytest.approx(expected, abs=0.1)


def test_a_location_cue_points_to_the_target_but_does_not_give_the_answer_away(data):
    scenes, questions = next(probed_scenes(data.test, 1000))
    asked, probes, present, quadrants = (
        questions.scenes,
        questions.probes,
        questions.present,
        questions.quadrants,
    )
    there = scenes.objects[asked, quadrants]
    assert (there >= 0).all()
    assert np.array_equal(data.test.labels[there] == probes, present)
    assert np.bincount(quadrants, present) / np.bincount(quadrants) == pytest.approx(0.5, abs=0.06)


def test_a_pool_is_made_once_for_each_layer(data, monkeypatch):
    settings = Settings(hidden=6, capacity="low", fraction=0.0001, stream="convolutional")
    network_entry(settings, data)  # whose miniature run has pools of its own
    widths = []

    def watched(network, shortcut, *others):
        widths.append(shortcut.width)
        return FrozenPool(network, shortcut, *others)

    monkeypatch.setattr(Trainer, "_pool_kind", staticmethod(watched))
    train(settings, data)
    assert widths == [8 * 18 * 18, 16 * 8 * 8, 6 * 6 * 6]


def test_templates_are_by_map_or_by_position():
    cues = Network(32, 3, stream="convolutional").cues
    assert [cues["cue"].by_layer()[layer].gain.shape for layer in LAYERS] == [
        (4, maps, 1, 1) for maps in (8, 16, 32)
    ]
    assert cues["location-layer2"].by_layer()["layer2"].bias.shape == (5, 1, 8, 8)


@pytest.mark.parametrize(
    "bad", [{"capacity": "medium"}, {"seed": -1}, {"fraction": 0}, {"optimiser": "adam"}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(BadInput, match=next(iter(bad))):
        Settings(**{"hidden": 32, "capacity": "low", "stream": "convolutional"} | bad)
