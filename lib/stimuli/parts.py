"""What the names of folders and arrays say about the parts of a set that came already split."""

import re
from collections.abc import Iterable, Sequence

from lib.errors import BadInput

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
# Names that are no split by themselves: `eval` is the test set unless another part is.
EVAL, UNLABELLED = 3, 4

_FILLER = "(?:data|dataset|set|split|part|images?|imgs?|pictures|files|dir|folder)?"
_ROLES = {
    TRAIN: "train(?:ing|val)?|trn",
    VALIDATION: "val(?:id|idate|idation|idating)?|dev(?:el|elopment)?",
    TEST: "tests?|testing|tst|h[eo]ldout",
    EVAL: "eval(?:uate|uation)?",
    UNLABELLED: "pred(?:ict|ictions?)?|unlabell?ed",
}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
NAMING = "name the parts train, validation and test"


def words(name: str) -> list[str]:
    """In lower case, without numbers: `segTrain_2017` has seg and train."""
    return [word.lower() for word in _WORD.findall(re.sub(r"(?i)(h[eo]ld)[-_ ]?out", r"\1out", name))]


def role_of(name: str) -> int | None:
    """The part that a name speaks of, if it speaks of just one. It may yet be a category's: `test tube`."""
    roles = {role for word in words(name) if (role := _role_of_word(word)) is not None}
    if roles == {TRAIN, VALIDATION}:  # train_val, from which a validation part is still to be drawn
        return TRAIN
    return roles.pop() if len(roles) == 1 else None


def named_as_parts(names: Iterable[str]) -> list[str]:
    """Those that differ from another only in their role, as `seg_train` and `seg_test` do."""
    roles = {name: role for name in names if (role := role_of(name)) is not None}
    rest = {
        name: [
            word for word in words(name) if _role_of_word(word) is None and not re.fullmatch(_FILLER, word)
        ]
        for name in roles
    }
    return [
        name
        for name in roles
        if any(rest[other] == rest[name] and roles[other] != roles[name] for other in roles)
    ]


def assign_roles(names: Sequence[str]) -> dict[int, str]:
    """The name of each split that is there. Every name must say its role, and one must be for training."""
    roles = [role_of(name) for name in names]
    found: dict[int, str] = {}
    for name, role in zip(names, roles, strict=True):
        if role == EVAL:
            role = VALIDATION if TEST in roles else TEST
        if role is None or role == UNLABELLED:
            raise BadInput(f"cannot tell what the part {name} is for: {NAMING}, or leave it out")
        if found.setdefault(role, name) != name:
            raise BadInput(
                f"{found[role]} and {name} are both {SPLITS[role]} parts: "
                f"join them, leave one out, or {NAMING}"
            )
    if TRAIN not in found:
        raise BadInput(f"there is no part to train on, only {', '.join(names)}: {NAMING}")
    return dict(sorted(found.items()))


def _role_of_word(word: str) -> int | None:
    return next((role for role, said in _ROLES.items() if re.fullmatch(f"(?:{said}){_FILLER}", word)), None)
