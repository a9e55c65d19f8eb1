"""The trials that people get. A scene has a version for each cell of the design, and a person meets one."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lib.errors import BadInput
from lib.feedback.questions import Trials, probed_scenes
from lib.stimuli.export import as_greys
from lib.stimuli.images import OBJECT_SIDE, SIDE, Dataset, ImageSet
from lib.stimuli.scenes import FULL_RANGE, SceneRange, Scenes
from lib.store import digest, short_key

__all__ = ["Design", "Experiment", "make_experiment"]

# A scene's versions. In `detect` each condition has one with an absent probe, and one with a present probe.
CELLS = {
    "detect": ("uninformative", "uninformative", "informative", "informative"),
    "name": ("neutral", "valid", "invalid"),
}
READY = "Ready?"
KEYS = "1234567890qwertyuiopasdfghjklzxcvbnm"
NAME_NOISE = 0.05  # as in the chapter on cued sites
MASKS, TILE = 8, 5
MAX_TRIALS = 500_000
RANGES = {
    "count": (4, 2000),
    "participants": (1, 1000),
    "seed": (0, 2**32 - 1),
    "noise": (0, 1),
    "practice": (0, 100),
    "block": (1, 2000),
    "enlargement": (1, 50),
    **dict.fromkeys(("cue_ms", "scene_ms", "limit_ms"), (1, 60_000)),
    **dict.fromkeys(("gap_ms", "mask_ms", "pause_ms"), (0, 60_000)),
}


@dataclass(frozen=True)
class Design:
    """What is chosen about an experiment.

    Attributes:
        task: "detect" a probed category in a scene, or "name" its one object.
        count: Trials a participant, each on another scene.
        participants: How many lists of trials there are.
        seed: Of the scenes, the probes and the lists.
        objects: Fixes the number in every scene of `detect`. None draws 1 to 4.
        blur: Fixes the blur SD, in pixels. None draws 0 to 4.
        noise: The SD of pixel noise, where white is 1. None is 0 in `detect` and 0.05 in `name`.
        practice: Trials with feedback, on other pictures.
        block: Trials between breaks.
        enlargement: CSS pixels to a pixel of the scene.
        cue_ms: How long the cue is shown.
        gap_ms: The fixation cross after it.
        scene_ms: The scene.
        mask_ms: The mask.
        limit_ms: The longest wait for an answer.
        pause_ms: The blank before each trial.
    """

    task: str = "detect"
    count: int = 200
    participants: int = 24
    seed: int = 0
    objects: int | None = None
    blur: float | None = None
    noise: float | None = None
    practice: int = 12
    block: int = 50
    enlargement: int = 7
    cue_ms: int = 700
    gap_ms: int = 300
    scene_ms: int = 200
    mask_ms: int = 200
    limit_ms: int = 5000
    pause_ms: int = 400

    def __post_init__(self) -> None:
        if self.task not in CELLS:
            raise BadInput(f"task must be {' or '.join(CELLS)}, not {self.task!r}")
        for name, (low, high) in RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise BadInput(f"{name} must be from {low:,} to {high:,}, not {value}")
        if self.count * self.participants > MAX_TRIALS:
            raise BadInput(f"count × participants must be at most {MAX_TRIALS:,}")
        if self.task == "name" and self.objects not in (None, 1):
            raise BadInput(f"the task name shows one object, not {self.objects}")
        if self.task == "name" and self.limit_ms <= self.scene_ms + self.mask_ms:
            raise BadInput(
                "in name, limit_ms counts from the scene's onset, so it must outlast scene and mask"
            )
        SceneRange.fixed(self.objects, self.blur)

    @property
    def noise_sd(self) -> float:
        """That of the pixel noise, with the task's default filled in."""
        return NAME_NOISE * (self.task == "name") if self.noise is None else self.noise

    @property
    def black(self) -> float:
        """The value that is shown as black. It lies below 0, or half of the noise would be cut off."""
        return -3 * self.noise_sd


@dataclass(frozen=True)
class Experiment:
    """Everything that is shown. `make_experiment` draws it.

    Attributes:
        name: Such as `detect-3fa9c2d1`. It differs with anything that a participant could notice.
        design: What was chosen.
        categories: Their names.
        checksum: Identifies the pictures, as in a `Dataset`.
        pictures: (scenes, 40, 40) uint8: scenes, practice, masks, and an example of each category.
        versions: A row for each version of each scene: scene, mask, objects, blur, cell, present, and
            as numbers of categories, cue (the last is "Ready?") and target (the probe, or the one object).
        lists: (participants, count): the versions that each participant gets, in order.
        practice: Those that everyone gets first.
    """

    name: str
    design: Design
    categories: tuple[str, ...]
    checksum: str
    pictures: np.ndarray
    versions: pd.DataFrame
    lists: np.ndarray
    practice: np.ndarray

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """All of it that is not text."""
        columns = {f"versions.{name}": column.to_numpy() for name, column in self.versions.items()}
        return {"pictures": self.pictures, "lists": self.lists, "practice": self.practice} | columns

    @property
    def keys(self) -> tuple[str, ...]:
        """Those of No and Yes, or that of each category. Digits and letters are named by their own."""
        if self.design.task == "detect":
            return "n", "y"
        own = tuple(name.lower() for name in self.categories)
        return own if len(set(own) & set(KEYS)) == len(own) else tuple(KEYS[: len(own)])

    @property
    def files(self) -> list[str]:
        """Of the pictures, within the experiment's folder."""
        counts = {"scene": self.design.count, "practice": self.design.practice, "mask": MASKS}
        counts["example"] = len(self.categories)
        return [
            f"images/{kind}-{number:04d}.png" for kind, count in counts.items() for number in range(count)
        ]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The versions in words, as the lists of trials have them."""
        versions, files = self.versions, np.array(self.files)
        shown = {
            "image_file": files[versions["scene"]],
            "mask_file": files[versions["mask"]],
        }
        words = in_words(versions, self.design.task, self.categories, self.keys)
        return versions[["scene", "objects", "blur"]].assign(**words, **shown)

    def trials(self) -> pd.DataFrame:
        """A row for each trial of each participant, both numbered from 1."""
        participant, trial = 1 + np.indices(self.lists.shape).reshape(2, -1)
        ids = [f"{self.name}-p{each}-t{number}" for each, number in zip(participant, trial, strict=True)]
        numbers = pd.DataFrame({"participant": participant, "trial": trial, "trial_id": ids})
        return numbers.join(self.table.iloc[self.lists.ravel()].reset_index(drop=True))


def make_experiment(design: Design, data: Dataset) -> Experiment:
    """Draw the trials of this `design` from the test pictures of `data`, and the practice from validation.

    Within a list the cells are equally frequent. From list to list each scene moves on by one cell.
    """
    task, cells = design.task, len(CELLS[design.task])
    if task == "name" and len(data.categories) > len(KEYS):
        raise BadInput(f"the task name has keys for {len(KEYS)} categories, not {len(data.categories)}")
    scene_range = SceneRange.fixed(1 if task == "name" else design.objects, design.blur)
    rng, images, versions = np.random.default_rng([design.seed, 3]), list[np.ndarray](), []
    for source, count in ((data.test, design.count), (data.validation, design.practice)):
        for scenes, trials in probed_scenes(source, count, design.seed, scene_range) if count else ():
            versions.append(_versions(task, scenes, trials))
            versions[-1]["scene"] += sum(map(len, images))
            images.append(scenes.images)
    shown = np.concatenate(images)
    shown += design.noise_sd * rng.standard_normal(shown.shape, np.float32)
    examples = _typical(data.train) / np.float32(255)
    examples = np.pad(examples, ((0, 0), *[[(SIDE - OBJECT_SIDE) // 2] * 2] * 2))
    pictures = as_greys(np.concatenate([shown, _masks(shown, rng), examples]), design.black)

    def listed(scenes: np.ndarray, shift: int) -> np.ndarray:
        return rng.permutation(cells * scenes + (scenes + shift) % cells)

    lists = np.array([listed(np.arange(design.count), shift) for shift in range(design.participants)])
    practice = listed(design.count + np.arange(design.practice), 0)
    table = pd.concat(versions, ignore_index=True)
    table["mask"] = len(shown) + table["scene"] // cells % MASKS  # every mask follows every cell
    experiment = Experiment("", design, data.categories, data.checksum, pictures, table, lists, practice)
    key = short_key([asdict(design), data.categories, digest(experiment.arrays)])
    return replace(experiment, name=f"{task}-{key[:8]}")


def _versions(task: str, scenes: Scenes, trials: Trials) -> pd.DataFrame:
    scene, cell = np.indices((len(scenes), len(CELLS[task]))).reshape(2, -1)
    there, absent = trials.probes.reshape(-1, 2)[scene].T
    ready = scenes.present.shape[1]
    if task == "detect":
        present = cell % 2 == 1
        target = np.where(present, there, absent)
        cue = np.where(cell >= 2, target, ready)
    else:
        present, target, cue = cell == 1, there, np.choose(cell, [ready, there, absent])
    facts = {"scene": scene, "objects": scenes.object_counts[scene], "blur": scenes.blur[scene]}
    return pd.DataFrame(facts | {"cell": cell, "present": present, "cue": cue, "target": target})


def in_words(
    versions: pd.DataFrame, task: str, categories: tuple[str, ...], keys: tuple[str, ...] = ("n", "y")
) -> dict[str, np.ndarray]:
    names, detect = np.array([*categories, READY]), task == "detect"
    return {
        "condition": np.array(CELLS[task])[versions["cell"]],
        "cue": names[versions["cue"]],
        "probe" if detect else "target": names[versions["target"]],
        "present": versions["present"].to_numpy(),
        "correct_key": np.array(keys)[versions["present" if detect else "target"].astype(int)],
    }


def _typical(source: ImageSet) -> np.ndarray:
    """Of each category's first pictures, the one that is nearest to their mean."""
    kinds = (
        source.images[np.flatnonzero(source.labels == each)[:200]] for each in range(len(source.categories))
    )
    return np.array([own[np.square(own - own.mean(axis=0)).sum(axis=(1, 2)).argmin()] for own in kinds])


def _masks(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Patchworks of the brighter tiles of the scenes, so that a mask covers all four quadrants."""
    across = SIDE // TILE
    tiles = images.reshape(-1, across, TILE, across, TILE).swapaxes(2, 3).reshape(-1, TILE, TILE)
    brighter = tiles[tiles.mean(axis=(1, 2)).argsort(kind="stable")[-len(tiles) // 4 :]]
    return rng.choice(brighter, (MASKS, across, across)).swapaxes(2, 3).reshape(MASKS, SIDE, SIDE)


def one_list(
    source: ImageSet, count: int, seed: int = 0, scene_range: SceneRange = FULL_RANGE
) -> Iterator[tuple[Scenes, dict[str, np.ndarray]]]:
    """A version of `detect` for each of any number of scenes. Every four scenes have the four cells."""
    rng = np.random.default_rng([seed, 2])
    for scenes, trials in probed_scenes(source, count, seed, scene_range):
        cells = rng.random((len(scenes) // 4 + 1, 4)).argsort(axis=1).ravel()[: len(scenes)]
        chosen = _versions("detect", scenes, trials).iloc[4 * np.arange(len(scenes)) + cells]
        yield scenes, in_words(chosen, "detect", source.categories)
