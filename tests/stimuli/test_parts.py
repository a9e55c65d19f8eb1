"""Sets that come already split, and trees of folders that only look so."""

import shutil

import numpy as np
import pytest
from PIL import Image

from lib.errors import BadInput
from lib.stimuli.datasets import SPLITS, load_images

EACH = 10


@pytest.fixture
def make(tmp_path):
    """Fill folders below `set` with flat pictures. The tens of a picture's grey tell its folder."""

    def fill(folders):
        for place, folder in enumerate(folders.split(", ")):
            (tmp_path / "set" / folder).mkdir(parents=True, exist_ok=True)
            for number in range(EACH):
                Image.new("L", (9, 9), EACH * (place + 1) + number).save(
                    tmp_path / "set" / folder / f"{number}.png"
                )
        return tmp_path / "set"

    return fill


def origins(part):
    """For each category, the place of the folder that each of its pictures came from."""
    places = part.images[:, 14, 14] // EACH - 1
    return {name: sorted(places[part.labels == label].tolist()) for label, name in enumerate(part.categories)}


def from_first(cats, first):
    return {"cat": [first] * cats, "dog": [first + 1] * cats}


@pytest.mark.parametrize(
    "parts",
    [
        "training_set/{}, test_set/{}",
        "seg_train/seg_train/{}, seg_test/seg_test/{}",
        "archive/pets/train/{}, archive/pets/holdout/{}",
        "TrainData/{}, testdata/{}",
        "train photos/{}, Held-out sketches/{}",
        "train/{}, eval/{}",
        "trainval/{}, test1/{}",
        "{}/train, {}/test",
        "{}/photos/Training, {}/photos/Testing",
        "Train/{}, Test/{}, Valid/{}",
        "train2017/{}, test2017/{}, val2017/{}",
        "train/{}, eval/{}, dev/{}",
        "train/{}, test/{}, evaluation/{}",
        "{}/train/a, {}/test/b, {}/val",
    ],
)
def test_parts_are_kept_and_only_the_missing_one_is_drawn(make, parts):
    folders = [part.format(name) for part in parts.split(", ") for name in ("cat", "dog")]
    images = load_images(make(", ".join(folders)))
    assert origins(images.test) == from_first(10, 2)
    assert origins(images.validation) == (from_first(10, 4) if len(folders) == 6 else from_first(1, 0))
    assert origins(images.train) == from_first(10 if len(folders) == 6 else 9, 0)


def test_without_a_test_part_one_is_drawn_from_training(make, capsys):
    images = load_images(make("train/cat, train/dog, val/cat, val/dog"))
    assert [origins(getattr(images, name)) for name in SPLITS] == [
        from_first(8, 0),
        from_first(10, 2),
        from_first(2, 0),
    ]
    assert "name it test" in capsys.readouterr().err


@pytest.mark.parametrize("extra", ["seg_pred/seg_pred", "single", "masks/a"])
def test_other_folders_beside_the_parts_are_left_out(make, capsys, extra):
    images = load_images(make(f"seg_train/cat, seg_train/dog, seg_test/cat, seg_test/dog, {extra}"))
    assert origins(images.train) == from_first(9, 0)
    assert f"such as {extra.split('/')[0]}\n" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("folders", "categories"),
    [
        ("car, plane, train", "car, plane, train"),
        ("car, test, train", "car, test, train"),
        ("test tube, train", "test tube, train"),
        ("test tube/glass, test tube/plastic, train/diesel, train/steam", "test tube, train"),
        ("animals/cat, animals/dog, vehicles/car, vehicles/train", "animals, vehicles"),
        ("cat/day1, cat/day2, dog/day1, dog/day2", "cat, dog"),
        ("cat, cat/in, cat/out, dog, dog/in, dog/out", "cat, dog"),
        ("a/in, a/out, b/in, b/out, c/in, c/out, d/in, d/out", "a, b, c, d"),
        ("train/cat/in, train/cat/out, train/dog/in, train/dog/out", "cat, dog"),
        ("wrapper/cat, wrapper/dog", "cat, dog"),
    ],
)
def test_categories_that_look_like_parts_are_categories(make, folders, categories):
    images = load_images(make(folders))
    assert ", ".join(images.categories) == categories
    for place, folder in enumerate(folders.split(", ")):
        owners = [
            name for split in SPLITS for name, got in origins(getattr(images, split)).items() if place in got
        ]
        assert set(owners) == set(folder.split("/")) & set(images.categories)


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        ("A/cat, A/dog, B/cat, B/dog", "A and B hold the same subfolders .* name the parts"),
        ("train/cat, train/dog, rest/cat, rest/dog", "rest and train hold the same"),
        (", ".join(f"fold{n}/{name}" for n in range(5) for name in "ab"), "fold0 and fold1 hold the same"),
        ("A/train/x, A/train/y, A/test/x, B/train/x, B/train/y, B/test/x", "A and B hold the same"),
        ("train/a, train/b, test/a, test/b, extra/a, extra/b", "what the part extra is for"),
        ("train/a, train/b, test/a, test/b, holdout/a, holdout/b", "holdout and test are both test parts"),
        ("train/a, train/b, test", "the part test has no labels.* move it away"),
        ("train/a, train/b, test/images", "the part test has no labels"),
        ("train, test", "the part train has no labels"),
        ("test/a, test/b", "no part to train on"),
        ("train/a, train/b, train/c, test/a, test/b", "c is in the train part but not in the test"),
        ("train/a, train/b, val/a, val/b, val/c", "c is in the validation part but not in the train"),
        ("a/train, a/test, b/train", "b is in the train part but not in the test"),
        ("a/train, a/test, b", "b is not: split it too"),
        ("a/train, a/test, a/more, b/train, b/test", "in a, cannot tell what the part more"),
        ("a/x/train, a/x/test, a/y, b", "a/x holds the parts test and train"),
    ],
)
def test_unclear_parts_are_refused_with_a_remedy(make, folders, cause):
    with pytest.raises(BadInput, match=cause):
        load_images(make(folders))


def test_a_test_picture_is_never_trained_on(make, capsys):
    root = make("train/cat, train/dog, test/cat, test/dog")
    clean = load_images(root).checksum
    for category in ("cat", "dog"):
        shutil.copy(root / "test/cat/0.png", root / "train" / category / "copy.png")
    assert load_images(root).checksum == clean
    assert "2 picture(s) are also in a later part" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("train/dog/up", ".."),
        ("train/dog/root", "../.."),
        ("train/dog/outside", "../../.."),
        ("train/dog/sibling", "../cat"),
        ("train/dog/nephew", "../cat/old"),
        ("train/dog/held", "../../test/dog"),
        ("train/dog/other", "../../test"),
        ("train/all", "."),
        ("all", "."),
    ],
)
def test_a_link_mixes_neither_categories_nor_parts(make, link, target):
    root = make("train/cat/old, train/dog, test/cat, test/dog")
    clean = load_images(root).checksum
    (root / link).symlink_to(target)
    assert load_images(root).checksum == clean


def test_links_to_folders_elsewhere_are_followed(make, tmp_path):
    root = make("cat, dog, dog/more")
    clean = load_images(root).checksum
    for name in ("cat", "dog/more"):
        (root / name).symlink_to((root / name).rename(tmp_path / name.replace("/", "-")))
    assert load_images(root).checksum == clean
    (root / "hound").symlink_to("dog")
    with pytest.raises(BadInput, match=r"a link gives .*dog and .*hound the same pictures"):
        load_images(root)


def arrays(*names, column=False):
    """Names of images and of labels in turn. Each pair is like two folders of `make`."""
    labels = np.repeat([0, 1], EACH)
    made = {"categories": ["cat", "dog"]}
    for pair, (x, y) in enumerate(zip(names[::2], names[1::2], strict=True)):
        greys = EACH * (2 * pair + 1) + np.arange(2 * EACH, dtype=np.uint8)
        made |= {x: np.tile(greys[:, None, None], (28, 28)), y: labels[:, None] if column else labels}
    return made


@pytest.mark.parametrize(
    "held",
    [
        arrays("x_train", "y_train", "x_test", "y_test"),
        arrays("trainX", "trainY", "testX", "testY"),
        arrays("images", "labels", "test_images", "test_labels", "raw_images", "raw_labels"),
        arrays(
            "train_images",
            "train_labels",
            "test_images",
            "test_labels",
            "val_images",
            "val_labels",
            column=True,
        ),
    ],
)
def test_an_npz_keeps_its_parts(tmp_path, held):
    np.savez(tmp_path / "set.npz", **held)
    images = load_images(tmp_path / "set.npz")
    assert origins(images.test) == from_first(10, 2)
    assert origins(images.validation) == (from_first(10, 4) if "val_images" in held else from_first(1, 0))


def test_the_parts_of_an_npz_share_one_white(tmp_path):
    held = arrays("x_train", "y_train", "x_test", "y_test")
    np.savez(
        tmp_path / "set.npz", **held | {name: 50 * held[name].astype(int) for name in ("x_train", "x_test")}
    )
    images = load_images(tmp_path / "set.npz")
    assert max(images.train.images.max(), images.validation.images.max()) == round(255 * 29 / 49)


@pytest.mark.parametrize(
    ("held", "cause"),
    [
        (arrays("x_a", "y_a", "x_b", "y_b"), "what the part a is for"),
        (arrays("x_train", "y_train", "x_test", "ids"), "x_test has no labels"),
        (arrays("x_test", "y_test"), "no part to train on"),
        (arrays("x_train", "y_train", "x_test1", "y_test1", "x_test2", "y_test2"), "both test parts"),
        (arrays("x_train", "y_train", "x_test", "y_test") | {"y_test": [0] * 20}, "dog has 0 .* test part"),
        (arrays("x_train", "y_train", "x_test", "y_test") | {"y_test": [0] * 7}, "test part: .*7 labels"),
        (arrays("a", "b"), "needs the arrays images and labels"),
    ],
)
def test_an_npz_with_unclear_parts_is_refused(tmp_path, held, cause):
    np.savez(tmp_path / "set.npz", **held)
    with pytest.raises(BadInput, match=f"set.npz: .*{cause}"):
        load_images(tmp_path / "set.npz")
