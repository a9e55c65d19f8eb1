import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare, kstest

from lib.errors import BadInput
from lib.stimuli.images import ImageSet
from lib.stimuli.scenes import SceneRange, make_scenes, scene_chunks
from tests.reference import stimuli as reference


def assert_equal_to_scipy(source, scenes):
    for image, *drawn in zip(scenes.images, scenes.objects, scenes.offsets, scenes.blur, strict=True):
        np.testing.assert_allclose(image, reference.scene(source.images, *drawn), rtol=0, atol=2e-6)


def test_the_papers_scenes_equal_scipys(data):
    assert_equal_to_scipy(data.train, make_scenes(data.train, 200, np.random.default_rng(0)))


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(objects=st.integers(1, 4), blur=st.floats(0, 10))
def test_any_fixed_clutter_and_blur_equals_scipys(data, objects, blur):
    scenes = make_scenes(data.test, 3, np.random.default_rng(1), SceneRange.fixed(objects, blur))
    assert set(scenes.object_counts) == {objects}
    assert set(scenes.blur) == {blur}
    assert_equal_to_scipy(data.test, scenes)


def test_draws_follow_the_papers_distributions(data):
    scenes = make_scenes(data.train, 8000, np.random.default_rng(2))
    for draws in (scenes.object_counts - 1, (scenes.objects >= 0).nonzero()[1], scenes.offsets.ravel()):
        assert set(draws) == {0, 1, 2, 3}
        assert chisquare(np.bincount(draws)).pvalue > 0.001
    assert kstest(scenes.blur, "uniform", (0, 4)).pvalue > 0.001
    assert (scenes.present.sum(axis=1) < scenes.object_counts).any(), "categories may repeat"


def test_present_names_the_categories_shown(data):
    scenes = make_scenes(data.test, 100, np.random.default_rng(3))
    for objects, present in zip(scenes.objects, scenes.present, strict=True):
        assert set(np.flatnonzero(present)) == set(data.test.labels[objects[objects >= 0]])


def test_distinct_scenes_repeat_no_category(data):
    scenes = make_scenes(data.test, 500, np.random.default_rng(4), SceneRange.fixed(4, distinct=True))
    assert set(scenes.present.sum(axis=1)) == {4}


@pytest.mark.parametrize("categories", [2, 3, 4])
def test_with_few_categories_no_scene_holds_them_all(data, categories):
    source = ImageSet(data.test.images, data.test.labels % categories, tuple("abcd"[:categories]))
    present = make_scenes(source, 2000, np.random.default_rng(0), SceneRange.fixed(4)).present
    assert present.sum(axis=1).max() == categories - 1
    assert np.ptp(present.mean(axis=0)) < 0.06


def test_a_seed_fixes_the_scenes(data):
    first, again, other = (
        np.concatenate([chunk.images for chunk in scene_chunks(data.test, 1001, np.random.default_rng(seed))])
        for seed in (5, 5, 6)
    )
    assert len(first) == 1001
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "bad", [{"objects": 0}, {"objects": 5}, {"objects": 1.5}, {"blur": -1}, {"blur": np.nan}]
)
def test_a_range_out_of_bounds_is_named(bad):
    with pytest.raises(BadInput, match=next(iter(bad))):
        SceneRange.fixed(**bad)
