import gzip
import struct
import zipfile

import numpy as np
import pytest
from PIL import Image

from lib.errors import BadInput
from lib.stimuli import pictures
from lib.stimuli.datasets import SPLITS, is_fashion_mnist, load_images, split_sizes
from tests.stimuli.own import drawings, write_folder

IMAGES = np.random.default_rng(0).integers(0, 256, (60, 28, 28), dtype=np.uint8)
LABELS = np.arange(60) % 2


def from_npz(folder, invert=False, **arrays):
    np.savez(folder / "set.npz", **{"images": IMAGES, "labels": LABELS} | arrays)
    return load_images(folder / "set.npz", invert)


def contents(part):
    return {(image.tobytes(), label) for image, label in zip(part.images, part.labels, strict=True)}


def write_idx(path, array):
    content = struct.pack(f">{array.ndim + 1}i", 0x800 + array.ndim, *array.shape) + np.uint8(array).tobytes()
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)


def test_the_split_is_stratified_and_loses_nothing(tmp_path):
    labels = np.repeat([0, 1, 2], [40, 17, 3])
    images = from_npz(tmp_path, labels=labels)
    assert [sizes.tolist() for sizes in split_sizes(images).values()] == [[28, 12, 1], [4, 2, 1], [8, 3, 1]]
    together = set().union(*(contents(getattr(images, name)) for name in SPLITS))
    assert together == {(image.tobytes(), label) for image, label in zip(IMAGES, labels, strict=True)}


def test_copies_stay_in_one_split_even_under_another_label(tmp_path):
    images = from_npz(
        tmp_path,
        images=np.concatenate([IMAGES, IMAGES, IMAGES[:9]]),
        labels=[*LABELS, *LABELS, *1 - LABELS[:9]],
    )
    assert sum(len({image.tobytes() for image in getattr(images, name).images}) for name in SPLITS) == 60


def test_file_names_their_order_and_litter_change_nothing(tmp_path):
    plain = load_images(write_folder(tmp_path / "plain", ["caf\u00e9", "cafard"]), invert=True)
    for kind, name in enumerate(["cafe\u0301/deeper", "cafard"]):
        folder = tmp_path / "mac" / name
        folder.mkdir(parents=True)
        for number, picture in enumerate(drawings(kind, 25)):
            picture.save(folder / f"é {99 - number}.BMP")
        for litter in ("._é 99.BMP", "Thumbs.db", "notes.txt"):
            (folder / litter).write_text("litter")
    (tmp_path / "mac" / "__MACOSX").mkdir()
    mac = load_images(tmp_path / "mac", invert=True)
    assert (mac.checksum, mac.categories) == (plain.checksum, ("cafard", "caf\u00e9"))
    assert np.array_equal(mac.test.images, plain.test.images)


@pytest.mark.parametrize(
    "arrays",
    [
        {"images": IMAGES[::-1], "labels": LABELS[::-1]},
        {"images": IMAGES / 255},
        {"images": IMAGES.astype(np.uint16) * 257},
        {"images": IMAGES[..., None].repeat(3, axis=3)},
        {"images": IMAGES[:, None]},
        {"labels": LABELS[:, None] + 1.0},
        {"labels": np.array(["2", "10"])[LABELS]},
    ],
)
def test_an_npz_may_be_laid_out_in_the_usual_ways(tmp_path, arrays):
    assert from_npz(tmp_path, **arrays).checksum == from_npz(tmp_path).checksum


def test_the_checksum_follows_a_pixel_a_label_and_the_inversion(tmp_path):
    changed = IMAGES.copy()
    changed[0, 0, 0] ^= 1
    variants = {}, {"images": changed}, {"labels": 1 - LABELS}, {"invert": True}
    assert len({from_npz(tmp_path, **each).checksum for each in variants}) == 4
    assert from_npz(tmp_path, categories=["b", "a"]).categories == ("b", "a")


def test_mnist_format_test_files_stay_the_test_set(tmp_path):
    for name, array in (("images-idx3-ubyte.gz", IMAGES), ("labels.idx1-ubyte", LABELS + 1)):
        write_idx(tmp_path / f"train-{name}", array[:50])
        write_idx(tmp_path / f"t10k-{name}", array[50:])
    images = load_images(tmp_path)
    assert images.categories == ("1", "2")
    assert {image for image, _ in contents(images.test)} == {image.tobytes() for image in IMAGES[50:]}
    labels = tmp_path / "t10k-labels.idx1-ubyte"
    labels.write_bytes(labels.read_bytes()[:-1])
    with pytest.raises(BadInput, match=r"t10k-labels.* is damaged"):
        load_images(tmp_path)
    labels.unlink()
    with pytest.raises(BadInput, match=r"t10k-labels.* is missing"):
        load_images(tmp_path)


def test_checksums_stay_as_they_were(tmp_path):
    """Network files hold them. These pictures have mixed sizes, and the MNIST-format parts share five."""
    rng = np.random.default_rng(0)
    sizes = [(31, 9), (9, 31), (112, 50), (28, 28), (48, 64), (5, 5), (64, 64)]
    for name in "ab":
        (tmp_path / "set" / name).mkdir(parents=True)
        for size in sizes:
            picture = Image.fromarray(rng.integers(0, 256, size, dtype=np.uint8))
            picture.save(tmp_path / "set" / name / f"{size}.png")
    for name, array in (("images-idx3-ubyte", IMAGES), ("labels-idx1-ubyte", LABELS)):
        write_idx(tmp_path / f"train-{name}", array[:50])
        write_idx(tmp_path / f"t10k-{name}", array[45:])
    assert [load_images(path).checksum[:12] for path in (tmp_path / "set", tmp_path)] == [
        "6ec6385b9508",
        "eb4e05b8f853",
    ]


def test_emnist_is_upright_named_by_its_mapping_and_chosen_by_a_file(tmp_path):
    for name, stored in (("letters", IMAGES.swapaxes(1, 2)), ("digits", IMAGES[::-1])):
        for part, rows in (("train", slice(50)), ("test", slice(50, None))):
            write_idx(tmp_path / f"emnist-{name}-{part}-images-idx3-ubyte.gz", stored[rows])
            write_idx(tmp_path / f"emnist-{name}-{part}-labels-idx1-ubyte.gz", LABELS[rows] + 1)
    (tmp_path / "emnist-letters-mapping.txt").write_text("1 65 97\n2 66 98\n")
    with pytest.raises(BadInput, match="more than one image set: name a file of one"):
        load_images(tmp_path)
    letters = load_images(tmp_path / "emnist-letters-train-images-idx3-ubyte.gz")
    assert letters.categories == ("A", "B")
    assert contents(letters.test) == {(IMAGES[row].tobytes(), LABELS[row]) for row in range(50, 60)}
    assert load_images(tmp_path / "emnist-digits-test-labels-idx1-ubyte.gz").categories == ("1", "2")
    (tmp_path / "emnist-letters-mapping.txt").write_text("1 65 97\n")
    with pytest.raises(BadInput, match=r"mapping\.txt must give every label"):
        load_images(tmp_path / "emnist-letters-train-images-idx3-ubyte.gz")


def test_only_fashion_mnist_as_it_is_counts_as_the_papers(data, tmp_path):
    inverted = load_images(invert=True)
    assert np.array_equal(inverted.test.images, 255 - data.test.images)
    assert [is_fashion_mnist(each) for each in (load_images(), inverted, from_npz(tmp_path))] == [1, 0, 0]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": np.where(IMAGES == 7, np.nan, 0.5)}, "NaN"),
        ({"images": IMAGES - 128.0}, "negative"),
        ({"images": IMAGES.reshape(60, -1)}, r"shape \(60, 784\)"),
        ({"images": IMAGES[:59]}, "59 images but 60 labels"),
        ({"images": 0 * IMAGES}, "is black"),
        ({"labels": np.eye(2)[LABELS]}, "one label an image"),
        ({"labels": LABELS / 2}, "whole numbers"),
        ({"labels": LABELS.astype(object)}, "pickled"),
        ({"labels": 0 * LABELS}, "2 to 100 categories, not 1"),
        ({"images": IMAGES.repeat(2, axis=0), "labels": np.arange(120)}, "2 to 100 categories, not 120"),
        ({"labels": np.repeat(["many", "few"], [58, 2])}, "few has 2 .*at least 3"),
        ({"categories": ["a", "b", "unused"]}, "unused has 0"),
        ({"categories": ["a", "a"]}, "two categories are named a"),
        ({"categories": ["a", "b\nc"]}, "one line"),
        ({"labels": LABELS + 1, "categories": ["a", "b"]}, "label 2"),
    ],
)
def test_a_bad_npz_is_named_with_its_cause(tmp_path, arrays, cause):
    with pytest.raises(BadInput, match=f"set.npz: .*{cause}"):
        from_npz(tmp_path, **arrays)


def test_an_array_past_the_limit_is_refused_by_its_header(tmp_path):
    np.savez(tmp_path / "set.npz", labels=LABELS)
    with zipfile.ZipFile(tmp_path / "set.npz", "a") as archive, archive.open("images.npy", "w") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (10**10, 28, 28)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(BadInput, match="limit of 2 GB"):
        load_images(tmp_path / "set.npz")


def test_a_bad_folder_is_named_with_its_cause(tmp_path):
    write_folder(tmp_path / "set" / "train", ["a", "b"], 3)
    (tmp_path / "set" / "train" / "c").mkdir()
    for path, cause in (
        ("set/train", "train/c is empty"),
        ("set/train/a", "neither a subfolder"),
        ("set/train/a/0.png", "nor a whole NPZ"),
    ):
        with pytest.raises(BadInput, match=cause):
            load_images(tmp_path / path)


def test_a_forgotten_inversion_is_pointed_out(tmp_path, capsys):
    load_images(write_folder(tmp_path / "set", ["a", "b"]), invert=True)
    assert not capsys.readouterr().err
    load_images(tmp_path / "set")
    assert "try with --invert" in capsys.readouterr().err


def test_the_cache_is_used_only_while_it_and_the_files_are_unchanged(tmp_path, cache, monkeypatch):
    folder = write_folder(tmp_path / "set", ["a", "b"])
    first = load_images(folder, invert=True).checksum
    with monkeypatch.context() as patched:
        patched.delattr(pictures, "read_each")
        assert load_images(folder, invert=True).checksum == first
    (entry,) = (cache / "pictures").iterdir()
    entry.write_bytes(entry.read_bytes()[:500] + b"spoilt" + entry.read_bytes()[506:])
    assert load_images(folder, invert=True).checksum == first
    Image.new("L", (9, 9), 7).save(folder / "a" / "0.png")
    assert load_images(folder, invert=True).checksum != first
