"""The toy system of Tjan (2000), one trial at a time, in plain SciPy and double precision."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

MEAN_LUMINANCE, SIGMA = 48, 10


def place(glyph, offset, canvas):
    """The glyph, `offset` pixels down and right of the centre of a blank canvas."""
    side = len(glyph)
    page = np.zeros((canvas + 2 * side, canvas + 2 * side))
    top, left = (len(page) - side) // 2 + np.asarray(offset)
    page[top : top + side, left : left + side] = glyph
    return page[side:-side, side:-side]


def pose(image, blur, threshold):
    """The centroid (down, right) from the image's centre, and the principal axis in degrees from vertical."""
    profile = ndimage.gaussian_filter(image, blur, mode="constant", truncate=3)
    if threshold is not None:
        kernel = ndimage.gaussian_filter1d(np.eye(1, 51, 25)[0], blur, truncate=3) if blur else np.ones(1)
        profile = np.maximum(profile - threshold * SIGMA * np.linalg.norm(np.outer(kernel, kernel)), 0)
    if profile.sum() <= 0:
        return np.zeros(2), 0.0
    centroid = np.clip(ndimage.center_of_mass(profile), 0, len(image) - 1)
    away = np.indices(image.shape).reshape(2, -1) - centroid[:, None]
    down, right = np.linalg.eigh(away * profile.ravel() @ away.T)[1][:, -1]
    return centroid - (len(image) - 1) / 2, (np.degrees(np.arctan2(right, down)) + 90) % 180 - 90


def features(image, setting, seen=None):
    """What the three sites read from `image`, when the pose is estimated from `seen` (by default, itself)."""
    shift_order, turn_order = {"nearest": (0, 0), "mixed": (0, 1), "bilinear": (1, 1)}[setting.interpolation]
    centroid, _ = pose(image if seen is None else seen, setting.blur, setting.threshold)
    centroid = centroid if shift_order else centroid.round()
    centred = ndimage.shift(image, -centroid, order=shift_order)
    seen = centred if seen is None else ndimage.shift(seen, -centroid, order=shift_order)
    _, angle = pose(seen, setting.blur, setting.threshold)
    upright = ndimage.rotate(centred, -angle, reshape=False, order=turn_order)
    steps = setting.step, setting.step_2 or setting.step, setting.step_3 or setting.step
    grids = (slice(step // 2, None, step) for step in steps)
    return [each[grid, grid].ravel() for each, grid in zip((image, centred, upright), grids, strict=True)]


def study(inks, noises, setting):
    """Each site's noise-free views at unit contrast, (views, features), posed as they were seen in noise."""
    stored = []
    for ink, noise in zip(inks, noises, strict=True):
        seen = MEAN_LUMINANCE * setting.study_contrast / 100 * ink + noise
        stored.append(features(MEAN_LUMINANCE * ink, setting, seen))
    return [np.array(site) for site in zip(*stored, strict=True)]


def trial(image, memories, sizes, letters, setting):
    """Each site's answer, uncertainty and time. Memories are at the image's contrast, letter by letter."""
    answers, uncertainties = [], []
    for vector, memory in zip(features(image, setting), memories, strict=True):
        distances = cdist(vector[None], memory, "sqeuclidean").reshape(letters, -1)
        evidence = logsumexp(-distances / (2 * SIGMA**2), axis=1)
        answers.append(evidence.argmax())
        uncertainties.append(np.exp(logsumexp(np.delete(evidence, answers[-1])) - logsumexp(evidence)))
    return (
        answers,
        uncertainties,
        np.sqrt(uncertainties) + setting.h2 * np.log(sizes) + [0, setting.h0_2, setting.h0_3],
    )
