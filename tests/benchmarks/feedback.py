from dataclasses import replace
from functools import partial

import numpy as np

from lib.feedback.evaluation import performance
from lib.feedback.settings import STAGES, Settings
from lib.feedback.stages import Trainer, learn
from lib.stimuli.fashion import load_fashion_mnist
from tests.benchmarks.harness import Case
from tests.reference import feedback as reference

SIZES = (8, 32, 500, 3072)  # the kernels were not tuned at 500


def trainer_of(hidden):
    return Trainer(Settings(hidden=hidden, capacity="high", fraction=0.01), load_fashion_mnist().train)


def stage(name, hidden, plain, steps):
    """Both sides draw their batches in the same fast way, so only the update step differs."""
    trainer = trainer_of(hidden)
    plan, sample = replace(trainer.recipes[name], steps=steps), trainer.sampler(name)
    step = (
        partial(reference.sgd, trainer.network.state_dict(), name, plan.rate) if plain else trainer.step(name)
    )
    return partial(
        learn, replace(trainer.stage(name), recipe=plan, sampler=lambda: sample, step=lambda: step)
    )


def evaluation(hidden, plain, count):
    network, source = trainer_of(hidden).network, load_fashion_mnist().test
    if plain:
        return partial(reference.performance, network.state_dict(), source, count, np.random.default_rng(0))
    return partial(performance, network, source, count)


def cases():
    def case(name, hidden, count, unit, prepare, plain_count):
        ours, plain = partial(prepare, hidden, False), partial(prepare, hidden, True)
        return Case(name, f"H = {hidden}", count, unit, ours, plain, plain_count)

    steps = {"stream": (500, 500, 100, 30), "probe": (5000,) * 4, "cue": (2000, 2000, 1000, 250)}
    return [
        case(f"{name} stage", hidden, count, "steps", partial(stage, name), min(count // 2, 200))
        for name in STAGES
        for hidden, count in zip(SIZES, steps[name], strict=True)
    ] + [
        case("evaluation", hidden, count, "scenes", evaluation, 500)
        for hidden, count in zip(SIZES, (10_000, 10_000, 5000, 2000), strict=True)
    ]
