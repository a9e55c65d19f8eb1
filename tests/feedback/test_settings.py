import pytest

from lib.errors import BadInput
from lib.feedback.settings import STAGES, Settings, recipe


def schedule(**chosen):
    return [(plan.steps, plan.rate) for plan in (recipe(Settings(**chosen), stage) for stage in STAGES)]


def test_a_small_network_takes_the_authors_2_15_million_updates():
    plans = [recipe(Settings(hidden=8, capacity="low"), stage) for stage in STAGES]
    assert sum(plan.steps * len(plan.batches) for plan in plans) == 2_150_000


@pytest.mark.parametrize(
    ("hidden", "nearest"), [(1, 8), (15, 8), (17, 32), (300, 32), (320, 3072), (8192, 3072)]
)
def test_another_size_borrows_the_nearest_on_a_log_scale(hidden, nearest):
    assert schedule(hidden=hidden, capacity="high") == schedule(hidden=nearest, capacity="high")


def test_the_fraction_scales_only_the_steps():
    assert schedule(hidden=3072, capacity="high", fraction=0.5) == [(75_000, 0.1), (150_000, 1), (175_000, 1)]


@pytest.mark.parametrize(
    "bad",
    [
        {"hidden": 0},
        {"hidden": 10**6},
        {"capacity": "mid"},
        {"fraction": float("nan")},
        {"blur": 11},
        {"sead": 1},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(BadInput, match=next(iter(bad))):
        Settings(**{"hidden": 8, "capacity": "low"} | bad)
