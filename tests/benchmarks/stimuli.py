from dataclasses import astuple

import numpy as np

from lib.stimuli.fashion import load_fashion_mnist
from lib.stimuli.noise import draw_layout, make_noise
from lib.stimuli.scenes import scene_chunks
from tests.benchmarks.harness import Case
from tests.reference import stimuli as reference

rng = np.random.default_rng(0)


def scenes(count):
    source = load_fashion_mnist().train
    return lambda: sum(map(len, scene_chunks(source, count, rng)))


def plain_scenes(count):
    source = load_fashion_mnist().train
    return lambda: [reference.random_scene(source, rng) for _ in range(count)]


def noise(count):
    return lambda: sum(len(make_noise(1000, rng)) for _ in range(count // 1000))


def plain_noise(count):
    layouts = list(zip(*astuple(draw_layout(count, rng)), strict=True))
    return lambda: [reference.noise(rng.random((40, 40)), *layout) for layout in layouts]


def cases():
    return [
        Case("scenes", "", 30_000, "scenes", scenes, plain_scenes, 500),
        Case("noise", "", 10_000, "images", noise, plain_noise, 1000),
    ]
