"""A shift that loses nothing, and a loss with no shift, for high-capacity streams of 32 units."""

import numpy as np
import pandas as pd
import torch

from lib.feedback.settings import STAGES, Settings
from lib.feedback.stages import Stage
from lib.feedback.variants import Retargeted, Variant
from lib.stimuli.images import SIDE, Dataset
from lib.stimuli.scenes import make_scenes
from lib.studies.cases import Case, scores_of, study_of
from lib.studies.sensitivity import ARMS

__all__ = ["measurements"]

SEEDS = 10


class Shifted(Variant):
    """Once the stream has learned, every image reaches it changed. Changing its first layer does the same."""

    changed = STAGES[1:]

    def stage(self, name: str) -> Stage:
        if name == "probe":
            layer = self.network.stream.hidden
            self.shift(layer.weight.detach().view(-1, SIDE, SIDE), layer.bias.detach())
        return super().stage(name)

    def shift(self, weights: torch.Tensor, biases: torch.Tensor) -> None:
        raise NotImplementedError


class Inverted(Shifted):
    """Contrast is reversed about the scenes' mean luminance m: a pixel x becomes 2m − x."""

    def shift(self, weights: torch.Tensor, biases: torch.Tensor) -> None:
        mean = make_scenes(self.source, 1000, np.random.default_rng(0)).images.mean()
        biases += 2 * float(mean) * weights.sum(dim=(1, 2))
        weights.neg_()


class UpsideDown(Shifted):
    """The rows are in reverse order."""

    def shift(self, weights: torch.Tensor, biases: torch.Tensor) -> None:
        weights.copy_(weights.flip(1))


class CoarseLabels(Retargeted):
    """The stream is told only whether a category's number is even or odd.

    In Fashion-MNIST that sets tops and bags against trousers, dresses and shoes.
    """

    def targets(self, usual: np.ndarray) -> np.ndarray:
        groups = np.append(np.arange(self.network.categories) % 2, 2)  # "none of these" stays apart
        alike = np.equal.outer(groups, groups)
        return usual @ (alike / alike.sum(axis=1)).astype(np.float32)


VARIANTS = {"unchanged": Variant, "inverted": Inverted, "upside-down": UpsideDown, "coarse": CoarseLabels}


def design(seeds: int = SEEDS, fraction: float = 1.0) -> list[Case]:
    arms = {"decoder": ARMS["decoder"]}
    return [
        Case(name, Settings(hidden=32, capacity="high", seed=seed, fraction=fraction), variant, arms)
        for seed in range(seeds)
        for name, variant in VARIANTS.items()
    ]


def measurements(
    data: Dataset, seeds: int = SEEDS, fraction: float = 1.0, device: str = "cpu"
) -> pd.DataFrame:
    """A row for each variant and seed, with TP − FP under the paper's conditions and by a deep `decoder`.

    What the record lacks for these `data`, `seeds` and `fraction` is trained, the decoders on the `device`.
    """
    return scores_of(STUDY, design(seeds, fraction), data, device).droplevel(["capacity", "hidden"])


STUDY = study_of("shifts", design)
