from dataclasses import replace
from functools import partial

from lib.feedback.settings import STAGES, Settings
from lib.feedback.stages import Trainer, learn
from lib.stimuli.fashion import load_fashion_mnist
from tests.benchmarks.harness import Case


def adam(name, autograd, steps):
    settings = Settings(hidden=32, capacity="high", fraction=0.01, optimiser="adam")
    trainer = Trainer(settings, load_fashion_mnist().train, autograd=autograd)
    plan, sample, step = (
        replace(trainer.recipes[name], steps=steps),
        trainer.sampler(name),
        trainer.step(name),
    )
    return partial(
        learn, replace(trainer.stage(name), recipe=plan, sampler=lambda: sample, step=lambda: step)
    )


def cases():
    return [
        Case(
            f"{name} stage, Adam",
            "H = 32",
            count,
            "steps",
            partial(adam, name, False),
            partial(adam, name, True),
            200,
        )
        for name, count in zip(STAGES, (500, 2000, 1000), strict=True)
    ]
