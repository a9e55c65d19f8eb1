"""A shift made in the first layer is the same as one made in the images."""

import numpy as np
import pytest
import torch

from lib.feedback.settings import Settings
from lib.stimuli.scenes import make_scenes
from lib.studies import shifts

SETTINGS = Settings(hidden=16, capacity="high", fraction=0.001)


@pytest.mark.parametrize(
    ("variant", "change"),
    [(shifts.Inverted, lambda x: 2 * x.mean() - x), (shifts.UpsideDown, lambda x: x.flip(1))],
)
def test_a_shifted_stream_sees_changed_images(data, variant, change):
    images = torch.from_numpy(make_scenes(data.train, 1000, np.random.default_rng(0)).images)
    trainer = variant(SETTINGS, data.train)
    expected = trainer.network.drive(change(images))
    trainer.stage("probe")
    torch.testing.assert_close(trainer.network.drive(images), expected, atol=1e-4, rtol=0)


def test_coarse_labels_keep_only_whether_a_category_is_even(data):
    coarse, fine = (
        each(SETTINGS, data.train).sampler("stream")(5, np.random.default_rng(0)).targets
        for each in (shifts.CoarseLabels, shifts.Variant)
    )
    for group in (slice(0, 10, 2), slice(1, 10, 2), slice(10, 11)):
        assert np.allclose(coarse[:, group], fine[:, group].mean(axis=1, keepdims=True), atol=1e-6)
