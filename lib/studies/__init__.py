"""The parts of the record. Each is a module of this package that defines `STUDY`, and is named here."""

__all__ = ["STUDIES"]

#: The names that `cuebook reproduce --only` takes.
STUDIES = (
    "networks",
    "convolutional",
    "scales",
    "sensitivity",
    "robustness",
    "shifts",
    "uncertain",
    "deviations",
    "sites",
    "people",
)
