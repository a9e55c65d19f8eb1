"""The choices that Tjan (2000) leaves open, and the two settings that the book reports."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from lib.errors import BadInput
from lib.sites.race import Delay
from lib.stimuli.letters import LETTER_SPAN

__all__ = ["CALIBRATED", "LITERAL", "Setting"]

WHOLE, FRACTIONAL = int | np.integer, float | np.floating
RANGES = {
    "canvas": (96, 256),
    "spacing": (2, 40),
    "angle_step": (1, 72),
    "step": (1, 16),
    "blur": (0, 8),
    "threshold": (0, 10),
    "study_contrast": (1, 100),
    "h2": (0, 1000),
    "step_2": (1, 16),
    "step_3": (1, 16),
    "memory_contrast": (1, 100),
    "h0_2": (0, 1000),
    "h0_3": (0, 1000),
}
IN_PIXELS = ("canvas", "spacing", "step", "step_2", "step_3")
OPTIONAL = ("threshold", "step_2", "step_3", "memory_contrast")
OPTIONS = {
    "interpolation": ("nearest", "mixed", "bilinear"),
    "memory": ("all", "distinct"),
    "sigma": ("nominal", "true"),
    "new_views": ("midway", "anywhere", "outside"),
}


def smallest_canvas(spacing: int, new_views: str) -> int:
    """The even side that just holds a letter at every position."""
    side = LETTER_SPAN + (5 if new_views == "outside" else 4) * spacing
    return side + side % 2


@dataclass(frozen=True)
class Setting:
    """The constants of the toy system. The defaults are the most literal reading of the paper.

    Attributes:
        canvas: The side of the image, in pixels.
        spacing: Pixels between studied positions.
        angle_step: Degrees between studied orientations.
        step: A site reads every step-th pixel, with no averaging.
        interpolation: "nearest", "bilinear", or "mixed", which centres by whole pixels and turns bilinearly.
        blur: The SD in pixels of a blur before the pose is estimated.
        threshold: Only what exceeds this many SDs of the blurred noise counts towards the pose. None takes
            moments of the signed contrast.
        study_contrast: The contrast of the studied views, in percent.
        memory: Each site keeps "all" the studied views, or only the M "distinct" ones.
        h2: The cost in time of a large memory in Eq. 3, with h1 = 1, and h0 = 0 at site 1.
        step_2: Site 2's own step. None takes `step`.
        step_3: Likewise for site 3.
        memory_contrast: The sites keep their memories at this contrast, in percent. None tells them the
            contrast of each test.
        sigma: Every site assumes the "nominal" SD of the image's noise, or the "true" one of what it reads,
            which interpolation has smoothed.
        new_views: "midway" between studied ones, "anywhere" among them, or half a step "outside" their range.
        h0_2: The time that centring takes. This is the paper's own suggested extension.
        h0_3: Likewise, the time that centring and turning take together.
    """

    canvas: int = 128
    spacing: int = 10
    angle_step: float = 30
    step: int = 4
    interpolation: str = "bilinear"
    blur: float = 0
    threshold: float | None = None
    study_contrast: float = 30
    memory: str = "all"
    h2: float = 0.01
    step_2: int | None = None
    step_3: int | None = None
    memory_contrast: float | None = None
    sigma: str = "nominal"
    new_views: str = "midway"
    h0_2: float = 0
    h0_3: float = 0

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value, whole = getattr(self, name), name in IN_PIXELS
            if name in OPTIONAL and value is None:
                continue
            if isinstance(value, bool) or not isinstance(value, WHOLE if whole else WHOLE | FRACTIONAL):
                raise BadInput(f"{name} must be a {'whole ' * whole}number, not {value!r}")
            if not low <= value <= high:
                raise BadInput(f"{name} must be from {low} to {high}, not {value}")
        for name, options in OPTIONS.items():
            if getattr(self, name) not in options:
                raise BadInput(f"{name} must be one of {', '.join(options)}, not {getattr(self, name)!r}")
        if self.canvas % 2:
            raise BadInput(f"canvas must be even, not {self.canvas}")
        if self.canvas < (needed := smallest_canvas(self.spacing, self.new_views)):
            raise BadInput(f"a spacing of {self.spacing} needs a canvas of {needed}, not {self.canvas}")

    @property
    def delay(self) -> Delay:
        """The constants of Eq. 3."""
        return Delay(h0=(0, self.h0_2, self.h0_3), h2=self.h2)

    @property
    def steps(self) -> tuple[int, int, int]:
        """Each site's step."""
        return self.step, self.step_2 or self.step, self.step_3 or self.step

    def changed(self, /, **changes: Any) -> Setting:
        """A copy with these `changes` to its fields."""
        names = [field.name for field in fields(self)]
        for name in changes:
            if name not in names:
                raise BadInput(f"there is no setting {name!r}: choose from {', '.join(names)}")
        return replace(self, **changes)


#: The most literal reading of the paper.
LITERAL = Setting()
#: The winner of the search in `lib.sites.calibration`.
CALIBRATED = Setting(
    canvas=206, spacing=22, angle_step=22, step=4, step_2=6, blur=4, threshold=2, study_contrast=100, h2=0.005
)
SETTINGS = {"calibrated": CALIBRATED, "literal": LITERAL}
