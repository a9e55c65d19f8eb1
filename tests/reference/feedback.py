"""The model's equations on a dictionary of weights, trained by `torch.optim.SGD`."""

from itertools import pairwise

import numpy as np
import torch

from tests.reference.stimuli import random_scene


def layer(weights, name, inputs):
    return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def probe_logits(weights, probabilities, probes, mask=1):
    question = torch.eye(probabilities.shape[1] - 1)[probes]
    hidden = layer(weights, "probe.hidden", torch.cat([probabilities, question], dim=1)).relu()
    return layer(weights, "probe.output", hidden * mask)


def answer_logits(weights, drive, probes, cues=None, gain="outside", mask=1):
    hidden = drive.relu()
    if cues is not None:
        outputs = len(weights["cue.bias"])
        code = 0.99 * torch.eye(outputs)[cues] + 0.01 / outputs
        biased, factor = drive + code @ weights["cue.bias"], 1 + code @ weights["cue.gain"]
        hidden = biased.relu() * factor if gain == "outside" else (biased * factor).relu()
    return probe_logits(weights, layer(weights, "stream.output", hidden * mask).softmax(dim=1), probes)


def sgd(weights, learning, rate, block, gain="outside", kind=torch.optim.SGD, clip=0):
    """Update the weights whose names start with `learning`, in place. Returns each update's loss."""
    parameters = [tensor.requires_grad_() for name, tensor in weights.items() if name.startswith(learning)]
    optimiser = kind(parameters, lr=rate)
    outputs, hidden = weights["cue.bias"].shape
    losses = []
    for start, end in pairwise(block.bounds):
        inputs, targets = (
            torch.tensor(block.inputs[block.rows[start:end]]),
            torch.tensor(block.targets[start:end]),
        )
        if block.keep is not None:
            mask = torch.tensor(np.unpackbits(block.keep[start:end], axis=1, bitorder="little")) / 0.5
        if learning == "stream":
            logits = layer(
                weights, "stream.output", layer(weights, "stream.hidden", inputs).relu() * mask[:, :hidden]
            )
        elif learning == "probe":
            logits = probe_logits(weights, inputs[:, :outputs], block.probes[start:end], mask)
        else:
            logits = answer_logits(
                weights, inputs[:, :hidden], block.probes[start:end], block.cues[start:end], gain
            )
        loss = torch.nn.functional.cross_entropy(logits, targets)
        optimiser.zero_grad()
        if clip:
            wanted = targets if targets.ndim == 2 else torch.eye(2)[targets]
            (-(wanted * logits.softmax(dim=1).clamp(min=clip).log()).sum(dim=1).mean()).backward()
        else:
            loss.backward()
        optimiser.step()
        losses.append(loss.item())
    for tensor in parameters:
        tensor.requires_grad_(False)
    return np.array(losses)


def performance(weights, source, count, rng):
    """TP − FP with no cue, the uninformative cue and the informative one, on scenes from the SciPy loop."""
    images, present = zip(*(random_scene(source, rng) for _ in range(count)), strict=True)
    drive = layer(weights, "stream.hidden", torch.tensor(np.array(images), dtype=torch.float32).flatten(1))
    rates = []
    for wanted in (True, False):
        probes = np.array([rng.choice(np.flatnonzero(row == wanted)) for row in present])
        conditions = None, np.full(count, len(source.categories)), probes
        rates.append(
            [(answer_logits(weights, drive, probes, cues).argmax(1) == 0).sum() for cues in conditions]
        )
    return 100 * np.subtract(*rates) / count
