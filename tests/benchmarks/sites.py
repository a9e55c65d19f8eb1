from functools import partial

import numpy as np

from lib.sites.experiment import CONTRASTS, run_blocks
from lib.sites.setting import SETTINGS
from lib.sites.summary import summarise
from lib.sites.toy import VIEWS, list_views, study
from lib.stimuli.letters import LETTERS
from tests.benchmarks.harness import Case
from tests.reference import sites as reference

CONDITIONS = len(VIEWS) * len(CONTRASTS)


def trials(setting, count):
    """From drawing the noise to the bootstrapped means. Neither side's study phase is timed."""
    system = study(setting)

    def run(each=count // CONDITIONS):
        return summarise(run_blocks(system, each), system.sizes, setting.delay)

    run(2)
    return run


def plain_trials(setting, count):
    rng, contrast, shape = np.random.default_rng(0), 0.15, (setting.canvas, setting.canvas)
    views = list_views(setting, "studied")

    def ink(view):
        return reference.place(views.glyphs[views.glyph[view]], views.offset[view], setting.canvas)

    def noises(number):
        return (rng.normal(0, reference.SIGMA, shape) for _ in range(number))

    stored = reference.study(map(ink, range(len(views.letter))), noises(len(views.letter)), setting)
    memories = [contrast * site for site in stored]

    def run():
        for noise in noises(count):
            image = reference.MEAN_LUMINANCE * contrast * ink(rng.integers(len(views.letter))) + noise
            reference.trial(image, memories, [1000, 50, 10], len(LETTERS), setting)

    return run


def cases():
    return [
        Case(
            "decision sites",
            f"{name} setting",
            1000 * CONDITIONS,
            "trials",
            partial(trials, setting),
            partial(plain_trials, setting),
            200,
        )
        for name, setting in SETTINGS.items()
    ]
