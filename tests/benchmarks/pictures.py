"""Loading a user's pictures, and writing trials: the peak memory of those must not grow with the count."""

import io
import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageOps

from lib.stimuli.datasets import load_images
from lib.stimuli.fashion import load_fashion_mnist
from tests.benchmarks.commands import CUEBOOK, process
from tests.benchmarks.harness import Case

DIFFERENT = 50  # pictures; the rest are copies, which take as long to read


def folder_of(count, size, suffix):
    """Fashion-MNIST's pictures, in colour and resized, as files in ten subfolders."""
    folder, source = tempfile.TemporaryDirectory(), load_fashion_mnist().test
    encoded = []
    for picture in source.images[: min(count, DIFFERENT)]:
        file = io.BytesIO()
        ImageOps.colorize(Image.fromarray(picture), "black", "orange").resize(size).save(file, suffix)
        encoded.append(file.getvalue())
    for number in range(count):
        path = Path(folder.name, str(number % 10), f"{number}.{suffix}")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(encoded[number % len(encoded)])
    return folder


def loading(size, suffix, count):
    """For the first time: each run has an empty cache."""
    folder = folder_of(count, size, suffix)

    def run():
        with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, CUEBOOK_CACHE=cache):
            load_images(folder.name)

    return run


def loading_again(size, suffix, count):
    folder = folder_of(count, size, suffix)

    def run():
        with patch.dict(os.environ, CUEBOOK_CACHE=f"{folder.name}/.cache"):
            load_images(folder.name)

    run()
    return run


def plain_loading(size, suffix, count):
    """Upright, grey and square with Pillow's own helpers; no transparency, 16 bits, split or checksum."""
    folder = folder_of(count, size, suffix)

    def read(path):
        return np.asarray(ImageOps.pad(ImageOps.exif_transpose(Image.open(path)).convert("L"), (28, 28)))

    return lambda: np.stack([read(path) for path in sorted(Path(folder.name).glob("*/*"))])


def cases():
    def load(name, prepare, count, size, suffix):
        ours, plain = partial(prepare, size, suffix), partial(plain_loading, size, suffix)
        return Case(name, f"{size[0]} × {size[1]} {suffix.upper()}", count, "images", ours, plain, count // 5)

    def write(name, count, *arguments):
        command = partial(process, [CUEBOOK, *arguments, "--count", "{count}"])
        return Case(name, "whole process", count, "scenes", command, None, 0)

    return [
        load("loading images", loading, 10_000, (64, 48), "png"),
        load("loading images again", loading_again, 2000, (64, 48), "png"),
        load("loading images", loading, 100, (2000, 1500), "jpeg"),
        write("`evaluate --trials`", 10_000, "evaluate", "{network}", "--trials", "{folder}/trials.csv"),
        write("`evaluate --activations`", 10_000, "evaluate", "{network}", "--activations", "{folder}/h.npz"),
        write("`stimuli` as PNGs", 2000, "stimuli", "--out", "{folder}/scenes"),
    ]
