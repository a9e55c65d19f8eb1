import numpy as np
import pytest

from lib.errors import BadInput
from lib.sites.experiment import run_experiment
from lib.sites.normalise import toy_pathway
from lib.sites.pathway import decide, represent
from lib.sites.pose import estimate_pose
from lib.sites.race import race
from lib.sites.setting import CALIBRATED, LITERAL
from lib.sites.toy import VIEWS, list_views, study
from lib.stimuli.letters import draw_noise
from tests.reference import sites as reference

SETTINGS = [
    CALIBRATED,
    LITERAL.changed(blur=3, threshold=2, interpolation="nearest"),
    LITERAL.changed(blur=0.5, threshold=3, interpolation="mixed", step=3),
    LITERAL.changed(step_2=3, step_3=7, memory_contrast=20, h0_2=0.1, h0_3=0.3),
]


def noise_free(views):
    which = np.arange(len(views.letter))
    return views.show(which, 30, np.zeros((len(which), 128, 128), np.float32))


def test_the_view_conditions_share_only_what_they_should():
    studied, moved, novel = (list_views(CALIBRATED, view) for view in VIEWS)
    positions = [set(map(tuple, views.offset)) for views in (studied, moved, novel)]
    assert (len(studied.letter), len(positions[0]), len(set(studied.angle))) == (1000, 20, 5)
    assert positions[1] == positions[2] and not positions[0] & positions[1]
    assert set(studied.angle) == set(moved.angle) and not set(studied.angle) & set(novel.angle)


@pytest.mark.parametrize("spacing", [5, 6])
def test_new_views_lie_among_the_studied_ones_or_beyond_them(spacing):
    setting = LITERAL.changed(spacing=spacing)
    studied = list_views(setting, "studied", "bd")
    low, high = studied.offset.min(axis=0), studied.offset.max(axis=0)
    anywhere, outside = (
        list_views(setting.changed(new_views=how), "novel", "bd") for how in ("anywhere", "outside")
    )
    places = set(map(tuple, anywhere.offset))
    assert len(places | set(map(tuple, studied.offset))) == len(places) + 20 == (high - low + 1).prod()
    assert ((low <= anywhere.offset) & (anywhere.offset <= high)).all()
    assert abs(anywhere.angle).max() < 60 and not set(anywhere.angle) & set(studied.angle)
    assert ((outside.offset < low) | (outside.offset > high)).any(axis=1).all()
    assert set(outside.angle) == {-75, 75}


@pytest.mark.parametrize(
    ("interpolation", "expected"),
    # Interpolating at a uniform fraction keeps 2/3 of the variance on each axis, and doing so twice 1/2.
    [("nearest", [10, 10, 10]), ("mixed", [10, 10, 6.67]), ("bilinear", [10, 6.67, 5])],
)
def test_the_true_sigma_is_what_interpolation_leaves(interpolation, expected):
    system = study(LITERAL.changed(sigma="true", interpolation=interpolation), letters="bdn")
    assert system.sigmas == pytest.approx(expected, abs=0.2)


def test_the_trials_use_the_sigma_and_the_contrast_that_the_sites_assume():
    usual, true, fixed = (
        run_experiment(study(LITERAL.changed(**change), letters="bd"), 20, contrasts=[10, 20])
        for change in ({}, {"sigma": "true"}, {"memory_contrast": 20})
    )
    assert (true.uncertainty_3 < usual.uncertainty_3).mean() > 0.9
    assert (fixed.uncertainty_1 == usual.uncertainty_1).tolist() == (usual.contrast == 20).tolist()


def test_without_noise_the_pose_is_recovered():
    views = list_views(LITERAL, "novel", "bdghpw")
    pose = estimate_pose(noise_free(views))
    np.testing.assert_allclose(pose[:, :2], views.offset, atol=0.02)
    for letter in range(6):
        slant = (pose[:, 2] - views.angle)[views.letter == letter]
        np.testing.assert_allclose((slant - slant[0] + 90) % 180, 90, atol=0.1)


def test_without_noise_each_stage_removes_what_it_should():
    views = list_views(LITERAL.changed(angle_step=10), "studied", "b")
    raw, centred, upright = represent(toy_pathway(LITERAL), noise_free(views))

    def spread(features):
        return np.square(features - features.mean(axis=0)).sum() / np.square(features).sum()

    assert spread(raw[views.angle == 0]) > 0.5 and spread(centred[views.angle == 0]) < 1e-4
    assert spread(centred) > 0.2 and spread(upright) < 0.01


def test_an_image_without_mass_or_axis_is_left_as_it_is():
    images = np.zeros((3, 96, 96), np.float32)
    images[1], images[2, 10, 70] = -1, 33.3
    np.testing.assert_allclose(estimate_pose(images), [[0, 0, 0], [0, 0, 0], [-37.5, 22.5, 0]], atol=1e-4)


@pytest.mark.parametrize("setting", SETTINGS)
def test_the_system_agrees_with_a_plain_scipy_loop(setting):
    letters, contrast = "bd", 12.5
    system = study(setting, seed=3, letters=letters)
    studied = list_views(setting, "studied", letters)
    inks = [
        reference.place(studied.glyphs[glyph], offset, setting.canvas)
        for glyph, offset in zip(studied.glyph, studied.offset, strict=True)
    ]
    rng = np.random.default_rng([3, 0])
    noises = draw_noise(len(inks), setting.canvas, rng)
    memories = [
        (setting.memory_contrast or contrast) / 100 * site for site in reference.study(inks, noises, setting)
    ]

    novel = list_views(setting, "novel", letters)
    images = novel.show(np.arange(0, 96, 2), contrast, draw_noise(48, setting.canvas, rng))
    slow = [reference.trial(image.astype(float), memories, [200, 10, 2], 2, setting) for image in images]
    answers, uncertainties = decide(
        system.memories, represent(system.pathway, images), system.sigmas, system.gain(contrast)
    )
    times = race(answers, uncertainties, system.sizes, setting.delay).times
    expected = [np.array(part) for part in zip(*slow, strict=True)]
    np.testing.assert_array_equal(answers, expected[0])
    # Rounding may move a nearest-neighbour sample to the next pixel, so a few trials may differ.
    allowed = 0.05 if setting.interpolation == "nearest" else 0
    assert np.mean(~np.isclose(uncertainties, expected[1], rtol=0.01, atol=0)) <= allowed
    assert np.mean(~np.isclose(times, expected[2], rtol=0.01, atol=0)) <= allowed


@pytest.mark.parametrize(("memory", "stored"), [("all", [1000, 1000, 1000]), ("distinct", [1000, 50, 10])])
def test_memory_sizes_are_the_papers(memory, stored):
    system = study(CALIBRATED.changed(memory=memory))
    assert system.sizes == [1000, 50, 10]
    assert [len(site.views) for site in system.memories] == stored


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"canvas": 10**6}, "from 96 to 256"),
        ({"canvas": 129}, "even"),
        ({"spacing": 20}, "needs a canvas of 168"),
        ({"spacing": 10, "new_views": "outside"}, "needs a canvas of 138"),
        ({"step_3": 2.5}, "whole number"),
        ({"step": 2.5}, "whole number"),
        ({"h2": float("nan")}, "h2 must be from"),
        ({"blur": "wide"}, "must be a number"),
        ({"memory": "some"}, "all, distinct"),
        ({"colour": 1}, "no setting 'colour'"),
    ],
)
def test_a_bad_setting_is_named(changes, cause):
    with pytest.raises(BadInput, match=cause):
        LITERAL.changed(**changes)


@pytest.mark.parametrize(("options", "cause"), [({"letters": "bb"}, "different"), ({"seed": -1}, "seed")])
def test_a_bad_study_is_named(options, cause):
    with pytest.raises(BadInput, match=cause):
        study(LITERAL, **options)
