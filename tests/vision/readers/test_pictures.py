import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from minigrad.vision.readers import DataError, read_dataset, read_image
from tests.vision.readers.forms import IMAGES, assert_is_clean_form, write_pictures


def test_mixed_modes_formats_and_extension_case(tmp_path):
    forms = [("L", "png"), ("RGB", "PNG"), ("RGBA", "Png"), ("P", "gif"), ("LA", "png")]
    forms += [("RGB", "BMP"), ("CMYK", "tif"), ("L", "pgm"), ("16", "png"), ("F", "tiff")]

    def save(picture, stem, index):
        mode, suffix = forms[index % len(forms)]
        deep = Image.fromarray(np.asarray(picture).astype(np.uint16) * 257)
        (deep if mode == "16" else picture.convert(mode)).save(f"{stem}.{suffix}")

    assert_is_clean_form(write_pictures(tmp_path, save))


def test_every_exif_orientation(tmp_path):
    turn = Image.Transpose
    stored_as = {2: turn.FLIP_LEFT_RIGHT, 3: turn.ROTATE_180, 4: turn.FLIP_TOP_BOTTOM}
    stored_as |= {5: turn.TRANSPOSE, 6: turn.ROTATE_90, 7: turn.TRANSVERSE, 8: turn.ROTATE_270}

    def save(picture, stem, index):
        exif = Image.Exif()
        exif[0x0112] = orientation = 2 + index % 7
        picture.transpose(stored_as[orientation]).save(f"{stem}.png", exif=exif)

    assert_is_clean_form(write_pictures(tmp_path, save))


def test_photographs_are_turned_before_they_are_measured_and_shrunk(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    photograph = Image.new("RGB", (200, 100), "red")
    write_pictures(tmp_path, lambda _, stem, __: photograph.save(f"{stem}.JPG", exif=exif))
    data = read_dataset(tmp_path)
    assert data.train_images.shape == (24, 3, 64, 32) and "64x32" in data.notes[0]
    np.testing.assert_allclose(data.train_images.mean((0, 2, 3)), [255, 0, 0], atol=3)
    assert read_dataset(tmp_path, image_size=(5, 9)).test_images.shape == (6, 3, 5, 9)


def test_mixed_sizes_take_the_usual_one(tmp_path):
    def save(picture, stem, index):
        (picture.resize((40, 24)) if index == 3 else picture).save(f"{stem}.png")

    images = read_dataset(write_pictures(tmp_path, save)).train_images
    np.testing.assert_array_equal(images[0], IMAGES[0])
    assert np.abs(images[1] - IMAGES[3].astype(int)).mean() < 8


def test_strays_are_left_out(tmp_path):
    folder = write_pictures(tmp_path / "unzipped" / "pets")
    junk = [".DS_Store", "0/._00.png", "1/Thumbs.db", "labels.csv", "../__MACOSX/pets/._a.png"]
    for name in [*junk, "2/.ipynb_checkpoints/a.png", "empty/.keep"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"junk")
    note = assert_is_clean_form(tmp_path).notes[0]
    assert "Thumbs.db" in note and "empty" in note and "DS_Store" not in note


@pytest.mark.parametrize("names", [("bus", "car", "train"), ("1", "2", "10")])
def test_class_names(tmp_path, names):
    assert_is_clean_form(write_pictures(tmp_path, names=names), classes=names)


@pytest.mark.parametrize("pair", ["train test", "Training Validation", "seg_train/seg_train val"])
def test_a_given_test_split(tmp_path, pair):
    for name in pair.split():
        write_pictures(tmp_path / name)
    data = read_dataset(tmp_path)
    assert (len(data.train_labels), len(data.test_labels), data.notes) == (30, 30, [])


def test_a_test_folder_without_classes(tmp_path):
    write_pictures(tmp_path / "train")
    write_pictures(tmp_path, names=["test"] * 3)
    assert "left out test" in assert_is_clean_form(tmp_path).notes[0]


def test_transparency_becomes_white(tmp_path):
    drawing = Image.new("RGBA", (2, 1))
    drawing.putpixel((0, 0), (0, 0, 0, 255))
    drawing.save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png", (1, 1, 2)).tolist() == [[[0, 255]]]


def claiming(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda png: png[:60], "cut short or damaged"),
        (lambda png: b"", "not a picture"),
        (lambda png: claiming(png, 8_000), "claims 8,000 by 8,000"),
        (lambda png: claiming(png, 10_000), "limit of 80,000,000 pixels"),
        (lambda png: claiming(png, 1_000_000), "limit of 80,000,000 pixels"),
    ],
)
def test_a_bad_picture_is_named(tmp_path, spoil, cause):
    path = write_pictures(tmp_path) / "1" / "04.png"
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(DataError, match=f"04.png: .*{cause}"):
        read_dataset(tmp_path)


def test_folders_that_hold_no_data_set(tmp_path):
    with pytest.raises(DataError, match="found nothing"):
        read_dataset(tmp_path)
    with pytest.raises(DataError, match="no such file or folder"):
        read_dataset(tmp_path / "missing")
    write_pictures(tmp_path, names=["cat"] * 3)
    with pytest.raises(DataError, match="at least two classes"):
        read_dataset(tmp_path)
    with pytest.raises(DataError, match="this is one picture"):
        read_dataset(tmp_path / "cat" / "00.png")


def test_a_size_past_the_limit(tmp_path):
    with pytest.raises(DataError, match="the limit is 2,147,483,648"):
        read_dataset(write_pictures(tmp_path), image_size=(10**5, 10**5))
