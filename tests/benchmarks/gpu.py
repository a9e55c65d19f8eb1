"""Print a table of training on a GPU: `python -m tests.benchmarks.gpu [low-32 high-32-recurrent...]`.

Each stage makes its pools at full size and runs a few blocks, whose pace gives that of the whole schedule.
"""

import math
import sys
import time
from dataclasses import replace

import numpy as np

from lib.feedback.settings import PAPER_SIZES, STAGES, Settings
from lib.feedback.stages import Trainer, learn
from lib.feedback.training import companions
from lib.stimuli.fashion import load_fashion_mnist

SEEDS, BLOCKS = 20, 10


def stage_seconds(trainers, name):
    first, plan = trainers[0], trainers[0].recipes[name]
    stage = replace(first.batched_stage(name, trainers[1:]), recipe=replace(plan, steps=BLOCKS * plan.block))
    times = [time.monotonic()]
    learn(stage, after_block=lambda _: times.append(time.monotonic()))
    return times[-1] - times[0] + np.median(np.diff(times)[2:]) * (plan.steps / plan.block - BLOCKS)


def row(kind, data):
    capacity, hidden, *stream = kind.split("-", 2)
    chosen = {"hidden": hidden, "capacity": capacity, "stream": "".join(stream) or "dense"}
    groups = math.ceil(SEEDS / companions(Settings(**chosen), data, "cuda"))
    trainers = [Trainer(Settings(**chosen, seed=seed), data.train, "cuda") for seed in range(SEEDS // groups)]
    seconds = [groups * stage_seconds(trainers, name) for name in STAGES]
    return [kind, len(trainers), *map(round, seconds), round(sum(seconds) / 60, 1)]


if __name__ == "__main__":
    data = load_fashion_mnist()
    print("| network | seeds at a time | stream | probe | cue | minutes |\n|---|--:|--:|--:|--:|--:|")
    for kind in sys.argv[1:] or [f"{each}-{size}" for each in ("low", "high") for size in PAPER_SIZES]:
        print("|", " | ".join(map(str, row(kind, data))), "|", flush=True)
