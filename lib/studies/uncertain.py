"""Unreliable and vague cues, each trained on the stream and the probe network of a low-capacity network."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from lib.feedback.asking import Conditions, with_invalid
from lib.feedback.settings import Settings
from lib.feedback.variants import Variant
from lib.stimuli.images import Dataset
from lib.studies.cases import Case, scores_of, study_of

__all__ = ["GROUPS", "VALIDITIES", "measurements"]

SEEDS = 10
#: With ten categories, a cue that is right one time in ten says nothing.
VALIDITIES = (1.0, 0.75, 0.5, 0.1)
#: The group of each category of Fashion-MNIST.
GROUPS = ("top", "other", "top", "other", "top", "footwear", "top", "footwear", "other", "footwear")


class Misled(Variant):
    """The usual network, tested with invalid cues as well."""

    def conditions(self) -> Conditions:
        return with_invalid(self.network.cue)


class Retrained(Misled):
    changed = ("cue",)


def design(
    validities: Sequence[float] = VALIDITIES,
    groups: Sequence[str] = GROUPS,
    seeds: int = SEEDS,
    fraction: float = 1.0,
) -> list[Case]:
    cues: dict[str, dict[str, Any]] = {f"valid-{100 * each:g}": {"validity": each} for each in validities}
    cues["vague"] = {"groups": groups}
    networks = (
        (name, Settings(hidden=32, capacity="low", seed=seed, fraction=fraction, **chosen))
        for seed in range(seeds)
        for name, chosen in cues.items()
    )
    return [Case(name, each, Retrained if each.uncertain else Misled) for name, each in networks]


def measurements(
    data: Dataset,
    validities: Sequence[float] = VALIDITIES,
    groups: Sequence[str] = GROUPS,
    seeds: int = SEEDS,
    fraction: float = 1.0,
) -> pd.DataFrame:
    """A row for each cue and seed, with TP − FP under the paper's conditions and under an `invalid` cue.

    Each of the `validities` gives a cue such as "valid-75", and the `groups` give the cue "vague". What the
    record lacks for these `data`, this many `seeds` and this `fraction` of the schedule is trained.
    """
    table = scores_of(STUDY, design(validities, groups, seeds, fraction), data)
    return table.droplevel(["capacity", "hidden"]).rename_axis(["cue", "seed"])


STUDY = study_of("uncertain", design)
