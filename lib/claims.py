"""A claim is data, with a rule fixed before the run. Its verdict is computed, never written."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from lib.statistics import Estimate, mean_interval, prediction_interval

__all__ = [
    "Above",
    "Below",
    "Between",
    "Claim",
    "Finding",
    "Near",
    "Verdict",
    "judge",
    "judge_seeds",
    "judge_worst",
    "our_claim",
    "worst_of",
]


class Verdict(StrEnum):
    """`SUPPORTED`, `CONTRADICTED`, `INCONCLUSIVE`, or `NOT_JUDGED` in a shortened run."""

    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    INCONCLUSIVE = "inconclusive"
    NOT_JUDGED = "not judged"


_WORST_FIRST = (Verdict.CONTRADICTED, Verdict.INCONCLUSIVE, Verdict.SUPPORTED, Verdict.NOT_JUDGED)


@dataclass(frozen=True)
class Near:
    """The whole interval lies within `margin` of the published number.

    That number is one run, so it is contradicted only when it is beyond the margin from our mean, and also
    outside the interval in which one more run of ours would fall.
    """

    margin: float

    def __str__(self) -> str:
        return f"within {self.margin:.3g} of the published value"


@dataclass(frozen=True)
class Above:
    """The whole interval lies above `bound`."""

    bound: float

    def __str__(self) -> str:
        return f"above {self.bound:g}"


@dataclass(frozen=True)
class Below:
    """The whole interval lies below `bound`."""

    bound: float

    def __str__(self) -> str:
        return f"below {self.bound:g}"


@dataclass(frozen=True)
class Between:
    """The whole interval lies from `low` to `high`, ends included."""

    low: float
    high: float

    def __str__(self) -> str:
        return f"between {self.low:g} and {self.high:g}"


Rule = Near | Above | Below | Between


@dataclass(frozen=True)
class Claim:
    """Something that a paper says, or that we predict.

    Attributes:
        id: Its name, unique in the book.
        statement: The claim in our words.
        source: Where it is made. The scoreboard takes what precedes a comma for the name of a paper.
        rule: `Near`, `Above`, `Below` or `Between`.
        published: The paper's number, if it gives one.
        origin: Whose it is: "paper" or "ours".
        unit: Of the estimate, the rule and the published number.
    """

    id: str
    statement: str
    source: str
    rule: Rule
    published: float | None = None
    origin: str = "paper"
    unit: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.rule, Near) and self.published is None:
            raise ValueError(f"claim {self.id} needs a published value to be near")


def our_claim(id: str, statement: str, rule: Rule, unit: str = "") -> Claim:
    """A prediction of our own. The arguments are those of `Claim`."""
    return Claim(id, statement, "our prediction", rule, origin="ours", unit=unit)


@dataclass(frozen=True)
class Finding:
    """What one experiment says about one `claim`: an `estimate`, and the `verdict` on it."""

    claim: Claim
    estimate: Estimate
    verdict: Verdict

    def as_json(self) -> dict[str, Any]:
        """Strict JSON: a value or an interval that does not exist is None."""
        claim, estimate = self.claim, self.estimate
        bounds = [float(estimate.low), float(estimate.high)]
        return {
            "id": claim.id,
            "statement": claim.statement,
            "published": None if claim.published is None else float(claim.published),
            "ours": float(estimate.value) if math.isfinite(estimate.value) else None,
            "interval": bounds if all(map(math.isfinite, bounds)) else None,
            "verdict": self.verdict.value,
            "source": claim.source,
            "rule": str(claim.rule),
            "origin": claim.origin,
            "unit": claim.unit,
        }


def judge(
    claim: Claim, estimate: Estimate, *, prediction: Estimate | None = None, full_run: bool = True
) -> Finding:
    """Apply the `claim`'s rule to an `estimate`. Unless it is a `full_run`, there is no verdict.

    `prediction` is where one more run would fall. Only `Near` uses it, and without it uses the estimate's
    own interval, as suits an experiment that has no seeds to vary.
    """
    if not full_run:
        return Finding(claim, estimate, Verdict.NOT_JUDGED)
    holds, fails = _weigh(claim, estimate, prediction or estimate)
    verdict = Verdict.SUPPORTED if holds else Verdict.CONTRADICTED if fails else Verdict.INCONCLUSIVE
    return Finding(claim, estimate, verdict)


def judge_seeds(claim: Claim, values: Iterable[float], *, full_run: bool = True) -> Finding:
    """Judge a claim on `values`, one from each seed. The other arguments are those of `judge`."""
    values = list(values)
    return judge(claim, mean_interval(values), prediction=prediction_interval(values), full_run=full_run)


def worst_of(findings: Iterable[Finding]) -> Finding:
    """Of one claim's `findings` in several conditions: the worst verdict, then the least favourable mean."""

    def rank(finding: Finding) -> tuple[int, float]:
        return _WORST_FIRST.index(finding.verdict), float(margin(finding.claim, finding.estimate.value))

    return min(findings, key=rank)


def judge_worst(claim: Claim, conditions: Iterable[Iterable[float]], *, full_run: bool = True) -> Finding:
    """Judge a claim that must hold in several `conditions`, each with one value a seed.

    The other arguments are those of `judge`.
    """
    return worst_of(judge_seeds(claim, values, full_run=full_run) for values in conditions)


def margin(claim: Claim, value: float | np.ndarray) -> np.ndarray:
    """How far a value lies inside the claim's rule; negative outside it."""
    match claim.rule:
        case Above(bound):
            return np.subtract(value, bound)
        case Below(bound):
            return np.subtract(bound, value)
        case Between(low, high):
            return np.minimum(value - low, high - value)
        case Near(reach):
            return reach - np.abs(value - (claim.published or 0))


def _weigh(claim: Claim, estimate: Estimate, one_run: Estimate) -> tuple[bool, bool]:
    """Whether the claim clearly holds, and whether it clearly fails. NaN bounds show neither."""
    match claim.rule:
        case Near(margin):
            assert claim.published is not None
            low, high = claim.published - margin, claim.published + margin
            is_far = not low <= estimate.value <= high
            is_unlike_a_run = claim.published < one_run.low or claim.published > one_run.high
            return low <= estimate.low and estimate.high <= high, is_far and is_unlike_a_run
        case Above(bound):
            return estimate.low > bound, estimate.high <= bound
        case Below(bound):
            return estimate.high < bound, estimate.low >= bound
        case Between(low, high):
            return low <= estimate.low and estimate.high <= high, estimate.high < low or estimate.low > high
