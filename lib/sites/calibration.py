"""The search for one setting that holds as many of the paper's claims as possible, and its stored tables.

Optuna's tree-structured Parzen estimator runs in rounds. Each starts by running the best of the one before
again, so a setting that was merely lucky does not last. No run has one of the book's seeds.
"""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm
lazy import optuna

from lib.errors import BadInput
from lib.files import cache_folder
from lib.sites.claims import CLAIMS
from lib.sites.fingerprint import EVERY_BRANCH, sites_marks
from lib.sites.search import (
    CLOSER_DELAYS,
    DELAYS,
    SPACES,
    STEPS,
    Space,
    margins,
    qualifies,
    setting_at,
    setting_of,
    try_delays,
)
from lib.sites.setting import OPTIONS, Setting
from lib.store import Contents, Entry, short_key
from lib.tables import stacked

__all__ = ["finalists", "load_search"]

TOGETHER = 10  # proposals that are made, run and stored at a time


class Round(NamedTuple):
    name: str
    trials: int  # a condition
    starts: int  # settings from the round before
    proposals: int  # from the optimiser


@dataclass(frozen=True)
class Plan:
    """One search, among the settings of one of `SPACES` in which site 1 has one of these `steps`."""

    kind: str
    steps: tuple[int, ...]
    first_seed: int
    rounds: tuple[Round, ...] = (
        Round("survey", 250, 50, 0),
        Round("coarse", 250, 20, 300),
        Round("fine", 1000, 10, 60),
        Round("final", 5000, 3, 0),
    )

    @property
    def name(self) -> str:
        return f"{self.kind}-step{self.steps[0]}"

    @property
    def space(self) -> Space:
        return {**SPACES[self.kind], "step": self.steps}

    @property
    def delays(self) -> Sequence[Mapping[str, float]]:
        return CLOSER_DELAYS if self.kind == "closer" else DELAYS


_CLOSER = (
    Round("survey", 500, 30, 0),
    Round("coarse", 500, 10, 200),
    Round("fine", 2000, 10, 20),
    Round("final", 5000, 4, 0),
)
PLANS = [
    *(Plan("any", steps, 20_000 + 10_000 * band) for band, steps in enumerate(STEPS)),
    *(Plan("correct", steps, 80_000 + 10_000 * band) for band, steps in enumerate(STEPS)),
    Plan("closer", (7, 8, 9, 10, 11), 120_000, _CLOSER),
]


def load_search() -> pd.DataFrame:
    """One row a run, with its best delay. A finalist has a second row if that needs an h0 for each site.

    These are the record's tables while the model still gives them. Otherwise the search runs, and is cached.
    """
    tables = [
        as_table(search_entry(plan).get(partial(calibrate, plan, cache_folder()))).assign(kind=plan.kind)
        for plan in PLANS
    ]
    return pd.concat(tables, ignore_index=True)


def as_table(contents: Contents) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(contents.notes["table"]), dtype={"sigma": str})  # which may be "true"


def as_contents(table: pd.DataFrame, **provenance: float) -> Contents:
    text = table.to_csv(index=False, lineterminator="\n", float_format="%g")
    return Contents(notes={"table": text}, provenance=provenance)


def search_entry(plan: Plan) -> Entry:
    return runs_entry(
        f"sites/{plan.name}.csv", plan=asdict(plan), choices=short_key([plan.space, plan.delays])
    )


def runs_entry(file: str, **inputs: object) -> Entry:
    judging = short_key([DELAYS, [[claim.id, str(claim.rule)] for claim in CLAIMS]])
    marks = [mark for setting in EVERY_BRANCH for mark in sites_marks(setting)]
    return Entry(file, inputs | {"judging": judging}, [*marks, *_claims_marks()])


@cache
def _claims_marks() -> list[float]:
    """The statistics are rounded to 0.01, a step that must not outdate anything."""
    rows = try_delays(EVERY_BRANCH[0], 4, 0, DELAYS[-1:])
    return (rows[[*(claim.id for claim in CLAIMS), "score"]].iloc[0] / 100).round(6).tolist()


def _ranked(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index(drop=True)
    keys = {
        "qualifies": qualifies(table),
        "supported": table["supported"],
        "shared_h0": table["h0_3"] == 0,
        "score": table["score"],
    }
    return table.loc[pd.DataFrame(keys).sort_values(list(keys), ascending=False).index]


def finalists(search: pd.DataFrame) -> pd.DataFrame:
    """The final round of a `search`, the winner first.

    It qualifies, and supports the most claims. Of several, one h0 for all sites wins, then the score.
    """
    return _ranked(search[search["round"] == "final"])


def winner(search: pd.DataFrame) -> Setting:
    return setting_of(finalists(search).iloc[0].to_dict())


def _run(plan: Plan, settings: Sequence[Setting], stage: Round, first_seed: int) -> Contents:
    kept = []
    for seed, setting in enumerate(settings, first_seed):
        rows = try_delays(setting, stage.trials, seed, plan.delays)
        if stage.name == "final":
            rows = _ranked(rows)
            kept.append(pd.concat([rows.head(1), rows.query("h0_3 == 0").head(1)]).drop_duplicates())
        else:
            kept.append(rows.nlargest(1, "score"))
    return as_contents(pd.concat(kept))


def _optimise(
    space: Space, places: np.ndarray, stage: Round, seed: int, run: Callable[[list[Setting]], pd.DataFrame]
) -> pd.DataFrame:
    """Run a round from `places` (settings, choices). A row a place: mean `score` and claims `held`."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    kinds = optuna.distributions
    choices: dict[str, optuna.distributions.BaseDistribution] = {
        name: kinds.CategoricalDistribution(range(len(values)))
        if name in OPTIONS
        else kinds.IntDistribution(0, len(values) - 1)
        for name, values in space.items()
    }
    with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True)
    search = optuna.create_study(sampler=sampler, direction="maximize")
    for place in places.tolist():
        search.enqueue_trial(dict(zip(space, place, strict=True)))
    rows = []
    for size in (len(places), *[TOGETHER] * (stage.proposals // TOGETHER)):
        asked = [search.ask(choices) for _ in range(size)]
        tried = [[trial.params[name] for name in space] for trial in asked]
        settings = [setting_at(space, place) for place in tried]
        table = run(settings).drop_duplicates("seed")
        for trial, score in zip(asked, table["score"], strict=True):
            search.tell(trial, score)
        rows.append(table.assign(place=tried, setting=settings, held=(margins(table) > 0).sum(axis=1)))
    return (
        pd.concat(rows)
        .groupby("setting", sort=False)
        .agg({"place": "first", "score": "mean", "held": "mean"})
    )


def calibrate(plan: Plan, root: Path) -> Contents:
    """Run the search, keeping its runs below `root`. Called again, it resumes."""
    table, space = root / search_entry(plan).file, plan.space
    if table.exists() and not table.with_suffix(".json").exists():
        raise BadInput(f"{table} was not made by this search: choose another folder")
    done: dict[str, list[Contents]] = {stage.name: [] for stage in plan.rounds}
    progress = tqdm(
        desc="settings", total=sum(each.starts + each.proposals for each in plan.rounds), disable=None
    )

    def run(stage: Round, first_seed: int, settings: list[Setting]) -> pd.DataFrame:
        seed = first_seed + (stage.starts + TOGETHER * (len(done[stage.name]) - 1) if done[stage.name] else 0)
        tried = short_key([*map(asdict, settings)])
        entry = runs_entry(f"sites/runs/{seed}.json", settings=tried, round=stage[:2], seed=seed)
        done[stage.name].append(entry.keep(root, partial(_run, plan, settings, stage, seed)))
        progress.update(len(settings))
        return as_table(done[stage.name][-1])

    sizes = [len(values) for values in space.values()]
    places = np.random.default_rng(plan.first_seed).integers(sizes, size=(plan.rounds[0].starts, len(sizes)))
    with progress:
        for number, stage in enumerate(plan.rounds):
            seed = plan.first_seed + 2000 * number
            found = _optimise(space, places[: stage.starts], stage, seed, partial(run, stage, seed))
            # Short runs are too noisy to count claims by, so only the finalists are chosen that way.
            order = ["held", "score"] if stage is plan.rounds[-2] else "score"
            places = np.array(found.sort_values(order, ascending=False, kind="stable")["place"].tolist())
    rounds = {name: pd.concat(map(as_table, runs)) for name, runs in done.items()}
    seconds = sum(each.provenance["cpu_seconds"] for runs in done.values() for each in runs)
    return as_contents(stacked("round", rounds), cpu_seconds=round(seconds, 1))
