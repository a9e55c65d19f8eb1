"""The scales of the convolutional streams' tuning and gradient templates, tried on validation scenes."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import torch

from lib.feedback.any_module import schemes
from lib.feedback.asking import Condition
from lib.feedback.evaluation import run_trials, score, trial_chunks
from lib.feedback.fingerprint import like, untrained
from lib.feedback.network import Network
from lib.feedback.record import get_network
from lib.feedback.settings import Settings
from lib.feedback.streams.convolutional import LAYERS
from lib.stimuli.fashion import identity
from lib.stimuli.images import Dataset, ImageSet
from lib.stimuli.scenes import SINGLE_OBJECTS, make_scenes
from lib.store import Contents, Entry, digest
from lib.studies import convolutional
from lib.studies.study import Bench, Study

__all__ = ["best_scales", "untrained_conditions", "validation_scenes"]

OBJECTS = 3000  # from which tuning and gradients are measured
SCENES = 2500
BIASES = (0, 0.3, 1, 2, 4, 8, 16, 32)
GAINS = (0, 0.1, 0.3, 0.6, 1, 2)
SOURCES = ("tuning", "gradient")
Choice = tuple[str, str, float, float]


def untrained_conditions(
    network: Network, source: ImageSet, choices: Iterable[Choice], objects: int = OBJECTS
) -> dict[Choice, Condition]:
    """A condition for each of the `choices`: "tuning" or "gradient", a layer, a bias scale and a gain scale.

    The patterns are those of the `network` for this many single sharp `objects` of `source`.
    """
    scenes = make_scenes(source, objects, np.random.default_rng(0), SINGLE_OBJECTS)
    images, labels = torch.from_numpy(scenes.images), scenes.present.argmax(axis=1)
    # The last rectifier changes nothing without a cue, but it would cut a silent map's gradient off.
    maps, output = network.stream[:-2], network.stream.output
    found: dict[Any, Any] = schemes(maps, LAYERS, images, labels, batch=125, logits=output)
    return {
        (kind, layer, bias, gain): Condition({layer: found[kind][layer].templates(bias, gain)}, "feature")
        for kind, layer, bias, gain in choices
    }


def best_scales(settings: Settings, data: Dataset, device: str = "cpu") -> list[Choice]:
    """For each kind of template and each layer, the choice with the best TP − FP on the validation images.

    The arguments are those of `get_network`.
    """
    return list(_by_choice(STUDY.get(settings, data, device)).groupby(level=[0, 1]).idxmax())


def validation_scenes(settings: Settings) -> int:
    """Fewer for a network whose `settings` shorten its training."""
    return math.ceil(SCENES * min(1, 4 * settings.fraction))


def _by_choice(contents: Contents) -> pd.Series:
    return pd.Series(
        contents.arrays["performance"], pd.MultiIndex.from_product([SOURCES, LAYERS, BIASES, GAINS])
    )


def _make(settings: Settings, bench: Bench) -> Contents:
    network, source = get_network(settings, bench.data, bench.device).network, bench.data.validation
    conditions = untrained_conditions(network, source, product(SOURCES, LAYERS, BIASES, GAINS))
    scores = score(trial_chunks(network, source, validation_scenes(settings), 1, conditions=conditions))
    return Contents({"performance": scores["performance"].round(4).to_numpy()})


def _entry(settings: Settings, bench: Bench) -> Entry:
    data, network = bench.data, get_network(settings, bench.data, bench.device).network
    inputs = {
        "network": digest(network.cpu().state_dict()),
        "data": identity(data.train, data.test, data.validation),
        "search": [OBJECTS, validation_scenes(settings), BIASES, GAINS],
    }
    return Entry(f"scales/{settings.name}.safetensors", inputs, _fingerprint(like(data.validation)))


@cache
def _fingerprint(patterns: tuple[int, bool]) -> list[float]:
    """Mean log odds under each kind of template, which rounding cannot flip as it can an answer."""
    trainer = untrained(patterns, "convolutional")
    network, source = trainer.network, trainer.source
    # An untrained stream gives one answer to everything, and has no tuning until its logits are centred.
    scenes = make_scenes(source, 200, np.random.default_rng(0), SINGLE_OBJECTS)
    with torch.no_grad():
        network.stream.output.bias.sub_(network.stream(torch.from_numpy(scenes.images)).mean(dim=0))
    conditions = untrained_conditions(network, source, product(SOURCES, LAYERS, [1], [2]), len(scenes))
    log_odds = run_trials(network, source, 20, conditions=conditions)["log_odds"].to_numpy(float)
    return (10 * log_odds.reshape(-1, len(conditions)).mean(axis=0)).round(6).tolist()


def _scores(contents: Contents, *_: object) -> dict[str, float]:
    return {"-".join(key): best for key, best in _by_choice(contents).groupby(level=[0, 1]).max().items()}


STUDY = Study[Settings](convolutional.STUDY.design, _entry, _make, _scores, tolerance=0.5)
