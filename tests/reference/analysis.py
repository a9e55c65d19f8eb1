"""Plain, slow versions of the similarity analysis, the untrained templates and the search."""

import numpy as np
import torch
from scipy.stats import kendalltau

from lib.feedback.cues import Templates
from lib.feedback.network import NO, YES


def similarity_matrix(means, others):
    categories = range(means.shape[1])
    means, others = np.asarray(means, float), np.asarray(others, float)  # SciPy keeps their precision
    return np.array(
        [
            [
                np.mean([kendalltau(means[half, i], others[1 - half, j]).statistic for half in (0, 1)])
                for j in categories
            ]
            for i in categories
        ]
    )


@torch.no_grad()
def category_means(network, objects, cues=None):
    """One cue for each object, or none."""
    activity = network.activity(network.drive(objects.images), None if cues is None else network.cue(cues))
    groups = [
        [(objects.sources % 2 == half) & (objects.labels == c) for c in range(network.categories)]
        for half in (0, 1)
    ]
    return np.array([[activity[group].mean(dim=0).numpy() for group in half] for half in groups])


@torch.no_grad()
def tuning_table(network, drive, labels):
    activity = drive.relu()
    right = network.stream.output(activity).argmax(dim=1) == labels
    return torch.stack([activity[right & (labels == c)].mean(dim=0) for c in range(network.categories)])


@torch.no_grad()
def gradient_pattern(network, drive, labels):
    """From the formula for the gradient of a softmax's cross-entropy."""
    output = network.stream.output
    slopes = (torch.eye(network.categories + 1)[labels] - output(drive.relu()).softmax(dim=1)) @ output.weight
    means = torch.stack([slopes[labels == c].mean(dim=0) for c in range(network.categories)])
    return means / means.abs().amax(dim=1, keepdim=True)


@torch.no_grad()
def search(shown, scheme, scales):
    """The torch model, once for each cell. The drive is computed only once."""
    trials, present = shown.trials, shown.trials.present
    probes = torch.tensor(trials.probes)
    drive, pattern = shown.drive[trials.scenes], scheme.pattern[probes]
    grid = np.empty((len(scales), len(scales)))
    for row, bias in enumerate(scales):
        biases = bias * scheme.unit * pattern
        for column, gain in enumerate(scales):
            gains = (gain * pattern).clamp(min=-1) if scheme.clipped else gain * pattern
            logits = shown.network.answer(drive, probes, Templates(biases, gains))
            yes = (logits[:, YES] > logits[:, NO]).double()
            grid[row, column] = 100 * (yes[present].mean() - yes[~present].mean())
    return grid
