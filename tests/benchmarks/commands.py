"""Whole processes, start-up included, beside a script that uses the plain references."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from tests.benchmarks.harness import Case

CUEBOOK = Path(sys.executable).with_name("cuebook")
NETWORK = "lib/record/low-32-seed0.safetensors"
PLAIN = """
import numpy as np
from lib.stimuli.fashion import load_fashion_mnist
source, rng = load_fashion_mnist().test, np.random.default_rng(0)
"""
PLAIN_STIMULI = """
from tests.reference.stimuli import random_scene
images, present = zip(*(random_scene(source, rng) for _ in range({count})))
np.savez("{folder}/scenes.npz", images=np.float32(images), present=present)
"""
PLAIN_EVALUATE = """
from safetensors.torch import load_file
from tests.reference.feedback import performance
print(performance(load_file("{network}"), source, {count}, rng))
"""


def process(words, count, times=1):
    def run():
        for _ in range(times):
            with tempfile.TemporaryDirectory() as folder:
                filled = [str(word).format(count=count, folder=folder, network=NETWORK) for word in words]
                subprocess.run(filled, check=True, stdout=subprocess.DEVNULL)

    return run


def cases():
    def case(name, arguments, script):
        ours = partial(process, [CUEBOOK, name, "--count", "{count}", *arguments])
        plain = partial(process, [sys.executable, "-c", PLAIN + script])
        return Case(f"`cuebook {name}`", "whole process", 10_000, "scenes", ours, plain, 10_000)

    return [
        Case(
            "`cuebook --help`", "whole process", 1, "call", partial(process, [CUEBOOK, "--help"], 0), None, 0
        ),
        case("stimuli", ["--out", "{folder}/scenes.npz"], PLAIN_STIMULI),
        case("evaluate", ["{network}"], PLAIN_EVALUATE),
    ]
