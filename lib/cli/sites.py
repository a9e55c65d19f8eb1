"""`cuebook sites`: the decision-site experiment of Tjan (2000)."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click
lazy import pandas as pd
lazy from tqdm import tqdm

from lib.cli import options
from lib.files import written_as_csv
lazy from lib.claims import Finding
lazy from lib.sites.claims import judge_claims
lazy from lib.sites.experiment import CONTRASTS, SITES, check_count, run_blocks
lazy from lib.sites.race import check_lesions
lazy from lib.sites.setting import SETTINGS
lazy from lib.sites.summary import by_condition, summarise
lazy from lib.sites.toy import VIEWS, study
lazy from lib.stimuli.destinations import check_outputs
lazy from lib.stimuli.letters import draw_glyphs, signal_to_noise
lazy from lib.stimuli.shapes import load_shapes, write_preview


@click.command()
@click.option("--count", default=5000, help="Trials in each of the 18 conditions. Under 5000: no verdicts.")
@options.seed
@click.option("--lesion", "lesions", type=int, multiple=True, metavar="SITE", help="Silence site 1, 2 or 3.")
@click.option(
    "--setting",
    type=click.Choice(["calibrated", "literal"]),
    default="calibrated",
    help="Values for the choices that the paper leaves open.",
)
@click.option("--set", "changes", type=(str, str), multiple=True, metavar="NAME VALUE", help="Change one.")
@click.option("--letters", help="2 to 100 letters, written together.  [default: the paper's ten]")
@click.option("--font", type=options.PATH, metavar="FILE", help="Draw the letters in this font.")
@click.option(
    "--shapes", "folder", type=options.PATH, metavar="DIR", help="Use pictures, one for each shape."
)
@click.option("--preview", type=options.PATH, metavar="FILE.png", help="Draw the shapes, and run no trials.")
@click.option("--trials", type=options.PATH, metavar="FILE.csv", help="Write one row a trial.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def sites(
    count: int,
    seed: int,
    lesions: tuple[int, ...],
    setting: str,
    changes: tuple[tuple[str, str], ...],
    letters: str | None,
    font: Path | None,
    folder: Path | None,
    preview: Path | None,
    trials: Path | None,
    as_json: bool,
) -> None:
    """Race three decision sites on letters in noise, and judge the claims of Tjan (2000)."""
    check_count(count)
    check_lesions(lesions, len(SITES))
    chosen = SETTINGS[setting].changed(**{name: _parse(text) for name, text in changes})
    outputs = {"--trials": (trials, ".csv"), "--preview": (preview, ".png")}
    check_outputs(outputs, {"--font": font}, shapes=folder)
    shapes = load_shapes(letters, font, folder)
    ratio = signal_to_noise(draw_glyphs(shapes, [0]), 0.1)
    if not shapes.are_the_papers:
        click.echo(
            f"{len(shapes)} shapes; signal to noise at 10% contrast: {ratio:.0f} (paper: 210)", err=True
        )
    if preview is not None:
        write_preview(shapes, preview)
        click.echo(preview)
        return

    system = study(chosen, seed, shapes)
    blocks = _with_progress(
        run_blocks(system, count, seed, lesions=lesions), count * len(VIEWS) * len(CONTRASTS)
    )
    summary = summarise(written_as_csv(blocks, trials), system.sizes, chosen.delay, lesions)

    # The paper's claims are about the intact system, and its own letters.
    findings = judge_claims(summary, full_run=not lesions and shapes.are_the_papers)
    conditions = by_condition(summary.means)
    if as_json:
        run = {"count": count, "seed": seed, "lesions": sorted(set(lesions)), "setting": asdict(chosen)}
        run |= {"shapes": shapes.names, "signal_to_noise": ratio}
        results = {
            "claims": [each.as_json() for each in findings],
            "conditions": conditions.to_dict("records"),
        }
        click.echo(json.dumps(results | run, indent=2, allow_nan=False))
    else:
        formats = {"time": "{:.3f}".format}
        click.echo(conditions.to_string(index=False, float_format="{:.1f}".format, formatters=formats))
        click.echo("\n" + "\n".join(map(_line, findings)))


def _parse(text: str) -> Any:
    """A number or None where the text is one, else the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return None if text.lower() == "none" else text


def _with_progress(blocks: Iterable[pd.DataFrame], total: int) -> Iterator[pd.DataFrame]:
    with tqdm(total=total, unit=" trials", disable=None, leave=False) as progress:
        for block in blocks:
            progress.update(len(block))
            yield block


def _line(finding: Finding) -> str:
    estimate, claim = finding.estimate, finding.claim
    interval = f"[{estimate.low:.1f}, {estimate.high:.1f}]"
    return f"{claim.id:26} {estimate.value:6.1f} {interval:15} {claim.rule!s:18} {finding.verdict}"


COMMANDS = [sites]
