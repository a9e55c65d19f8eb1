"""The record: the trained networks that the book reports, and how a chapter gets a network."""

import sys
from collections.abc import Iterable

from lib.durations import duration
from lib.feedback.devices import check_device
from lib.feedback.network_files import Trained, unpacked
from lib.feedback.progress import stage_seconds
from lib.feedback.settings import PAPER_SIZES, STAGES, Settings, recipes
from lib.feedback.training import network_entry, record_file, train
from lib.stimuli.fashion import CHECKSUM, identity
from lib.stimuli.images import Dataset
from lib.store import RECORD

__all__ = ["CAPACITIES", "announce_training", "get_network", "record_seeds"]

#: Of a stream trained on single sharp objects, and of one trained on the task.
CAPACITIES = ("low", "high")
WIDE = 1024  # from this many hidden units on: five seeds instead of twenty


def record_seeds(hidden: int) -> range:
    """The seeds that the record has of a dense network with this many `hidden` units."""
    return range(5 if hidden >= WIDE else 20)


def record_settings() -> list[Settings]:
    """The paper's six networks by seed, slowest first; then H = 32 with a cue of bias or gain alone."""
    paper = [
        Settings(hidden=hidden, capacity=capacity, seed=seed)
        for hidden in reversed(PAPER_SIZES)
        for capacity in reversed(CAPACITIES)
        for seed in record_seeds(hidden)
    ]
    halves = [
        Settings(hidden=32, capacity=capacity, seed=seed, templates=templates)
        for capacity in CAPACITIES
        for seed in record_seeds(32)
        for templates in ("bias", "gain")
    ]
    return sorted(paper, key=lambda settings: settings.seed) + halves


def get_network(settings: Settings, data: Dataset, device: str = "cpu") -> Trained:
    """The record's network if it has this one; otherwise it is trained, or taken from the user's cache.

    Args:
        settings: Which network.
        data: Its images.
        device: The torch device on which it is trained, if need be, and returned.
    """
    if _recorded(settings, data):
        if contents := network_entry(settings, data).read(RECORD):
            trained = unpacked(contents)
            trained.network.to(check_device(device))
            return trained
        print(
            f"{settings.name}: the record is damaged, or was made with other training code", file=sys.stderr
        )
    return train(settings, data, device)


def announce_training(design: Iterable[Settings], data: Dataset) -> None:
    """Say on stderr how long the networks of `design` that the record lacks will take to train on `data`."""
    missing = [each for each in dict.fromkeys(design) if not _recorded(each, data)]
    if not missing:
        return
    seconds = {}
    for each in missing:
        shared = each.model_copy(
            update={"templates": "both", "gain": "outside", "validity": 1.0, "groups": None}
        )
        for stage in recipes(each):
            seconds[shared if stage in STAGES[:2] else each, stage] = stage_seconds(
                each, stage, len(data.categories)
            )
    print(
        f"{len(missing)} networks are not in the record. Training them takes roughly "
        f"{duration(sum(seconds.values()))} on the CPU, less what the cache holds; smaller sizes, seeds or "
        "fraction take less. A stopped run resumes.",
        file=sys.stderr,
    )


def _recorded(settings: Settings, data: Dataset) -> bool:
    return (RECORD / record_file(settings)).exists() and identity(data.train) == CHECKSUM
