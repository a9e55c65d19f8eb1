"""Cluttered, blurred scenes: one to four objects in the quadrants of a 40 × 40 image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lib.errors import BadInput
from lib.fast.render import OFFSETS, blur_in_place, place_objects
from lib.fast.simd import aligned_zeros
from lib.stimuli.images import MAX_BLUR, SIDE, ImageSet

__all__ = ["FULL_RANGE", "SceneRange", "Scenes", "make_scenes", "scene_chunks"]

CHUNK = 1000


@dataclass(frozen=True)
class SceneRange:
    """Inclusive ranges of the number of `objects` and of the `blur` SD in pixels. The default is the paper's.

    With `distinct`, no category appears twice in a scene.
    """

    objects: tuple[int, int] = (1, 4)
    blur: tuple[float, float] = (0.0, 4.0)
    distinct: bool = False

    def __post_init__(self) -> None:
        fewest, most = self.objects
        if not (1 <= fewest <= most <= 4 and fewest % 1 == most % 1 == 0):
            raise BadInput(f"objects must be a whole number from 1 to 4, not {_describe(self.objects)}")
        if not 0 <= self.blur[0] <= self.blur[1] <= MAX_BLUR:
            raise BadInput(f"blur must be between 0 and {MAX_BLUR:g} pixels, not {_describe(self.blur)}")

    @classmethod
    def fixed(
        cls, objects: int | None = None, blur: float | None = None, distinct: bool = False
    ) -> SceneRange:
        """Hold `objects` or `blur` for every scene. None keeps the paper's range. `distinct` is passed on."""
        return cls(
            cls.objects if objects is None else (objects, objects),
            cls.blur if blur is None else (float(blur), float(blur)),
            distinct,
        )


def _describe(bounds: tuple[float, float]) -> str:
    return " to ".join(dict.fromkeys(f"{bound:g}" for bound in bounds))


#: The paper's scenes.
FULL_RANGE = SceneRange()
SINGLE_OBJECTS = SceneRange.fixed(objects=1, blur=0)


@dataclass(frozen=True)
class Scenes:
    """N scenes, with all that was drawn to make them. Quadrants run in reading order.

    Attributes:
        images: (N, 40, 40) float32, about 0 to 1: the splines overshoot, and nothing is clipped.
        present: (N, categories) bool.
        objects: (N, quadrant): an index into the image set, or −1.
        offsets: (N, quadrant, 2): rows and columns.
        blur: (N,): the SD in pixels.
    """

    images: np.ndarray
    present: np.ndarray
    objects: np.ndarray
    offsets: np.ndarray
    blur: np.ndarray

    def __len__(self) -> int:
        return len(self.images)

    @property
    def object_counts(self) -> np.ndarray:
        """(N,): the number of objects in each scene."""
        return (self.objects >= 0).sum(axis=1)


def make_scenes(
    source: ImageSet,
    count: int,
    rng: np.random.Generator,
    scene_range: SceneRange = FULL_RANGE,
    out: np.ndarray | None = None,
) -> Scenes:
    """Draw scenes. None holds every category, so each can be asked about an absent one.

    Args:
        source: The pictures, taken with replacement.
        count: The number of scenes.
        rng: Makes every draw.
        scene_range: Their clutter and blur.
        out: An array (count, 40, 40) to fill with the images.
    """
    return render_scenes(source, *draw_arrangement(source, count, rng, scene_range), out)


def draw_arrangement(
    source: ImageSet, count: int, rng: np.random.Generator, scene_range: SceneRange
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The objects, offsets and blur of `Scenes`."""
    counts = rng.integers(scene_range.objects[0], scene_range.objects[1] + 1, count)
    occupied = rng.random((count, 4)).argsort(axis=1) < counts[:, None]
    offsets = rng.integers(0, OFFSETS, (count, 4, 2))
    blur = rng.uniform(*scene_range.blur, count)
    return np.where(occupied, _draw_objects(source, count, rng, scene_range), -1), offsets, blur


def render_scenes(
    source: ImageSet, objects: np.ndarray, offsets: np.ndarray, blur: np.ndarray, out: np.ndarray | None
) -> Scenes:
    count, occupied = len(objects), objects >= 0
    if out is not None and out.shape != (count, SIDE, SIDE):
        raise ValueError(f"{count} scenes do not fit an array of shape {out.shape}")
    images = aligned_zeros(count, SIDE, SIDE) if out is None else out
    place_objects(source.images, objects, offsets, images)
    blur_in_place(images, blur)
    present = np.zeros((count, len(source.categories)), bool)
    present[occupied.nonzero()[0], source.labels[objects[occupied]]] = True
    return Scenes(images, present, objects, offsets, blur)


def scene_chunks(
    source: ImageSet, count: int, rng: np.random.Generator, scene_range: SceneRange = FULL_RANGE
) -> Iterator[Scenes]:
    """Scenes a thousand at a time, to bound the memory. The arguments are those of `make_scenes`."""
    for start in range(0, count, CHUNK):
        yield make_scenes(source, min(CHUNK, count - start), rng, scene_range)


def _draw_objects(
    source: ImageSet, count: int, rng: np.random.Generator, scene_range: SceneRange
) -> np.ndarray:
    """(count, 4): a picture for each quadrant."""
    categories, shape = len(source.categories), (count, 4)
    if scene_range.distinct:
        if categories <= 4:
            raise BadInput(
                "scenes of distinct categories need at least five categories, so that one is absent"
            )
        return source.pick(rng.random((count, categories)).argsort(axis=1)[:, :4], rng)
    if categories <= scene_range.objects[1]:
        left_out = rng.integers(0, categories, (count, 1))
        return source.pick((left_out + rng.integers(1, categories, shape)) % categories, rng)
    if source.draw_by_picture or source.sizes.min() == source.sizes.max():
        return rng.integers(0, len(source), shape)
    return source.pick(rng.integers(0, categories, shape), rng)
