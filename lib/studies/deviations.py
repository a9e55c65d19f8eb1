"""What each deviation from the authors' code or text does: networks of 32 units, in pairs of one seed."""

import pandas as pd

from lib.feedback import variants
from lib.feedback.settings import Settings
from lib.stimuli.images import Dataset
from lib.studies.cases import Case, scores_of, study_of

__all__ = ["effects"]

SEEDS = 10
OURS = "ours"
VARIANTS: dict[str, type[variants.Variant]] = {
    OURS: variants.Variant,
    "noise-anywhere": variants.NoiseAnywhere,
    "own-pictures": variants.OwnPictures,
    "new-images": variants.NewImages,
    "clipped-loss": variants.ClippedLoss,
    "nothing-negligible": variants.NothingNegligible,
    "smoothed-in-test": variants.SmoothedInTest,
    "second-probe": variants.SecondProbe,
    "balanced-split": variants.BalancedSplit,
    "blurred-and-occluded": variants.BlurredAndOccluded,
    "noise-in-stream-only": variants.NoiseInStreamOnly,
    "unit-vectors": variants.UnitVectors,
    "cue-dropout": variants.CueDropout,
    "one-hot-cue": variants.OneHotCue,
}


def design(seeds: int = SEEDS, fraction: float = 1.0) -> list[Case]:
    kinds = [(OURS, "high"), *((name, variant.capacity) for name, variant in VARIANTS.items())]
    return [
        Case(name, Settings(hidden=32, capacity=capacity, seed=seed, fraction=fraction), VARIANTS[name])
        for name, capacity in kinds
        for seed in range(seeds)
    ]


def effects(data: Dataset, seeds: int = SEEDS, fraction: float = 1.0) -> pd.DataFrame:
    """A row for each variant and seed: its scores minus those of our network of that seed, in points.

    What the record lacks for these `data`, this many `seeds` and this `fraction` of the schedule is trained.
    """
    table = scores_of(STUDY, design(seeds, fraction), data).droplevel("hidden")
    paired = table.drop(OURS, level="variant") - table.xs(OURS, level="variant")
    return paired.reorder_levels(["variant", "capacity", "seed"]).sort_index()


STUDY = study_of("deviations", design)
