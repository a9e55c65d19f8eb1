"""A site's memory, and the decision it makes from any feature vector: Eq. 1 and 2."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from lib.errors import BadInput

__all__ = ["Memory", "choose", "log_evidence", "memorise", "posterior"]

# Terms this far below the largest cannot change a float32 sum, and subnormal numbers are slow.
NEGLIGIBLE = np.float32(-60)


@dataclass(frozen=True)
class Memory:
    """Stored views, grouped by category. Build one with `memorise`.

    Attributes:
        views: (views, informative features), less what they all share.
        informative: (features,): True where the views differ. The others cancel in Eq. 2.
        common: (informative features,): the mean view.
        energies: (views,): the squared length of each row of `views`.
        starts: (categories + 1,): category r holds the rows starts[r] to starts[r + 1].
        size: M in Eq. 3.
        sparse: The views as they were given, if nine tenths of their values are zero.
    """

    views: np.ndarray
    informative: np.ndarray
    common: np.ndarray
    energies: np.ndarray
    starts: np.ndarray
    size: float
    sparse: csr_array | None = None


def memorise(features: np.ndarray, labels: np.ndarray, size: float | None = None) -> Memory:
    """Store `features` (views, ...) under `labels` (views,), which number the categories from 0.

    `size` is the effective number of items, M in Eq. 3; by default, the number of views.
    """
    labels = np.asarray(labels)
    if labels.shape != (len(features),) or labels.dtype.kind not in "iu" or np.any(labels < 0):
        raise BadInput(f"a memory of {len(features)} views needs as many whole labels, numbered from 0")
    categories, counts = np.unique(labels, return_counts=True)
    if len(categories) < 2 or categories[-1] != len(categories) - 1:
        raise BadInput("a memory needs two or more categories, with a view of each from 0 to the last")
    if size is not None and not 1 <= size < np.inf:
        raise BadInput(f"the size of a memory must be at least 1, not {size}")
    views = np.asarray(features, dtype=np.float32).reshape(len(labels), -1)
    if not np.isfinite(views).all():
        raise BadInput("the views of a memory must be finite")
    informative = (views != views[0]).any(axis=0)
    views = views.compress(informative, axis=1)[np.argsort(labels, kind="stable")]
    sparse = csr_array(views) if np.count_nonzero(views) < views.size / 10 else None
    # Distances do not change when the mean view is taken out, and float32 then keeps them exact even
    # for features with a large offset, such as a network's activations.
    common = views.mean(axis=0)
    views -= common
    energies = np.einsum("vf,vf->v", views, views, dtype=np.float64).astype(np.float32)
    starts = np.concatenate([[0], counts.cumsum()])
    return Memory(views, informative, common, energies, starts, size or len(labels), sparse)


def log_evidence(memory: Memory, features: np.ndarray, sigma: float, gain: float = 1.0) -> np.ndarray:
    """log Σ_V exp(−‖I − gain·V‖² / 2σ²) over each category's views V, up to a constant for each trial.

    The arguments are those of `posterior`.
    """
    return sum_by_category(memory, exponents(memory, features, sigma, gain))


def exponents(memory: Memory, features: np.ndarray, sigma: float, gain: float = 1.0) -> np.ndarray:
    """(views, trials): each term of `log_evidence`, before the exponential."""
    if not 0 < sigma < np.inf:
        raise BadInput(f"sigma must be above 0, not {sigma}")
    features = np.asarray(features, dtype=np.float32)
    width = int(np.prod(features.shape[1:]))
    if width != len(memory.informative):
        raise BadInput(f"the memory holds {len(memory.informative)} features a view, not {width}")
    seen = features.reshape(len(features), width).compress(memory.informative, axis=1)
    seen -= np.float32(gain) * memory.common
    seen *= np.float32(gain / sigma**2)
    # ‖I‖² is the same for every view, so one matrix product gives all the distances that matter.
    # The sparse views keep their mean, which also adds the same to each.
    scores = (memory.views if memory.sparse is None else memory.sparse) @ seen.T
    scores -= np.float32(gain**2 / (2 * sigma**2)) * memory.energies[:, None]
    return scores


def sum_by_category(memory: Memory, scores: np.ndarray) -> np.ndarray:
    """`exponents`, which it overwrites → `log_evidence`."""
    evidence = np.empty((len(memory.starts) - 1, scores.shape[1]))
    for category, block in enumerate(np.split(scores, memory.starts[1:-1])):
        peak = block.max(axis=0)
        if not np.isfinite(peak).all():
            raise BadInput("the features of a trial must be finite")
        block -= peak
        np.exp(np.maximum(block, NEGLIGIBLE, out=block), out=block)
        evidence[category] = peak + np.log(block.sum(axis=0), dtype=np.float64)
    return evidence.T


def posterior(memory: Memory, features: np.ndarray, sigma: float, gain: float = 1.0) -> np.ndarray:
    """Eq. 2 with the same prior for every view, (trials, categories).

    Args:
        memory: The stored views.
        features: (trials, ...): what the site sees.
        sigma: The noise SD.
        gain: Scales the memory to the contrast of the test.
    """
    evidence = log_evidence(memory, features, sigma, gain)
    odds = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def choose(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 1: `probabilities` (..., categories) → the answer (of equals, the first) and 1 − max p."""
    answers = probabilities.argmax(axis=-1)
    # Summing the others keeps uncertainties below 1e-16, which still decide races.
    others = np.arange(probabilities.shape[-1]) != answers[..., None]
    return answers, (probabilities * others).sum(axis=-1)
