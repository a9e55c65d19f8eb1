"""The dense network's recipe with one detail changed: to the authors' code, or to their text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np

from lib.fast.algebra import Limits
from lib.fast.simd import aligned_zeros
from lib.feedback.asking import Conditions, conditions_of
from lib.feedback.batches import Block, FrozenPool, Sampler, Stimuli
from lib.feedback.network import Network
from lib.feedback.settings import STAGES, Recipe, Settings, recipes
from lib.feedback.stages import Stage, Trainer
from lib.stimuli.images import SIDE, Dataset, ImageSet
from lib.stimuli.noise import NoiseLayout, draw_layout, make_noise
from lib.stimuli.scenes import Scenes, draw_arrangement, render_scenes


class Variant(Trainer):
    """Ours, unchanged. A variant starts from the same weights, and meets the same draws where it can."""

    capacity = "low"  # at which it is tried
    changed: tuple[str, ...] = ()  # the stages that are trained again; the others are the usual network's

    def __init__(self, settings: Settings, source: ImageSet) -> None:
        super().__init__(settings, source)
        self.recipes = {name: self.recipe(name, plan) for name, plan in self.recipes.items()}

    @staticmethod
    def pictures(data: Dataset) -> ImageSet:
        return data.train

    def recipe(self, name: str, plan: Recipe) -> Recipe:
        return plan

    def conditions(self) -> Conditions:
        """Under which the trained network is tested."""
        return conditions_of(self.network.cue)


class NoiseAnywhere(Variant):
    """A noise field may lie wherever it fits, also on the last row and column."""

    class _stimuli(Stimuli):
        def noise(self, count: int, rng: np.random.Generator) -> np.ndarray:
            def layout(count: int, rng: np.random.Generator) -> NoiseLayout:
                drawn = draw_layout(count, rng)
                return replace(drawn, corner=rng.integers(0, SIDE + 1 - drawn.size[:, None], (count, 2)))

            return make_noise(count, rng, layout)

    changed = STAGES


class BlurredAndOccluded(Variant):
    """Every noise image is blurred, and then loses a square."""

    class _stimuli(Stimuli):
        def noise(self, count: int, rng: np.random.Generator) -> np.ndarray:
            def layout(count: int, rng: np.random.Generator) -> NoiseLayout:
                both = draw_layout(2 * count, rng)
                blurred, cut = np.flatnonzero(both.blur > 0), np.flatnonzero(both.blur == 0)
                blurred, cut = np.resize(blurred, count), np.resize(cut, count)
                placed = both.size[blurred], both.corner[blurred], both.blur[blurred]
                return NoiseLayout(*placed, both.hole[cut], both.hole_corner[cut])

            return make_noise(count, rng, layout)

    changed = STAGES


class OwnPictures(Variant):
    """A batch of N scenes is filled, with replacement, from N pictures that each have one offset."""

    class _stimuli(Stimuli):
        def scenes(
            self, count: int, rng: np.random.Generator, plan: Recipe, out: np.ndarray | None = None
        ) -> Scenes:
            objects, offsets, blur = draw_arrangement(self.source, count, rng, plan.scenes)
            batch, own = plan.batches["scenes"], objects[np.arange(count), (objects >= 0).argmax(axis=1)]
            firsts = np.arange(count)[:, None] // batch * batch
            donors = rng.integers(firsts, np.minimum(firsts + batch, count), objects.shape)
            objects = np.where(objects >= 0, own[donors], -1)
            return render_scenes(self.source, objects, offsets[donors, 0], blur, out)

    class _pool_kind(FrozenPool):
        def draw_scenes(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
            steps, batch = shape
            return batch * rng.integers(0, self.scenes // batch, (steps, 1)) + np.arange(batch)

    changed = STAGES


class NewImages(Variant):
    """No scene is met in two steps, nor any of the stream's noise. Later stages have far more noise."""

    class _pool_kind(FrozenPool):
        def draw_scenes(self, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
            self.make_scenes(rng)
            return np.arange(shape[0] * shape[1]).reshape(shape)

    changed = STAGES

    def recipe(self, name: str, plan: Recipe) -> Recipe:
        if name == "stream":
            return replace(plan, noise_pool=plan.block * plan.batches["noise"])
        return replace(plan, scene_pool=plan.block * 40, noise_pool=30 * plan.noise_pool)

    def sampler(self, name: str) -> Sampler:
        usual = super().sampler(name)

        def with_new_noise(steps: int, rng: np.random.Generator) -> Block:
            block = usual(steps, rng)
            noise = np.flatnonzero(block.targets[:, -1])
            block.inputs[: len(noise)] = make_noise(len(noise), rng).reshape(len(noise), -1)
            block.rows[noise] = np.arange(len(noise))
            return block

        return with_new_noise if name == "stream" else usual


class ClippedLoss(Variant):
    """The loss clips probabilities at 1e-10, so a right answer below that has no gradient."""

    changed, _limits = STAGES, Limits(clip=1e-10)


class NothingNegligible(Variant):
    """Every output error counts, however small."""

    changed, _limits = STAGES, Limits(negligible=0.0)


class BalancedSplit(Variant):
    """The validation set takes equally many pictures from each category."""

    changed = STAGES

    @staticmethod
    def pictures(data: Dataset) -> ImageSet:
        images = np.concatenate([data.validation.images, data.train.images])
        labels = np.concatenate([data.validation.labels, data.train.labels])
        ranks = np.eye(len(data.categories), dtype=int)[labels].cumsum(axis=0)[np.arange(len(labels)), labels]
        kept = ranks > len(data.validation) // len(data.categories)
        return replace(data.train, images=images[kept], labels=labels[kept])


class Retargeted(Variant):
    """The stream learns other targets for the same images."""

    changed = STAGES

    def sampler(self, name: str) -> Sampler:
        usual = super().sampler(name)

        def retargeted(steps: int, rng: np.random.Generator) -> Block:
            block = usual(steps, rng)
            return replace(block, targets=self.targets(block.targets))

        return retargeted if name == "stream" else usual

    def targets(self, usual: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class UnitVectors(Retargeted):
    """The stream's targets have length 1. That differs only where a scene holds several categories."""

    capacity = "high"

    def targets(self, usual: np.ndarray) -> np.ndarray:
        return usual / np.linalg.norm(usual, axis=1)[:, None]


class NoiseInStreamOnly(Variant):
    """The probe network and the cue meet no noise images."""

    changed = STAGES[1:]

    def recipe(self, name: str, plan: Recipe) -> Recipe:
        return plan if name == "stream" else recipes(self.settings.model_copy(update={"noise": False}))[name]


class CueDropout(Variant):
    """While the cue learns, a random half of the units on which it acts are silenced in each example."""

    changed = ("cue",)

    def sampler(self, name: str) -> Sampler:
        usual = super().sampler(name)

        def thinned(steps: int, rng: np.random.Generator) -> Block:
            block = usual(steps, rng)
            drives = block.inputs.take(block.rows, 0, aligned_zeros(len(block.rows), block.inputs.shape[1]))
            # No bias lifts such a drive over the threshold.
            drives -= np.float32(1e6) * rng.integers(0, 2, drives.shape, bool)
            return replace(block, inputs=drives, rows=np.arange(len(drives)))

        return thinned if name == "cue" else usual

    def stage(self, name: str) -> Stage:
        return replace(super().stage(name), context=self._doubled) if name == "cue" else super().stage(name)

    @contextmanager
    def _doubled(self) -> Iterator[None]:
        """The units that remain count twice."""
        weights = self.network.stream.output.weight.detach()
        weights *= 2
        yield
        weights /= 2


class OneHotCue(Variant):
    """None of the cue's weight is spread, in training or in the test."""

    changed = ("cue",)

    @cached_property
    def network(self) -> Network:
        network = super().network
        network.cue.smoothing = 0.0
        return network


class SmoothedInTest(Variant):
    """The uninformative cue is tested with 5% of its weight spread."""

    def conditions(self) -> Conditions:
        cue, usual = self.network.cue, super().conditions()
        trained, cue.smoothing = cue.smoothing, 0.05
        smoothed, cue.smoothing = super().conditions()["uninformative"], trained
        return {**usual, "uninformative": smoothed}


class SecondProbe(Variant):
    """A probe network from other random draws answers when there is no cue."""

    capacity, changed = "high", ("probe",)

    def seed(self, name: str, purpose: int) -> list[int]:
        return super().seed(name, purpose) + [1] * (name == "probe")

    def conditions(self) -> Conditions:
        return {"probe_only": super().conditions()["probe_only"]}
