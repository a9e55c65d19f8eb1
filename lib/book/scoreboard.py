"""The claims and their verdicts, as the executed notebooks report them."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from nbformat import NotebookNode
from tabulate import tabulate

from lib.book.notebooks import all_outputs, changed_parameters, read_executed
from lib.book.runs import Run
from lib.outputs import MISSING, entries

WIDTH = 80
NOT_JUDGED = "not judged"
SKIPPED = {"ours": None, "interval": None, "verdict": NOT_JUDGED, "figure": None}


def read_claims(run: Run) -> list[dict[str, Any]]:
    """Every finding in the book's order. A claim that a run with other parameters skipped is not judged."""
    findings = []
    for chapter, notebook in run.notebooks.items():
        own = {each["id"]: each for each in chapter_claims(chapter, notebook)}
        if parameters := changed_parameters(notebook):
            default = chapter_claims(chapter, read_executed(run.book.notebook(chapter)))
            own = {each["id"]: each | SKIPPED | {"parameters": parameters} for each in default} | own
        findings += [each | {"shipped": chapter in run.shipped} for each in own.values()]
    return findings


def chapter_claims(chapter: str, notebook: NotebookNode) -> list[dict[str, Any]]:
    """A chapter's findings, each with its figure and any parameters that the run changed."""
    run = {"chapter": chapter, "parameters": changed_parameters(notebook)}
    shown = entries(all_outputs(notebook), "figure", "claims")
    nearest = next((each["name"] for each in shown if each["kind"] == "figure"), None)
    findings = []
    for each in shown:
        if each["kind"] == "figure":
            nearest = each["name"]
            continue
        for claim in each["order"]:
            findings.append(
                each["value"][claim] | run | {"figure": each.get("figures", {}).get(claim, nearest)}
            )
    return findings


def scoreboard(findings: list[dict[str, Any]], filled_in: Sequence[str] = ()) -> str:
    """A table for each chapter, and a count of the verdicts. `filled_in` names those that a run lacks."""
    parts = []
    for (chapter, parameters), group in groupby(findings, itemgetter("chapter", "parameters")):
        rows = [
            (
                each["id"],
                each["published"],
                each["ours"],
                *(each["interval"] or (None, None)),
                each["verdict"],
            )
            for each in group
        ]
        headers = (chapter, "published", "ours", "95% from", "to", "verdict")
        table = tabulate(rows, headers, floatfmt=".2f", missingval=MISSING)
        notice = textwrap.wrap(f"{chapter} ran with {describe(parameters)}", WIDTH) if parameters else []
        if chapter in filled_in:
            notice = [f"{chapter} is the shipped chapter, not part of this run"]
        parts.append("\n".join([*notice, table]))
    parts.append(textwrap.fill(tally(findings), WIDTH))
    if filled_in:
        parts.append(textwrap.fill(shipped_notice(filled_in), WIDTH))
    return "\n\n".join(parts)


def count_verdict(findings: list[dict[str, Any]], verdict: str) -> str:
    """How many findings have this verdict, which is unknown while any of them is not judged."""
    counts = Counter(finding["verdict"] for finding in findings)
    return MISSING if counts[NOT_JUDGED] and verdict != NOT_JUDGED else str(counts[verdict])


def tally(findings: list[dict[str, Any]]) -> str:
    counts = Counter(finding["verdict"] for finding in findings)
    if counts[NOT_JUDGED]:
        return f"{counts[NOT_JUDGED]} of {len(findings)} {NOT_JUDGED}, so the verdicts are not counted"
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common()) or "no claims"


def shipped_notice(chapters: Sequence[str]) -> str:
    return f"Not part of this run, and so shown with their shipped results: {', '.join(chapters)}."


def describe(parameters: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {value!r}" for name, value in parameters.items())
