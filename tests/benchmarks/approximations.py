"""What the pools and the 8-bit weights cost: `python -m tests.benchmarks.approximations DIR`.

DIR is the output of `cuebook reproduce --only '*-seed0'`, whose checkpoints have the unrounded weights.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from lib.feedback.asking import Presentation, conditions_of
from lib.feedback.evaluation import CONDITIONS, performance, score
from lib.feedback.network_files import load_network
from lib.feedback.questions import Questions, Trials
from lib.feedback.record import WIDE, record_settings
from lib.feedback.stages import POOL, Trainer
from lib.feedback.training import record_file, train
from lib.stimuli.fashion import load_fashion_mnist
from lib.stimuli.noise import make_noise
from lib.stimuli.scenes import scene_chunks

SCENES, NOISE = 40_000, 10_000


def informative_performance(network, source, rng):
    """TP − FP on the scenes that `rng` gives."""
    asking, tables = np.random.default_rng(0), []
    conditions = {"informative": conditions_of(network.cue)["informative"]}
    for scenes in scene_chunks(source, SCENES, rng):
        scene, present = np.arange(len(scenes)).repeat(2), np.tile([True, False], len(scenes))
        probes = Questions(scenes.present).draw(scene, present, asking)
        tables.append(
            Presentation(network, Trials(scenes.images, scenes.present, scene, probes)).ask(conditions)
        )
    return score(tables)["performance"].item()


def noise_recognised(network, rng):
    """The percentage of noise images that the stream calls out-of-sample."""
    chunks = (torch.from_numpy(make_noise(1000, rng)) for _ in range(NOISE // 1000))
    return 100 * np.mean(
        [(network.stream(chunk).argmax(1) == network.categories).numpy() for chunk in chunks]
    )


def row(settings, data, folder):
    network = train(settings, data, cache=folder / "stages").network
    trainer, rng = Trainer(settings, data.train), np.random.default_rng
    scenes = [
        informative_performance(network, data.train, rng(seed)) for seed in (trainer.seed("probe", POOL), 1)
    ]
    noise = [noise_recognised(network, rng(seed)) for seed in (trainer.seed("stream", POOL), 1)]
    result = {"pooled − new scenes": np.subtract(*scenes), "pooled − new noise": np.subtract(*noise)}
    if settings.hidden >= WIDE:
        rounded = load_network(folder / record_file(settings)).network
        exact, stored = (performance(each, data.test, 10_000) for each in (network, rounded))
        result["8 bits, largest change"] = max(abs(exact[name] - stored[name]) for name in CONDITIONS)
    return result


if __name__ == "__main__":
    data = load_fashion_mnist()
    six = [each for each in record_settings() if each.name.endswith("seed0")]
    print(
        pd.DataFrame({each.name: row(each, data, Path(sys.argv[1])) for each in six}).T.round(2).to_string()
    )
