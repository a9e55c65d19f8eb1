"""Decision sites on named layers of any `torch.nn.Module`. The only part of `lib.sites` that needs torch."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from torch import Tensor, nn

from lib.errors import BadInput
from lib.layers import BATCH, MAX_VALUES, batches, checked_labels, find_layers, run_recording
from lib.sites.memory import Memory, choose, exponents, memorise, posterior, sum_by_category
from lib.sites.race import Delay, Race, race

__all__ = ["Sites", "attach_sites"]

_TRIALS = 512  # compared with a memory in one matrix product
_DELAY = Delay()


@dataclass(frozen=True)
class Sites:
    """`memories` and their `sigmas`, one for each site in the order of the race. `attach_sites` makes them.

    The other arguments are those of `attach_sites`.
    """

    module: nn.Module
    layers: tuple[str, ...]
    read: Callable[[Tensor], Tensor] | None = None
    batch: int = BATCH
    memories: tuple[Memory, ...] = ()
    sigmas: tuple[float, ...] = ()

    def posteriors(self, images: Tensor) -> np.ndarray:
        """Eq. 2 at every site for N `images`: (N, sites, categories)."""
        parts = []
        for features in self.features(images, _TRIALS):
            sites = zip(self.memories, features, self.sigmas, strict=True)
            parts.append(np.stack([posterior(*site) for site in sites], axis=1))
        return np.concatenate(parts)

    def race(self, images: Tensor, delay: Delay = _DELAY, lesions: Collection[int] = ()) -> Race:
        """Who answers each of `images` first, what and when. The other arguments are those of `race`."""
        return race(*choose(self.posteriors(images)), [each.size for each in self.memories], delay, lesions)

    @torch.no_grad()
    def features(self, images: Tensor, count: int) -> Iterator[list[np.ndarray]]:
        """What each site sees of `images`, (trials, features), for about `count` of them at a time."""
        held = []
        for shown in batches(self.module, images, self.batch):
            activities = chain(*run_recording(self.module, self.layers, shown)[1].values())
            seen = activities if self.read is None else map(self.read, activities)
            held.append([each.reshape(len(shown), -1).float().cpu().numpy() for each in seen])
            if (values := min(count, len(images)) * sum(each.shape[1] for each in held[0])) > MAX_VALUES:
                raise BadInput(
                    f"these layers give {values:,} activations, and the limit is {MAX_VALUES:,}: "
                    "use fewer images, or pool the layers with read="
                )
            if len(held) * self.batch >= count:
                yield [np.concatenate(site) for site in zip(*held, strict=True)]
                held = []
        if held:
            yield [np.concatenate(site) for site in zip(*held, strict=True)]


def attach_sites(
    module: nn.Module,
    layers: str | Iterable[str],
    study: tuple[Tensor, Any],
    validation: tuple[Tensor, Any],
    *,
    read: Callable[[Tensor], Tensor] | None = None,
    batch: int = BATCH,
) -> Sites:
    """Give each layer a memory of its activity, and fit its σ.

    Args:
        module: Any module.
        layers: The names of its layers, in the order of the race. One that runs several times in a pass,
            as a recurrent layer does, gets a site at each step.
        study: The images and labels to remember.
        validation: Those on which σ is fitted.
        read: Turns a layer's activity into what its site sees. By default, that is every unit.
        batch: Images at a time.
    """
    sites = Sites(module, tuple(find_layers(module, layers)), read, batch)
    studied, held_out = (checked_labels(*pair).numpy() for pair in (study, validation))
    memories = [memorise(seen, studied) for seen in next(sites.features(study[0], len(studied)))]
    with torch.no_grad():
        calls = run_recording(module, sites.layers, next(batches(module, study[0], 2)))[1]
    names = [name for name, steps in calls.items() for _ in steps]
    for name, memory in zip(names, memories, strict=True):
        if not memory.informative.any():
            raise BadInput(f"layer {name!r} responds alike to every studied image")
    features = next(sites.features(validation[0], len(held_out)))
    sigmas = [fit_sigma(memory, seen, held_out) for memory, seen in zip(memories, features, strict=True)]
    return replace(sites, memories=tuple(memories), sigmas=tuple(sigmas))


def fit_sigma(memory: Memory, features: np.ndarray, labels: np.ndarray) -> float:
    """The σ under which Eq. 2 gives the right categories the highest mean log probability."""
    if labels.max() >= len(memory.starts) - 1:
        raise BadInput(f"category {labels.max()} is among the validation images, but was not studied")
    spread = float(np.sqrt(memory.energies.mean()))
    at_spread = exponents(memory, features, spread)  # σ only scales them

    def loss(log_sigma: float) -> float:
        evidence = sum_by_category(memory, at_spread * np.float32(np.exp(-2 * log_sigma)))
        # Counting one error more than was seen keeps σ from going to zero when every answer is right.
        log_p, doubt = log_softmax(evidence, axis=1), 1 / (len(labels) + 2)
        second = np.partition(log_p, -2, axis=1)[:, -2]
        return float(-(1 - doubt) * log_p[np.arange(len(labels)), labels].mean() - doubt * second.mean())

    best = minimize_scalar(loss, bounds=np.log([0.003, 3]), method="bounded", options={"xatol": 0.01})
    return spread * float(np.exp(best.x))
