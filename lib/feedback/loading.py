"""Blocks of examples as tensors on a device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from lib.feedback.batches import Block


class Loader:
    """Stacks blocks, one for each network. Blocks of one size always go into the same tensors."""

    def __init__(self, device: torch.device) -> None:
        self.device, self._pools, self._stacks = device, dict[int, Tensor](), dict[int, dict[str, Tensor]]()

    def __call__(self, blocks: Sequence[Block]) -> dict[str, Tensor]:
        """(blocks, examples, ...) under the names of `Block`. `keep` has a column a unit."""
        stacks = self._stacks.setdefault(len(blocks[0].rows), {})

        def place(name: str, number: int, like: Tensor) -> Tensor:
            if name not in stacks:
                shape = (len(blocks), len(blocks[0].rows), *like.shape[1:])
                stacks[name] = torch.empty(shape, dtype=like.dtype, device=self.device)
            return stacks[name][number]

        for number, block in enumerate(blocks):
            keep = None if block.keep is None else np.unpackbits(block.keep, axis=1, bitorder="little")
            arrays = {"targets": block.targets, "keep": keep, "probes": block.probes, "cues": block.cues}
            for name, array in arrays.items():
                if array is not None:
                    place(name, number, values := torch.from_numpy(array)).copy_(values)
            pool, rows = self._pool(number, block), torch.from_numpy(block.rows).to(self.device)
            torch.index_select(pool, 0, rows, out=place("inputs", number, pool))
        return stacks

    def _pool(self, number: int, block: Block) -> Tensor:
        """A GPU is sent the rows that never change only once."""
        inputs = torch.from_numpy(block.inputs)
        if self.device.type == "cpu" or not block.fixed or number not in self._pools:
            self._pools[number] = inputs.to(self.device)
        else:
            self._pools[number][block.fixed :] = inputs[block.fixed :]
        return self._pools[number]
