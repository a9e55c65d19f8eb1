"""What release 0.2.0 wrote still opens, with the numbers that it gave."""

import hashlib
import json
import re
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

from lib.errors import BadInput
from lib.feedback import progress, training
from lib.feedback.asking import conditions_of
from lib.feedback.evaluation import CONDITIONS, run_trials, score
from lib.feedback.network_files import load_network, save_network
from lib.feedback.questions import probed_scenes
from lib.feedback.settings import Settings
from lib.feedback.signal_detection import measures
from lib.sites.calibration import as_table
from lib.sites.race import race
from lib.sites.search import setting_of, try_delays
from lib.sites.setting import LITERAL
from lib.stimuli import noise
from lib.stimuli.scenes import FULL_RANGE, SceneRange
from lib.store import read_file
from lib.studies import robustness

RELEASED = Path(__file__).parent / "released"
NUMBERS = json.loads((RELEASED / "numbers.json").read_text())
DENSE = Settings(hidden=4, capacity="low", fraction=0.01)
CHANGELOG = (RELEASED.parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
OLD_SETTING = re.findall(r"--set (\w+) ([\w.]+)", CHANGELOG)
# In points. Another processor may round an answer that is on the fence the other way.
ONE_TRIAL = 0.21


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    """Work among copies of the files, whose `cache` is then the user's."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    with Path("sites.toml").open(
        "a"
    ) as sweep:  # the changelog's step for the setting that was then calibrated
        sweep.writelines(
            f"\n{name} = {value if value[0].isdigit() else repr(value)}" for name, value in OLD_SETTING
        )


@pytest.fixture
def old_noise(change):
    """That release placed its noise images otherwise. With that undone, what it stored must be current."""

    def layout(count, rng):
        size, blurred = np.rint(40 * rng.random(count)).astype(int), rng.random(count) < 0.5
        hole = np.where(blurred, 0, rng.integers(0, 40, count))
        corner = rng.integers(0, 41 - size[:, None], (count, 2))
        blur = np.where(blurred, rng.uniform(0, noise.MAX_NOISE_BLUR, count), 0)
        return noise.NoiseLayout(size, corner, blur, hole, rng.integers(0, 41 - hole[:, None], (count, 2)))

    change(noise.make_noise, "__defaults__", (layout,))


@pytest.fixture
def no_training(monkeypatch, old_noise):
    monkeypatch.setattr(progress, "learn", lambda *_, **__: pytest.fail("it was trained again"))


@pytest.mark.parametrize("name", NUMBERS["scenes"])
def test_the_scenes_and_probes_of_a_seed_are_the_same(data, name):
    split, kind = name.split()
    scene_range = FULL_RANGE if kind == "full" else SceneRange.fixed(4, distinct=True)
    draws, brightness = hashlib.sha256(), 0
    for scenes, trials in probed_scenes(getattr(data, split), 1100, 7, scene_range):
        for each in (scenes.objects, scenes.offsets, scenes.blur, trials.probes):
            draws.update(np.asarray(each, "<f8").tobytes())
        brightness += scenes.images.sum(dtype=float)
    assert draws.hexdigest()[:16] == NUMBERS["scenes"][name]["draws"]
    assert brightness == pytest.approx(NUMBERS["scenes"][name]["brightness"], rel=1e-6)


def test_a_dense_network_gives_the_same_json(command):
    result = json.loads(command("evaluate dense.safetensors --count 1000 --json").out)
    for name, value in NUMBERS["dense"].items():
        assert result[name] == pytest.approx(value, abs=ONE_TRIAL), name


def test_a_convolutional_network_gives_the_same_scores_under_every_cue(data):
    network, conditions = load_network("convolutional.safetensors").network, {}
    for name in NUMBERS["convolutional"]:
        kind, place, condition = name.split()
        cue = network.cue if place in ("all", "none") else network.cues[f"{kind}-{place}"]
        conditions[name] = conditions_of(cue)[condition]
    scores = score(run_trials(network, data.test, 500, conditions=conditions))["performance"]
    assert scores.to_dict() == pytest.approx(NUMBERS["convolutional"], abs=ONE_TRIAL)


@pytest.mark.parametrize(
    ("file", "name", "parts"),
    [("dense", DENSE.name, 3), ("convolutional", "conv-high-seed0-fraction-0.005", 9)],
)
def test_a_network_keeps_its_settings_and_history_when_saved_again(data, file, name, parts):
    old = load_network(f"{file}.safetensors")
    old.check_data(data)
    assert old.settings.name == name
    assert (
        set(old.curves["stage"]) == {"stream", "probe", *old.network.cues} <= {*old.provenance["cpu_seconds"]}
    )
    assert old.curves["stage"].nunique() == parts
    save_network(old, "again.safetensors")
    new = load_network("again.safetensors")
    assert (new.settings, new.provenance) == (old.settings, old.provenance)
    torch.testing.assert_close(new.network.state_dict(), old.network.state_dict(), rtol=0, atol=0)


def test_a_file_that_had_a_checksum_is_still_held_to_it():
    path = Path("convolutional.safetensors")
    path.write_bytes(path.read_bytes()[:-4096] + bytes(4096))
    with pytest.raises(BadInput, match="damaged"):
        load_network(path)


def test_cached_stages_are_not_trained_again(data, no_training):
    old, new = load_network("dense.safetensors"), training.train(DENSE, data)
    assert training.is_current(old, DENSE, data)
    torch.testing.assert_close(new.network.state_dict(), old.network.state_dict(), rtol=0, atol=0)
    assert new.curves.equals(old.curves)


def test_study_results_are_not_made_again(data, no_training, monkeypatch):
    monkeypatch.setattr(robustness.Bench, "network", lambda *_: pytest.fail("it was measured again"))
    table = robustness.measurements([("4-units", DENSE)], data)
    assert table.loc[0, list(CONDITIONS)].to_dict() == NUMBERS["robustness"]


def test_a_read_out_opens_with_the_weights_that_gave_its_score(data):
    (path,) = Path("cache/studies").glob("*/sensitivity/*.safetensors")
    stored, network = read_file(path, "pt").arrays, load_network("dense.safetensors").network

    def answer(shown):
        activity, probes = shown.drive[shown.trials.scenes].relu(), torch.tensor(shown.trials.probes)
        yes, no = network.decide(network.stream.output(activity), probes).T
        drives = (activity - stored["centre"]) / stored["spread"] @ stored["weights"].float() + stored[
            "biases"
        ]
        straight, bent = (each[range(len(probes)), probes] for each in drives.chunk(2, dim=1))
        own, other = stored["mixture"][:, probes]
        return own * (yes - no) + straight + other * torch.nn.functional.softplus(bent)

    trials = run_trials(network, data.test, 1000, conditions={"read-out": answer})
    assert measures(trials) == pytest.approx(NUMBERS["read_out"], abs=ONE_TRIAL)


def test_the_search_opens_and_its_runs_replay():
    old = read_file(Path("search/search.csv"))
    assert old.provenance["cpu_seconds"] > 0
    for row in as_table(old).to_dict("records"):
        new = try_delays(setting_of(asdict(LITERAL) | row), row["count"], row["seed"], [{}]).iloc[0]
        claims = [name for name in row if name.startswith("sites.")]
        assert new[claims].to_dict() == {name: row[name] for name in claims}


@pytest.mark.parametrize("model", ["feedback", "sites"])
def test_a_finished_sweep_runs_nothing_and_keeps_its_table(command, model, old_noise):
    old = pd.read_csv(f"{model}/results.csv")
    for _ in range(2):
        assert ", 0 to run" in command(f"sweep {model}.toml --out {model} --jobs 1").err
        pd.testing.assert_frame_equal(pd.read_csv(f"{model}/results.csv")[old.columns], old)


def test_results_from_other_code_are_kept_when_their_cells_run_again(command, edit):
    for number in (1, 2):  # cells of version 1, and then of version 2
        table, cells = Path("feedback/results.csv").read_bytes(), set(Path("feedback/cells").glob("*.json"))
        assert "0 already done, 3 to run" in command("sweep feedback.toml --out feedback --jobs 1").err
        assert Path(f"feedback/outdated-{number}/results.csv").read_bytes() == table
        assert {each.name for each in Path(f"feedback/outdated-{number}/cells").iterdir()} == {
            each.name for each in cells
        }
        if number == 1:
            edit(score, "tp - fp", "tp + fp")
    assert "other code" not in command("sweep feedback.toml --out feedback --jobs 1").err


def test_only_the_damaged_and_the_missing_cells_of_a_sweep_are_run(command, old_noise):
    old = pd.read_csv("feedback/results.csv")
    # The third cell's network would take minutes to train with the old noise.
    damaged, missing = (each for each in Path("feedback/cells").iterdir() if '"low"' in each.read_text())
    damaged.write_text(damaged.read_text().replace('"delta": ', '"delta": 0, "was": '))
    missing.unlink()
    assert "1 already done, 2 to run" in command("sweep feedback.toml --out feedback --jobs 1").err
    new = pd.read_csv("feedback/results.csv")
    pd.testing.assert_frame_equal(new[old.columns], old, atol=0.7)


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        ("sites", (race, "argmin", "argmax")),
        ("feedback", (score, "tp - fp", "tp + fp")),
    ],
    ids=["sites", "feedback"],
)
def test_changed_code_takes_over_no_old_cell(command, edit, model, fault, old_noise):
    edit(*fault)
    sweep = Path("feedback.toml")
    sweep.write_text(sweep.read_text().rpartition("[[grid]]")[0])  # without the network that is slow to train
    assert "cells: 0 already done" in command(f"sweep {model}.toml --out {model} --jobs 1").err
