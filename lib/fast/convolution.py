"""A convolution whose backward pass skips the zeros of its gradient.

Below rectifiers and a maximum over each map, few units have any gradient, yet torch visits them all.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lib.fast.simd import LANES, compiled, load, splat, store
from lib.layers import wrapped


def skipping_zeros[Batch](stream: nn.Module, loss: Callable[[Batch], Tensor]) -> Callable[[Batch], Tensor]:
    """The same `loss`, for a `stream` on the CPU."""
    wrappers = {name: partial(_convolve, layer) for name, layer in stream.named_modules() if _fits(layer)}

    def skipping(batch: Batch) -> Tensor:
        with wrapped(stream, wrappers):
            return loss(batch)

    return skipping


def _fits(layer: nn.Module) -> bool:
    """Whether each row of a patch is one run of whole vectors, as `_spread` assumes."""
    if not isinstance(layer, nn.Conv2d) or layer.in_channels % LANES:
        return False
    return (layer.padding, layer.dilation, layer.groups) == ((0, 0), (1, 1), 1)


def _convolve(layer: nn.Conv2d, _: object, maps: Tensor) -> Any:
    return _Convolution.apply(maps, layer.weight, layer.bias, layer.stride)


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weights: Tensor, bias: Tensor, stride: tuple[int, int]) -> Tensor:
        context.save_for_backward(maps, weights)
        context.stride = stride
        return torch.conv2d(maps, weights, bias, stride)

    @staticmethod
    def backward(context: Any, *gradient: Tensor) -> tuple[Tensor | None, ...]:
        errors, maps, weights = (
            each.detach().permute(0, 2, 3, 1).contiguous().numpy()
            for each in (*gradient, *context.saved_tensors)
        )
        # Where each position's patch begins in the flattened maps.
        steps = np.array(maps.strides[:3]) // maps.itemsize * (1, *context.stride)
        corners = sum(map(np.multiply, np.indices(errors.shape[:3], sparse=True), steps))
        spread = partial(_spread, errors.ravel(), np.flatnonzero(errors != 0), np.ravel(corners))

        def through(to_maps: bool) -> Tensor:
            found = np.zeros_like(maps if to_maps else weights)
            spread(*((found, weights) if to_maps else (maps, found)), to_maps)
            return torch.from_numpy(found).permute(0, 3, 1, 2)

        for_maps, for_weights, for_bias, _ = context.needs_input_grad
        return (
            through(to_maps=True) if for_maps else None,
            through(to_maps=False) if for_weights else None,
            gradient[0].sum(dim=(0, 2, 3)) if for_bias else None,
            None,
        )


@compiled
def _spread(
    errors: np.ndarray,
    nonzero: np.ndarray,
    corners: np.ndarray,
    maps: np.ndarray,
    weights: np.ndarray,
    to_maps: bool,
) -> None:
    """Add each error times its kernel to its patch of the maps, or times its patch to its kernel."""
    kernels, rows, columns, depth = weights.shape
    run, pitch = columns * depth, maps.shape[2] * depth
    for unit in nonzero:
        position, kernel = divmod(unit, kernels)
        error = splat(errors[unit])
        for row in range(rows):
            patch, weight = corners[position] + row * pitch, (kernel * rows + row) * run
            for at in range(0, run, LANES):
                seen, weighed = load(maps, patch + at), load(weights, weight + at)
                if to_maps:
                    store(maps, patch + at, seen + error * weighed)
                else:
                    store(weights, weight + at, weighed + error * seen)
