import numpy as np
import pytest
from scipy import ndimage, stats

from lib.errors import BadInput
from lib.sites.setting import LETTER_SPAN
from lib.stimuli.letters import GLYPH_SIDE, LETTERS, add_glyphs, draw_glyphs, draw_noise, signal_to_noise
from tests.reference.sites import place


def test_the_contrast_range_gives_the_papers_signal_to_noise_range():
    glyphs = draw_glyphs(LETTERS, [-30, 0, 30])
    assert signal_to_noise(glyphs, 0.1) == pytest.approx(210, rel=0.03)
    assert signal_to_noise(glyphs, 0.3) == pytest.approx(1800, rel=0.03)


def test_glyphs_are_centred_and_fit_their_span_at_any_angle():
    margin = (GLYPH_SIDE - LETTER_SPAN) // 2
    for glyph in draw_glyphs(LETTERS, [0, 30, 90]).reshape(-1, GLYPH_SIDE, GLYPH_SIDE):
        np.testing.assert_allclose(ndimage.center_of_mass(glyph), (GLYPH_SIDE - 1) / 2, atol=0.02)
        assert glyph[margin:-margin, margin:-margin].sum() > 0.999 * glyph.sum()


def test_positive_angles_turn_anticlockwise():
    upright, turned = draw_glyphs("b", [0, 90])[0]
    np.testing.assert_allclose(turned, np.rot90(upright), atol=1e-3)


def test_noise_is_white_and_gaussian_with_the_papers_sd():
    noise = draw_noise(40, 101, np.random.default_rng(0)).astype(float)
    assert stats.kstest(noise.ravel(), stats.norm(0, 10).cdf).pvalue > 0.01
    assert stats.kurtosis(noise.ravel()) == pytest.approx(0, abs=0.03)
    for axis in range(3):
        assert abs(np.mean(noise * np.roll(noise, 1, axis))) < 0.6


@pytest.mark.parametrize("canvas", [96, 128])
def test_glyphs_land_where_asked_even_past_the_edge(canvas):
    glyphs = draw_glyphs("bw", [20])[:, 0]
    which, offsets = np.array([0, 1, 1, 0]), np.array([[0, 0], [7, -12], [-60, 55], [3, 100]])
    images = add_glyphs(np.ones((4, canvas, canvas), np.float32), glyphs, which, offsets, 0.25)
    expected = [1 + 12 * place(glyphs[i], offset, canvas) for i, offset in zip(which, offsets, strict=True)]
    np.testing.assert_allclose(images, expected, atol=1e-5)


def test_a_blank_letter_and_a_missing_glyph_are_refused():
    with pytest.raises(BadInput, match="no ink"):
        draw_glyphs(" ", [0])
    with pytest.raises(BadInput, match="index"):
        add_glyphs(
            np.zeros((1, 96, 96), np.float32), draw_glyphs("b", [0])[0], np.ones(1, int), np.zeros((1, 2)), 1
        )
