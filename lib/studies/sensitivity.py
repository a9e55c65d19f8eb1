"""What feedback is worth to low-capacity networks: each cue with each read-out, all trained alike."""

from collections.abc import Iterable

import pandas as pd

from lib.feedback.read_out import Arm
from lib.feedback.record import record_seeds
from lib.feedback.settings import Settings
from lib.stimuli.images import Dataset
from lib.studies.cases import Case, scores_of, study_of

__all__ = ["ARMS", "SIZES", "measurements"]

SEEDS = 10
#: The numbers of hidden units that the record has tables for.
SIZES = (32, 128, 3072)
#: By name. With no cue and its own read-out a network has nothing to learn: that is `probe_only`.
ARMS = {
    "ready": Arm("ready", "frozen"),
    "category": Arm("category", "frozen"),
    "read_out": Arm("none", "trained"),
    "ready_read_out": Arm("ready", "trained"),
    "category_read_out": Arm("category", "trained"),
    "ready_with_noise": Arm("ready", "frozen", noise=True),
    "decoder": Arm("none", "deep"),
}


def design(sizes: Iterable[int] = SIZES, seeds: int = SEEDS, fraction: float = 1.0) -> list[Case]:
    return [
        Case("arms", Settings(hidden=hidden, capacity="low", seed=seed, fraction=fraction), arms=ARMS)
        for hidden in sizes
        for seed in record_seeds(hidden)[:seeds]
    ]


def measurements(
    data: Dataset,
    sizes: Iterable[int] = SIZES,
    seeds: int = SEEDS,
    fraction: float = 1.0,
    device: str = "cpu",
) -> pd.DataFrame:
    """A row for each network, with TP − FP under the paper's conditions and under each of `ARMS`.

    What the record lacks for these `data`, `sizes`, `seeds` and `fraction` is trained on the `device`.
    """
    return scores_of(STUDY, design(sizes, seeds, fraction), data, device).droplevel(["variant", "capacity"])


STUDY = study_of("sensitivity", design)
