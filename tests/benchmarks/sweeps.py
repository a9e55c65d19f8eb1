"""A sweep into an empty folder on one core, beside a loop that runs each cell by itself through `lib`."""

import io
import itertools
import json
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from lib.sweeps.run import run_sweep
from tests.benchmarks.harness import Case

SCENES = 2000


def feedback_grid(count):
    """The ten recorded networks of 32 units, each tested at count / 10 amounts of blur."""
    blurs = [40 * each / count for each in range(count // 10)]
    return {
        "hidden": [32],
        "capacity": ["low", "high"],
        "seed": [*range(5)],
        "test_blur": blurs,
        "count": [SCENES],
    }


def sites_grid(count):
    delays = [0, 0.0001, 0.001, 0.01, 0.1]
    return {"seed": [*range(count // 20)], "h2": delays, "lesion": [[], [1], [2], [3]], "count": [200]}


def sweep(model, grid, count):
    def run(cells=count):
        with TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
            lines = [f"{key} = {json.dumps(values)}" for key, values in grid(cells).items()]
            (file := Path(folder) / "sweep.toml").write_text(
                "\n".join([f"model = '{model}'", "[grid]", *lines])
            )
            table = run_sweep(file, Path(folder) / "out", jobs=1)
        assert set(table.status) == {"done"} and table.cell.nunique() == cells

    run(20)
    return run


def plain_feedback(count):
    from lib.feedback.evaluation import performance, single_object_accuracy
    from lib.feedback.record import get_network
    from lib.feedback.settings import Settings
    from lib.stimuli.datasets import load_images
    from lib.stimuli.scenes import SceneRange

    data = load_images()

    def run():
        rows = []
        for hidden, capacity, seed, blur, _ in itertools.product(*feedback_grid(count).values()):
            network = get_network(Settings(hidden=hidden, capacity=capacity, seed=seed), data).network
            scores = performance(network, data.test, SCENES, scene_range=SceneRange.fixed(blur=blur))
            rows.append(scores | {"accuracy": single_object_accuracy(network, data.test, SCENES)})
        return pd.DataFrame(rows).to_csv()

    return run


def plain_sites(count):
    from lib.sites.experiment import run_experiment
    from lib.sites.setting import CALIBRATED
    from lib.sites.toy import study

    def run():
        means = []
        for seed, h2, lesions, each in itertools.product(*sites_grid(count).values()):
            trials = run_experiment(study(CALIBRATED.changed(h2=h2), seed), each, seed, lesions=lesions)
            means.append(trials.groupby(["view", "contrast"], observed=True)[["correct", "time"]].mean())
        return pd.concat(means).to_csv()

    return run


def cases():
    return [
        Case("sweep", size, 100, "cells", partial(sweep, model, grid), plain, 20)
        for model, size, grid, plain in (
            ("feedback", "10 networks × blur, 2,000 scenes", feedback_grid, plain_feedback),
            ("sites", "seeds × 5 delays × 4 lesions, 3,600 trials", sites_grid, plain_sites),
        )
    ]
