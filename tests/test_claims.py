import json

import pytest

from lib.claims import Above, Below, Between, Claim, Near, judge, judge_seeds, judge_worst
from lib.statistics import Estimate


def claim(rule, published=None):
    return Claim("id", "A statement.", "Figure 3", rule, published)


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        (Above(3), "supported"),
        (Above(4), "inconclusive"),
        (Above(7), "contradicted"),
        (Below(7), "supported"),
        (Below(5.5), "inconclusive"),
        (Below(3), "contradicted"),
        (Between(4, 6), "supported"),
        (Between(4.5, 9), "inconclusive"),
        (Between(0, 3), "contradicted"),
        (Between(7, 9), "contradicted"),
    ],
)
def test_a_bound_is_decided_by_the_whole_interval(rule, verdict):
    assert judge(claim(rule), Estimate(5, 4, 6)).verdict == verdict


@pytest.mark.parametrize(
    ("values", "published", "verdict"),
    [
        ([9, 10, 11], 10.5, "supported"),
        ([9, 10, 11], 11, "inconclusive"),  # the interval, 7.5 to 12.5, reaches past the margin
        ([0, 10, 20], 10, "inconclusive"),
        ([9.9, 10, 10.1], 12.9, "inconclusive"),  # unlike any run of ours, but within the margin of the mean
        ([10], 10, "inconclusive"),
        ([10, 10, 10], 12, "supported"),
        ([9, 10, 11], 14, "inconclusive"),  # outside the mean's interval, but one run could give it
        ([9, 10, 11], 16, "contradicted"),
        ([9, 10, 11], 4, "contradicted"),
        ([10], 50, "inconclusive"),
    ],
)
def test_a_published_number_is_judged_as_one_run(values, published, verdict):
    assert judge_seeds(claim(Near(3), published), values).verdict == verdict


def test_a_shortened_run_gives_numbers_but_no_verdict_and_no_nan():
    finding = judge_seeds(claim(Above(0)), [2.5], full_run=False).as_json()
    assert json.loads(json.dumps(finding, allow_nan=False)) == {
        "id": "id",
        "statement": "A statement.",
        "published": None,
        "ours": 2.5,
        "interval": None,
        "verdict": "not judged",
        "source": "Figure 3",
        "rule": "above 0",
        "origin": "paper",
        "unit": "",
    }


def around(mean, spread=0.001):
    return [mean - spread, mean, mean + spread]


@pytest.mark.parametrize(
    ("rule", "conditions", "value", "verdict"),
    [
        (Above(0), [around(2), around(1)], 1, "supported"),
        (Above(0), [around(1), around(2, 5)], 2, "inconclusive"),
        (Above(0), [around(-3, 5), around(-1), around(1)], -1, "contradicted"),
        (Below(0.5), [around(-0.4), around(0.3)], 0.3, "supported"),
        (Between(-0.04, 0.04), [around(0.01), around(-0.03)], -0.03, "supported"),
        (Between(-0.04, 0.04), [around(0), around(-0.1)], -0.1, "contradicted"),
        (Near(1), [around(3.1), around(2.5)], 2.5, "supported"),
    ],
)
def test_a_claim_is_judged_on_its_worst_condition(rule, conditions, value, verdict):
    finding = judge_worst(claim(rule, published=3), conditions)
    assert (finding.estimate.value, finding.verdict) == (pytest.approx(value), verdict)


def test_a_short_run_gives_the_worst_number_and_no_verdict():
    finding = judge_worst(claim(Above(0)), [[2], [-1]], full_run=False)
    assert (finding.estimate.value, finding.verdict) == (-1, "not judged")
