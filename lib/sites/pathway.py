"""A pathway is a list of stages, each feeding the next; a site reads the output of one stage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from lib.errors import BadInput
from lib.sites.memory import Memory, choose, posterior

__all__ = ["Stage", "decide", "propagate", "represent"]


@dataclass(frozen=True)
class Stage:
    """A stage called `name`.

    `transform` takes a batch from the stage before, and `read` turns its output into (trials, ...).
    """

    name: str
    transform: Callable[[Any], Any]
    read: Callable[[Any], np.ndarray] = np.asarray


def propagate(pathway: Sequence[Stage], batch: Any) -> list[Any]:
    """The output of every stage of `pathway` for a `batch`."""
    outputs = []
    for stage in pathway:
        batch = stage.transform(batch)
        outputs.append(batch)
    return outputs


def represent(pathway: Sequence[Stage], batch: Any) -> list[np.ndarray]:
    """The features that the site on each stage of `pathway` sees of a `batch`."""
    return [stage.read(output) for stage, output in zip(pathway, propagate(pathway, batch), strict=True)]


def decide(
    memories: Sequence[Memory],
    features: Sequence[np.ndarray],
    sigma: float | Sequence[float],
    gain: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Every site's answer and uncertainty, each (trials, sites).

    Args:
        memories: One a site.
        features: What each site sees, as from `represent`.
        sigma: One noise SD, or one a site.
        gain: Scales the memories to the contrast of the test.
    """
    sigmas = np.ravel(sigma) if np.ndim(sigma) else np.full(len(memories), sigma)
    if not 0 < len(memories) == len(features) == len(sigmas):
        raise BadInput("there must be one memory, one set of features and one sigma for each site")
    if len({len(memory.starts) for memory in memories}) > 1:
        raise BadInput("every site's memory must hold the same categories")
    sites = zip(memories, features, sigmas, strict=True)
    return choose(np.stack([posterior(memory, seen, sd, gain) for memory, seen, sd in sites], axis=1))
