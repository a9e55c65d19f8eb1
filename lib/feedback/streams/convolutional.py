"""The paper's stream with three convolutions, and the largest value of each map, for its first matrix."""

import math
from collections import OrderedDict

import numpy as np
import torch
from torch import nn

from lib.feedback.cues import Kind
from lib.feedback.streams import StreamKind, dense
from lib.stimuli.images import SIDE

__all__ = ["LAYERS"]

#: The rectifiers on which its cues act.
LAYERS = ("layer1", "layer2", "layer3")
_KINDS: tuple[Kind, ...] = ("feature", "location")


def build(hidden: int, categories: int) -> nn.Sequential:
    """The maps are 18, 8 and 6 units wide, and the last layer has `hidden` of them."""
    layers = OrderedDict(
        pixels=nn.Flatten(),
        image=nn.Unflatten(1, (1, SIDE, SIDE)),
        conv1=nn.Conv2d(1, 8, 6, stride=2),
        layer1=nn.ReLU(),
        conv2=nn.Conv2d(8, 16, 3, stride=2),
        layer2=nn.ReLU(),
        conv3=nn.Conv2d(16, hidden, 3),
        layer3=nn.ReLU(),
        pool=nn.AdaptiveMaxPool2d(1),
        pooled=nn.Flatten(),
        rectifier=nn.ReLU(),  # a negative gain can leave a whole map below zero
        output=nn.Linear(hidden, categories + 1),
    )
    return nn.Sequential(layers).to(memory_format=torch.channels_last)


@torch.no_grad()
def initialise(stream: nn.Module, seed: list[int]) -> None:
    """He-uniform convolutions with no biases, below the output layer of the dense stream of this seed."""
    *convolutions, weight, bias = stream.parameters()
    dense.xavier([torch.empty(weight.shape[1], SIDE * SIDE), weight, bias], seed)
    rng = np.random.default_rng([*seed, 1])
    for parameter in convolutions:
        limit = math.sqrt(6 / parameter[0].numel()) if parameter.ndim > 1 else 0
        parameter.copy_(torch.from_numpy(rng.uniform(-limit, limit, tuple(parameter.shape))))


KIND = StreamKind(
    build,
    LAYERS,
    other_cues={f"{kind}-{layer}": (kind, (layer,)) for kind in _KINDS for layer in LAYERS},
    initialise=initialise,
    prefix="conv",
    recipe="annealed",
)
