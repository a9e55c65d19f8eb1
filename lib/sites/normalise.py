"""The stages of the toy system: the raw image, centred on its centroid, turned to its principal axis."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lib.errors import BadInput
from lib.fast.letters import shift_images, turn_and_sample
from lib.sites.pathway import Stage
from lib.sites.pose import estimate_pose
from lib.sites.setting import Setting

__all__ = ["Frame", "sample"]


@dataclass(frozen=True)
class Frame:
    """A batch of images on its way along the pathway, with the normalisations found so far.

    Attributes:
        images: (trials, canvas, canvas).
        centroid: (trials, 2): pixels down and right, already taken out of `images`.
        axis: (trials,): degrees, taken out by `sample` and only at the pixels that it reads.
    """

    images: np.ndarray
    centroid: np.ndarray | None = None
    axis: np.ndarray | None = None


def centre(images: np.ndarray, centroid: np.ndarray, setting: Setting) -> np.ndarray:
    """Bring `centroid` (trials, 2) to the middle of `images` (trials, canvas, canvas). Zeros move in."""
    if centroid.shape != (len(images), 2) or not np.isfinite(centroid).all():
        raise BadInput("each image needs one finite centroid")
    shift = centroid if setting.interpolation == "bilinear" else centroid.round()
    whole = np.floor(shift)
    out = np.empty(images.shape, dtype=np.float32)
    shift_images(
        np.ascontiguousarray(images, np.float32), whole.astype(np.int64), np.float32(shift - whole), out
    )
    return out


def sample(frame: Frame, setting: Setting) -> np.ndarray:
    """Every step-th pixel of what the `frame` shows, by the step of `setting`: (trials, rows, rows)."""
    canvas, grid = frame.images.shape[1], slice(setting.step // 2, None, setting.step)
    if frame.axis is None:
        return frame.images[:, grid, grid]
    points = np.arange(canvas)[grid] - (canvas - 1) / 2
    return turn_and_sample(frame.images, np.radians(frame.axis), points, setting.interpolation != "nearest")


def _normalise_position(frame: Frame, setting: Setting) -> Frame:
    centroid = estimate_pose(frame.images, setting.blur, setting.threshold)[:, :2]
    return Frame(centre(frame.images, centroid, setting), centroid)


def _normalise_orientation(frame: Frame, setting: Setting) -> Frame:
    return replace(frame, axis=estimate_pose(frame.images, setting.blur, setting.threshold)[:, 2])


def normalise_alike(images: np.ndarray, frame: Frame, setting: Setting) -> Frame:
    """Other images, given the normalisations that were found for `frame`."""
    return replace(
        frame, images=images if frame.centroid is None else centre(images, frame.centroid, setting)
    )


def toy_pathway(setting: Setting) -> list[Stage]:
    """The three stages of the paper's Figure 1b. It takes images, (trials, canvas, canvas)."""
    raw, centred, upright = (partial(sample, setting=setting.changed(step=step)) for step in setting.steps)
    return [
        Stage("raw image", Frame, raw),
        Stage("centred", partial(_normalise_position, setting=setting), centred),
        Stage("centred and upright", partial(_normalise_orientation, setting=setting), upright),
    ]
