"""Labelled 28 × 28 pictures of objects, in three splits."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lib.errors import BadInput

__all__ = ["Dataset", "ImageSet"]

OBJECT_SIDE = 28
SIDE = 40  # of a scene
PIXELS = SIDE * SIDE
QUADRANTS = 4
MAX_BLUR = 10.0
MAX_CATEGORIES = 100


@dataclass(frozen=True)
class ImageSet:
    """`images` (N, 28, 28) uint8 with `labels` (N,), which index `categories`.

    Scenes draw every category equally often, or else a network could score by guessing the common ones.
    `draw_by_picture` draws every picture equally often instead, as the paper does with Fashion-MNIST.
    """

    images: np.ndarray
    labels: np.ndarray
    categories: tuple[str, ...]
    draw_by_picture: bool = False

    def __post_init__(self) -> None:
        # The compiled renderer trusts this shape.
        if self.images.shape != (len(self.labels), OBJECT_SIDE, OBJECT_SIDE) or self.images.dtype != np.uint8:
            raise ValueError(f"expected one 28 × 28 uint8 image a label, not {self.images.shape}")

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(C,): the number of pictures in each category."""
        return np.bincount(self.labels, minlength=len(self.categories))

    @cached_property
    def digest(self) -> str:
        """A checksum of all that scenes depend on, which the names of the categories are not."""
        digest = hashlib.sha256(np.ascontiguousarray(self.images).data)
        digest.update(
            self.labels.astype("<i8").tobytes() + bytes([len(self.categories), self.draw_by_picture])
        )
        return digest.hexdigest()

    @cached_property
    def _by_category(self) -> np.ndarray:
        return self.labels.argsort(kind="stable")

    def pick(self, categories: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The number of a random picture of each of `categories`, drawn with `rng`."""
        if not self.sizes.all():
            raise BadInput(f"the category {self.categories[self.sizes.argmin()]} has no picture")
        firsts = self.sizes.cumsum() - self.sizes
        return self._by_category[firsts[categories] + rng.integers(0, self.sizes[categories])]


@dataclass(frozen=True)
class Dataset:
    """Networks learn from `train`, settings are chosen on `validation`, and results come from `test`.

    `checksum` identifies the pictures in a network file.
    """

    train: ImageSet
    validation: ImageSet
    test: ImageSet
    checksum: str

    @property
    def categories(self) -> tuple[str, ...]:
        """Their names, in the order of the labels."""
        return self.train.categories
