"""One small data set, and writers for the forms that it comes in."""

import struct

import numpy as np
from PIL import Image

from minigrad.vision.readers import read_dataset

SIDE = 8


def make_data(count=30, height=SIDE, width=SIDE, channels=1, classes=3, seed=0):
    """Smooth images (N, C, H, W) in which the class decides where a bright blob lies."""
    random = np.random.RandomState(seed)
    labels = np.arange(count) % classes
    rows, columns = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    centres = 0.25 + 0.5 * labels[:, None, None, None] / (classes - 1)
    blobs = np.exp(-20 * ((rows - centres) ** 2 + (columns - centres) ** 2))
    brightness = random.uniform(120, 250, (count, channels, 1, 1))
    noise = random.uniform(0, 5, (count, channels, height, width))
    return (blobs * brightness + noise).astype(np.uint8), labels


IMAGES, LABELS = make_data()
HELD_OUT = np.arange(30) % 15 >= 12


def assert_is_clean_form(path, classes=("0", "1", "2"), **options):
    """The file gives exactly IMAGES and LABELS, with the usual ones held out."""
    data = read_dataset(path, **options)
    assert data.classes == list(classes)
    assert (data.train_images.dtype, data.train_labels.dtype) == (np.uint8, np.int64)
    for images, labels, part in (
        (data.train_images, data.train_labels, ~HELD_OUT),
        (data.test_images, data.test_labels, HELD_OUT),
    ):
        # Folders give their pictures class by class.
        found, wanted = np.argsort(labels, kind="stable"), np.argsort(LABELS[part], kind="stable")
        np.testing.assert_array_equal(images[found], IMAGES[part][wanted])
        np.testing.assert_array_equal(labels[found], LABELS[part][wanted])
    return data


def idx_bytes(array, code=0x08, dtype="u1"):
    header = struct.pack(f">2xBB{array.ndim}I", code, array.ndim, *array.shape)
    return header + array.astype(dtype).tobytes()


def write_idx(folder, images="train-images-idx3-ubyte", labels="train-labels-idx1-ubyte"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / images).write_bytes(idx_bytes(IMAGES[:, 0]))
    (folder / labels).write_bytes(idx_bytes(LABELS))
    return folder


def table(header=True, label_first=True, pixel=str, label=str, images=IMAGES, labels=LABELS):
    """The cells of a CSV, row by row."""
    flat = images.reshape(len(images), -1).tolist()
    rows = [[label(y), *map(pixel, x)] for x, y in zip(flat, labels.tolist(), strict=True)]
    if header:
        rows.insert(0, ["label", *(f"pixel{i}" for i in range(len(flat[0])))])
    return rows if label_first else [row[1:] + row[:1] for row in rows]


def csv_text(rows, delimiter=",", newline="\n"):
    return "".join(delimiter.join(row) + newline for row in rows)


def write_pictures(folder, save=None, names=("0", "1", "2")):
    """`save(picture, path without a suffix, index)` may store each picture in its own way."""
    for index, (image, label) in enumerate(zip(IMAGES, LABELS, strict=True)):
        stem = folder / names[label] / f"{index:02}"
        stem.parent.mkdir(parents=True, exist_ok=True)
        if save:
            save(Image.fromarray(image[0]), stem, index)
        else:
            Image.fromarray(image[0]).save(f"{stem}.png")
    return folder
