"""Small image sets, as a user would have them."""

import numpy as np
from PIL import Image, ImageDraw

AWKWARD_NAMES = ("$a_{$", "<b>bold", "=1+1", "café, thé", "NA")


def drawings(kind, count):
    """Dark on white and of mixed sizes: polygons with `kind` + 3 corners."""
    rng = np.random.default_rng(kind)
    for _ in range(count):
        picture = Image.new("L", tuple(rng.integers(30, 40, 2).tolist()), 255)
        circle = picture.width / 2, picture.height / 2, rng.uniform(10, 14)
        ImageDraw.Draw(picture).regular_polygon(circle, kind + 3, rng.uniform(0, 20), int(rng.integers(60)))
        yield picture


def write_folder(root, names, count=25):
    for kind, name in enumerate(names):
        (root / name).mkdir(parents=True)
        for number, picture in enumerate(drawings(kind, count)):
            picture.save(root / name / f"{number}.png")
    return root
