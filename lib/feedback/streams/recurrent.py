"""The paper's stream with connections among its hidden units. The cue acts at every step."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from lib.feedback.streams import StreamKind, dense
from lib.stimuli.images import PIXELS

__all__ = ["Recurrent"]


class Recurrent(nn.Module):
    """h₁ = relu(d), then hₜ = relu(d + U hₜ₋₁): a drive d (N, `units`) → the activity after `steps` steps."""

    def __init__(self, units: int, steps: int = 4) -> None:
        super().__init__()
        self.steps, self.lateral, self.rectifier = steps, nn.Linear(units, units, bias=False), nn.ReLU()

    def forward(self, drive: Tensor) -> Tensor:
        """The activity (N, units) at the last step, for a `drive` (N, units)."""
        activity = self.rectifier(drive)
        for _ in range(1, self.steps):
            activity = self.rectifier(drive + self.lateral(activity))
        return activity


def build(hidden: int, categories: int) -> nn.Sequential:
    layers = OrderedDict(
        pixels=nn.Flatten(),
        hidden=nn.Linear(PIXELS, hidden),
        loop=Recurrent(hidden),
        output=nn.Linear(hidden, categories + 1),
    )
    return nn.Sequential(layers)


def initialise(stream: nn.Module, seed: list[int]) -> None:
    """It starts as the dense stream of this seed, with no recurrence."""
    weight, bias, lateral, *output = stream.parameters()
    dense.xavier([weight, bias, *output], seed)
    torch.nn.init.zeros_(lateral)


# Dropout doubles the gain of the loop at every step, and SGD diverges unless the loop itself cannot amplify.
KIND = StreamKind(build, ("loop.rectifier",), initialise=initialise, max_norms={"loop.lateral.weight": 1})
