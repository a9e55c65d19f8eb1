"""The paper's experiment: three view conditions at six contrasts, as a table with one row a trial."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from lib.errors import BadInput
from lib.sites.pathway import decide, propagate
from lib.sites.pose import estimate_pose
from lib.sites.race import Delay, check_lesions, race
from lib.sites.setting import WHOLE
from lib.sites.toy import FEW, VIEWS, ToySystem, Views, generator, list_views
from lib.stimuli.letters import draw_noise

__all__ = ["CONTRASTS", "SITES", "run_blocks", "run_experiment", "with_race"]

#: The paper's, in percent.
CONTRASTS = (10.0, 12.5, 15.0, 20.0, 25.0, 30.0)
#: The sites' numbers, along the pathway.
SITES = (1, 2, 3)
MAX_COUNT = 1_000_000
# Trials in one block of the table, and in one comparison with the memories.
BLOCK, BATCH = 2500, 250


def check_count(count: int) -> None:
    if not isinstance(count, WHOLE) or not 1 <= count <= MAX_COUNT:
        raise BadInput(
            f"count must be a whole number from 1 to {MAX_COUNT:,} trials a condition, not {count}"
        )


def run_blocks(
    system: ToySystem,
    count: int,
    seed: int = 0,
    contrasts: Sequence[float] = CONTRASTS,
    lesions: Collection[int] = (),
) -> Iterator[pd.DataFrame]:
    """The trials a few thousand rows at a time. The arguments are those of `run_experiment`."""
    check_count(count)
    check_lesions(lesions, len(SITES))
    if not 0 < len(contrasts) == len(set(contrasts)) or not all(0 < each <= 100 for each in contrasts):
        raise BadInput(f"contrasts must differ, each above 0 and up to 100 percent, not {list(contrasts)}")
    for number, view in enumerate(VIEWS):
        views = list_views(system.setting, view, system.shapes)
        axes = estimate_pose(views.glyphs)[views.glyph, 2]
        for contrast in contrasts:
            # A generator for each condition: adding a contrast leaves the trials of the others as they were.
            rng = generator(seed, 1 + number, round(1000 * contrast))
            for start in range(0, count, BLOCK):
                trial = np.arange(start, min(start + BLOCK, count))
                which = rng.integers(len(views.letter), size=len(trial))
                batches = np.split(which, range(BATCH, len(which), BATCH))
                observed = [_observe(system, views, batch, contrast, rng) for batch in batches]
                answers, uncertainties, pose = (np.concatenate(part) for part in zip(*observed, strict=True))
                letter = pd.CategoricalDtype(list(system.letters))
                columns = {
                    "view": pd.Categorical.from_codes(np.full(len(trial), number), list(VIEWS)),
                    "contrast": float(contrast),
                    "trial": trial,
                    "letter": pd.Categorical.from_codes(views.letter[which], dtype=letter),
                    "angle": views.angle[which],
                    "down": views.offset[which, 0],
                    "right": views.offset[which, 1],
                    "position_error": np.hypot(*(pose[:, :2] - views.offset[which]).T),
                    "axis_error": np.abs((pose[:, 2] - axes[which] + 90) % 180 - 90),
                }
                for site in SITES:
                    columns[f"answer_{site}"] = pd.Categorical.from_codes(answers[:, site - 1], dtype=letter)
                    columns[f"uncertainty_{site}"] = uncertainties[:, site - 1]
                yield with_race(pd.DataFrame(columns), system.sizes, system.setting.delay, lesions)


def _observe(
    system: ToySystem, views: Views, which: np.ndarray, contrast: float, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Show the views `which` in fresh noise: answers and uncertainties (trials, sites), poses (trials, 3)."""
    pathway, seen = system.pathway, []
    # Only a few images exist at a time, so that they stay in the processor's cache. Their features are
    # small, and go to the memories together.
    for few in np.split(which, range(FEW, len(which), FEW)):
        frames = propagate(
            pathway, views.show(few, contrast, draw_noise(len(few), system.setting.canvas, rng))
        )
        features = [stage.read(frame).copy() for stage, frame in zip(pathway, frames, strict=True)]
        seen.append((np.column_stack([frames[-1].centroid, frames[-1].axis]), *features))
    pose, *features = (np.concatenate(parts) for parts in zip(*seen, strict=True))
    return (*decide(system.memories, features, system.sigmas, system.gain(contrast)), pose)


def run_experiment(
    system: ToySystem,
    count: int,
    seed: int = 0,
    contrasts: Sequence[float] = CONTRASTS,
    lesions: Collection[int] = (),
) -> pd.DataFrame:
    """One row a trial, each a random view in fresh noise.

    Args:
        system: From `study`.
        count: Trials of each view condition at each contrast.
        seed: Of the views and the noise.
        contrasts: In percent.
        lesions: The sites, numbered from 1, that cannot answer.
    """
    return pd.concat(run_blocks(system, count, seed, contrasts, lesions), ignore_index=True)


def decisions(trials: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Each site's answer, as an index into the letters, and its uncertainty: both (trials, sites)."""
    answers = np.stack([trials[f"answer_{site}"].array.codes for site in SITES], axis=1)
    return answers, np.stack([trials[f"uncertainty_{site}"].to_numpy() for site in SITES], axis=1)


def with_race(
    trials: pd.DataFrame, sizes: Sequence[float], delay: Delay, lesions: Collection[int] = ()
) -> pd.DataFrame:
    """The same `trials` raced again, which needs no image. The other arguments are those of `race`."""
    result = race(*decisions(trials), sizes, delay, lesions)
    return trials.assign(
        **{f"time_{site}": np.nan if site in lesions else result.times[:, site - 1] for site in SITES},
        winner=result.winner,
        response=pd.Categorical.from_codes(result.response, dtype=trials["letter"].dtype),
        time=result.time,
        correct=result.response == trials["letter"].array.codes,
    )
