import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from lib.errors import BadInput
from lib.stimuli import pictures
from lib.stimuli.letters import draw_glyphs
from lib.stimuli.pictures import list_pictures, read_each, read_grey
from lib.stimuli.shapes import load_shapes

GREY = np.random.default_rng(0).integers(0, 256, (12, 20), dtype=np.uint8)


def read_square(path, side, invert=False):
    return next(read_each([path], side, invert))


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("colour.BMP", Image.fromarray(GREY).convert("RGB")),
        ("palette.gif", Image.fromarray(GREY).convert("P")),
        ("opaque.png", Image.fromarray(GREY).convert("RGBA")),
        ("print.tif", Image.fromarray(GREY).convert("CMYK")),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)),
        ("deep.pgm", Image.fromarray(GREY.astype(np.int32) * 257)),
        ("big-endian.tiff", Image.fromarray((GREY.astype(int) * 257).astype(">u2"))),
        ("float.tif", Image.fromarray(GREY / np.float32(255))),
    ],
)
def test_every_mode_gives_the_same_grey(tmp_path, name, picture):
    picture.save(tmp_path / name)
    assert np.array_equal(read_grey(tmp_path / name), GREY)
    assert np.array_equal(read_grey(tmp_path / name, invert=True), 255 - GREY)


@pytest.mark.parametrize("suffix", ["png", "tif", "jpg"])
def test_a_rotated_photograph_is_set_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(GREY)).save(tmp_path / f"a.{suffix}", exif=exif, quality=100)
    np.testing.assert_allclose(read_grey(tmp_path / f"a.{suffix}"), GREY, atol=2)


@pytest.mark.parametrize("hidden", [0, 255])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "I;16"])
def test_what_is_transparent_is_black_with_and_without_inversion(tmp_path, mode, hidden):
    shape = np.pad(np.ones((8, 6), bool), ((10, 10), (4, 4)))
    grey, path = np.where(shape, 100, hidden).astype(np.uint8), tmp_path / "a.png"
    if mode == "I;16":
        Image.fromarray(grey.astype(np.uint16) * 257).save(path, transparency=257 * hidden)
    elif mode in ("P", "L"):
        Image.fromarray(grey).convert(mode).save(path, transparency=hidden)
    else:
        Image.fromarray(np.dstack([grey, np.uint8(255) * shape])).convert(mode).save(path)
    for invert, level in ((False, 100), (True, 155)):
        assert np.array_equal(read_square(path, 28, invert), np.pad(level * shape, ((0, 0), (7, 7))))


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("paper", [0, 200, 255])
def test_padding_adds_no_frame_and_keeps_proportions(tmp_path, paper, invert):
    Image.fromarray(
        np.pad(np.full((20, 20), 90, np.uint8), ((18, 18), (46, 46)), constant_values=paper)
    ).save(tmp_path / "a.png")
    ink = abs(read_square(tmp_path / "a.png", 28, invert).astype(int) - (255 - paper if invert else paper))
    assert not ink[:9].any()
    assert not ink[-9:].any()
    assert (ink > 20).any(axis=0).sum() == (ink > 20).any(axis=1).sum() >= 5


def test_a_closely_cropped_shape_is_not_padded_with_its_ink(tmp_path):
    letter = np.zeros((28, 20), np.uint8)
    letter[:, :3] = letter[:, -3:] = letter[13:16] = 255
    Image.fromarray(letter).save(tmp_path / "H.png")
    assert np.array_equal(read_square(tmp_path / "H.png", 28), np.pad(letter, ((0, 0), (4, 4))))


def write_deep_colour(path, values):
    """48 bits a pixel, which Pillow cannot write."""
    height, width = values.shape
    colours = values[..., None].repeat(3, axis=2)
    if path.suffix == ".png":
        rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in colours)
        chunks = (
            b"IHDR" + struct.pack(">2I5B", width, height, 16, 2, 0, 0, 0),
            b"IDAT" + zlib.compress(rows),
            b"IEND",
        )
        packed = (
            struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
        )
        path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))
        return
    deflated = "deflated" in path.name
    pixels = (zlib.compress if deflated else bytes)(colours.astype("<u2").tobytes())
    tags = {
        256: width,
        257: height,
        258: 16,
        259: 8 if deflated else 1,
        262: 2,
        273: 110,
        277: 3,
        279: len(pixels),
    }
    entries = b"".join(struct.pack("<2H2I", tag, 4, 1, value) for tag, value in tags.items())
    path.write_bytes(b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(4) + pixels)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("name", ["grey.tif", "grey.png", "colour.png", "colour.tif", "colour-deflated.tif"])
def test_a_set_of_16_bit_files_has_one_white_that_fits_its_depth(tmp_path, name, bits):
    bright = np.resize(GREY, (28, 28))
    greys, paths = [bright // 20, bright], [tmp_path / f"{number}-{name}" for number in range(2)]
    for grey, path in zip(greys, paths, strict=True):
        values = np.rint(grey / 255 * (2**bits - 1)).astype(np.uint16)
        if "colour" in name:
            write_deep_colour(path, values)
        else:
            Image.fromarray(values).save(path)
    assert np.array_equal(list(read_each(paths, 28)), greys)
    assert np.array_equal(read_grey(paths[1], invert=True), 255 - bright)


def test_12_bit_shapes_are_those_of_8_bits(tmp_path):
    for depth, scale in (("8", np.uint8(1)), ("12", np.uint16(16))):
        (tmp_path / depth).mkdir()
        for name, size in (("bar", (30, 6)), ("block", (20, 16))):
            shape = np.pad(np.full(size, 100, np.uint8), 10)
            Image.fromarray(scale * shape).save(tmp_path / depth / f"{name}.tif")
    assert np.array_equal(*(draw_glyphs(load_shapes(folder=tmp_path / depth), [0]) for depth in ("8", "12")))


def test_an_orientation_at_the_end_of_a_png_is_obeyed(tmp_path):
    exif, path = Image.Exif(), tmp_path / "a.png"
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).save(path, exif=exif)
    file = path.read_bytes()
    start, pixels, end = (file.index(chunk) - 4 for chunk in (b"eXIf", b"IDAT", b"IEND"))
    path.write_bytes(file[:start] + file[pixels:end] + file[start:pixels] + file[end:])
    assert np.array_equal(read_grey(path), GREY)


def test_litter_is_passed_over_and_numbers_are_in_order(tmp_path):
    for name in ("10.png", "2.JPG", "._2.JPG", ".DS_Store", "Thumbs.db", "notes.txt", "E\u0301.png", "f.png"):
        (tmp_path / name).touch()
    assert [path.name for path in list_pictures(tmp_path)] == ["2.JPG", "10.png", "E\u0301.png", "f.png"]


def test_a_bad_picture_is_named_with_its_cause(tmp_path, monkeypatch):
    Image.fromarray(GREY).save(tmp_path / "whole.png")
    Image.fromarray(np.full((2, 2), np.nan, np.float32)).save(tmp_path / "nan.tif")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:150])
    (tmp_path / "text.png").write_text("hello")
    for name, cause in (("cut.png", "truncated"), ("text.png", "not a picture"), ("nan.tif", "NaN")):
        with pytest.raises(BadInput, match=f"{name}: .*{cause}"):
            read_grey(tmp_path / name)
    monkeypatch.setattr(pictures, "MAX_PIXELS", 100)
    with pytest.raises(BadInput, match="limit of 100 pixels"):
        read_grey(tmp_path / "whole.png")
