"""Which pictures of a tree of folders belong to which category, and to which part."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path

from lib.errors import BadInput
from lib.stimuli import parts
from lib.stimuli.parts import NAMING, SPLITS, TRAIN, UNLABELLED
from lib.stimuli.pictures import clean_name, is_picture, list_folder

# Subfolders that tell when or how pictures were taken, and so are no categories.
_OCCASION = re.compile(
    r"(session|ses|day|week|batch|run|take|video|clip|cam|camera|view)[-_ ]?\d+|(19|20)\d\d[-_.\d]*", re.I
)


class Folder:
    """A folder that is listed once. Links that lead back up from it are not among its subfolders."""

    def __init__(self, path: Path, above: frozenset[Path] = frozenset()) -> None:
        self.path, self.name, self.real = path, clean_name(path.name), path.resolve()
        self._above = above | {self.real, *self.real.parents}

    @cached_property
    def _listing(self) -> tuple[list[Path], list[Path]]:
        return list_folder(self.path)

    @cached_property
    def subfolders(self) -> list[Folder]:
        return [Folder(path, self._above) for path in self._listing[0] if path.resolve() not in self._above]

    @property
    def files(self) -> list[Path]:
        return self._listing[1]

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.subfolders]

    def unwrapped(self) -> Folder:
        """Past any folders that only wrap another, as an unpacked archive's do."""
        if len(self.subfolders) == 1 and self.subfolders[0].subfolders:
            return self.subfolders[0].unwrapped()
        return self


# For each split that came with the pictures, the folder of each category.
Layout = dict[int, dict[str, Folder]]


def find_layout(root: Folder) -> Layout:
    """Categories, parts that hold categories, or categories that hold parts. What is unclear is refused."""
    top = root.unwrapped()
    if not top.subfolders:
        raise BadInput("it holds neither a subfolder for each category nor MNIST-format files")
    if found := _parts_among(top.subfolders):
        layout = _categories_in_parts(found)
    elif any(parts.named_as_parts(each.unwrapped().names) for each in top.subfolders):
        layout = _parts_in_categories(top)
    elif top is not root and parts.named_as_parts([top.name, "train"]):  # a test part, and no other
        layout = _categories_in_parts([top])
    else:
        layout = {TRAIN: _categories(top)}
        _check_no_parts(top, layout[TRAIN])
    for split, categories in layout.items():
        for name in sorted(categories.keys() ^ layout[TRAIN].keys()):
            has, lacks = (SPLITS[split], "train") if name in categories else ("train", SPLITS[split])
            raise BadInput(
                f"the category {name} is in the {has} part but not in the {lacks} part: "
                "give every part the same categories, under the same names"
            )
    return layout


def _parts_among(folders: Sequence[Folder]) -> list[Folder]:
    """The folders that are parts, or none if they are categories, whatever those are called."""
    named = [each for each in folders if parts.role_of(each.name) is not None]
    paired = parts.named_as_parts(each.name for each in named)
    nested = any(each.subfolders for each in named if each.name in paired)
    if not (
        nested or len(paired) >= min(3, len(folders)) or any(_alike(*two) for two in combinations(named, 2))
    ):
        return []
    # Beside the parts may lie pictures to predict, annotations and the like.
    return [
        each
        for each in folders
        if parts.role_of(each.name) not in (None, UNLABELLED)
        or (each not in named and any(_alike(each, other) for other in named))
    ]


def _alike(first: Folder, second: Folder) -> bool:
    """Whether they hold mostly the same subfolders, which could be categories."""
    ours, theirs = (
        {name.casefold() for name in each.unwrapped().names if not _OCCASION.fullmatch(name)}
        for each in (first, second)
    )
    return len(ours & theirs) >= max(2, min(len(ours), len(theirs)) / 2)


def _categories_in_parts(found: Sequence[Folder]) -> Layout:
    by_name = {each.name: each.unwrapped() for each in found}
    layout: Layout = {}
    for split, name in parts.assign_roles(list(by_name)).items():
        layout[split] = _categories(by_name[name])
        if len(layout[split]) < 2 and (split == TRAIN or layout[split].keys().isdisjoint(layout[TRAIN])):
            other = "" if split == TRAIN else f", or move it away and a {SPLITS[split]} part will be drawn"
            raise BadInput(f"the part {name} has no labels: give it a subfolder for each category{other}")
    return layout


def _categories(folder: Folder) -> dict[str, Folder]:
    categories = {each.name: each for each in folder.subfolders}
    if len(categories) < len(folder.subfolders):  # one name, spelled as two systems do
        raise BadInput(f"two categories are named {max(folder.names, key=folder.names.count)}")
    return categories


def _parts_in_categories(top: Folder) -> Layout:
    layout: Layout = {}
    for category in _categories(top).values():
        inside = {each.name: each for each in category.unwrapped().subfolders}
        if not inside:
            raise BadInput(f"other categories are split into parts, but {category.name} is not: split it too")
        try:
            for split, name in parts.assign_roles(list(inside)).items():
                layout.setdefault(split, {})[category.name] = inside[name]
        except BadInput as error:
            raise BadInput(f"in {category.name}, {error}") from None
    _check_no_parts(top, layout[TRAIN])
    return layout


def _check_no_parts(top: Folder, categories: Mapping[str, Folder]) -> None:
    """Refuse supposed categories that may as well be parts whose names say nothing."""
    stems = {tuple(parts.words(name)) for name in categories}
    numbered = len(stems) == 1 and stems != {()}  # fold1, fold2 and so on
    if (top.name or top.real.name).lower() == "train" or (len(categories) > len(SPLITS) and not numbered):
        return
    bare = [name for name, folder in categories.items() if not any(map(is_picture, folder.files))]
    for first, second in combinations(bare, 2):
        if _alike(categories[first], categories[second]):
            inside = ", ".join(categories[first].unwrapped().names[:3])
            raise BadInput(
                f"{first} and {second} hold the same subfolders ({inside}), so they may be parts or "
                f"categories. If parts, {NAMING}; if categories, move them all into one folder named train"
            )


def pictures_in(root: Folder, layout: Layout) -> tuple[dict[tuple[int, str], list[Path]], list[Path]]:
    """The pictures of each split and category, and the files and folders that are left out."""
    leaves = {(split, name): folder for split, each in layout.items() for name, folder in each.items()}
    owners = {leaf.real: leaf for leaf in leaves.values()}
    paths = {leaf.path for leaf in leaves.values()}
    found, left_out = {}, list(_outside(root, paths, {above for path in paths for above in path.parents}))
    for key, leaf in leaves.items():
        for place in (leaf.real, *leaf.real.parents):
            if (owner := owners.get(place, leaf)) is not leaf:
                raise BadInput(f"a link gives {leaf.path} and {owner.path} the same pictures: remove it")
        files = list(_files_below(leaf, owners.keys() - {leaf.real}, set(), left_out))
        found[key] = [file for file in files if is_picture(file)]
        if not found[key]:
            other = f" that can be read, only files such as {files[0].name}" if files else ""
            raise BadInput(f"the category {leaf.path} is empty: it has no picture{other}")
        if len(found[key]) < len(files):
            left_out += [file for file in files if not is_picture(file)]
    return found, left_out


def _outside(folder: Folder, leaves: set[Path], above: set[Path]) -> Iterator[Path]:
    for each in folder.subfolders:
        if each.path in above:
            yield from _outside(each, leaves, above)
        elif each.path not in leaves:
            yield each.path
    yield from folder.files


def _files_below(folder: Folder, others: set[Path], seen: set[Path], left_out: list[Path]) -> Iterator[Path]:
    """At any depth, but never through a link into, or above, the folder of another category or part."""
    if split := parts.named_as_parts(folder.names):
        raise BadInput(
            f"{folder.path} holds the parts {' and '.join(split)}: "
            "parts must lie directly above the categories, or directly inside each"
        )
    seen.add(folder.real)
    yield from folder.files
    for each in folder.subfolders:
        if each.path.is_symlink() and any(
            each.real.is_relative_to(other) or other.is_relative_to(each.real) for other in others
        ):
            left_out.append(each.path)
        elif each.real not in seen:
            yield from _files_below(each, others, seen, left_out)
