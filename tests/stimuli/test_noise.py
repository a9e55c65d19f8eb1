from dataclasses import astuple

import numpy as np
import pytest

from lib.stimuli.noise import draw_layout, render_noise
from tests.reference import stimuli as reference


def test_noise_equals_scipys():
    rng = np.random.default_rng(0)
    fields, layout = rng.random((1500, 40, 40), np.float32), draw_layout(1500, rng)
    assert {0, 1, 40} <= set(layout.size)
    for image, *drawn in zip(render_noise(fields, layout), fields, *astuple(layout), strict=True):
        np.testing.assert_allclose(image, reference.noise(*drawn), rtol=0, atol=2e-6)


def test_half_are_blurred_and_the_others_lose_a_square():
    layout = draw_layout(20_000, np.random.default_rng(1))
    blurred = layout.blur > 0
    assert blurred.mean() == pytest.approx(0.5, abs=0.02)
    assert layout.blur[blurred].mean() == pytest.approx(4.5, abs=0.1)
    assert not layout.hole[blurred].any()
    assert set(layout.hole[~blurred]) == set(range(40))
    assert layout.size.mean() == pytest.approx(20, abs=0.3)
