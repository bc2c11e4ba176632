"""However a file is damaged, reading it gives sound data or a DataError that names it."""

import gzip
import io
import random
import zipfile

import numpy as np
import pytest
from PIL import Image

from minigrad.vision.readers import DataError, read_dataset, read_image
from tests.vision.readers.forms import csv_text, idx_bytes, make_data, table

IMAGES, LABELS = make_data(count=8, height=3, width=3, classes=2)
SPLICES = [b"\0", b"\xff" * 4, b"\n", b"\r", b",", b";", b'"', b"-", b"nan", b"9" * 30, b" "]
SPLICES += [b"\xff\xfe", b"\xef\xbb\xbf", b"e", b".", b"label", b"(", b",,,,,,,,,,", b"0"]


def mutated(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(min(len(content), chance.choice([16, 128, 10**6])) + 1)
        other = chance.randrange(len(content) + 1)
        patch = chance.choice([b"", chance.randbytes(1), chance.choice(SPLICES), content[other:]])
        content[at : at + chance.choice([0, len(patch), len(patch), 1, 8, 10**6])] = patch
    return bytes(content)


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def zipped(images):
    """An .npz whose checksums are right, so that the damage reaches the array's own header."""

    def write(buffer):
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("x.npy", images)
            archive.writestr("y.npy", written(lambda file: np.save(file, LABELS)))

    return written(write)


def csv(delimiter, **options):
    return csv_text(table(images=IMAGES, labels=LABELS, **options), delimiter).encode()


NPZ = written(lambda file: np.savez_compressed(file, x=IMAGES, y=LABELS))
TARGETS = {
    "IDX images": ("train-images-idx3-ubyte", idx_bytes(IMAGES[:, 0]), bytes),
    "IDX floats": ("train-images-idx3-ubyte", idx_bytes(IMAGES / 255, 13, ">f4"), bytes),
    "IDX labels": ("train-labels-idx1-ubyte", idx_bytes(LABELS, 14, ">f8"), gzip.compress),
    "gzip": ("train-images-idx3-ubyte", gzip.compress(idx_bytes(IMAGES), mtime=0), bytes),
    "zip": ("data.npz", NPZ, bytes),
    "npy": ("data.npz", written(lambda file: np.save(file, IMAGES / 255)), zipped),
    "CSV": ("data.csv", csv(","), bytes),
    "bare CSV": ("data.csv", csv(";", header=False, label_first=False), bytes),
    "UTF-16 CSV": ("data.csv", csv("\t").decode().encode("utf-16"), bytes),
}
ROUNDS = [100, pytest.param(1500, marks=pytest.mark.slow)]


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("target", TARGETS)
def test_data_sets(tmp_path, target, rounds):
    name, content, pack = TARGETS[target]
    (tmp_path / "train-images-idx3-ubyte").write_bytes(idx_bytes(IMAGES))
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(idx_bytes(LABELS))
    chance, refused = random.Random(f"{target} {rounds}"), 0
    for _ in range(rounds):
        (tmp_path / name).write_bytes(pack(mutated(content, chance)))
        try:
            data = read_dataset(tmp_path / name)
        except DataError as error:
            assert name in str(error)
            refused += 1
        else:
            assert data.train_images.dtype == np.uint8 and data.train_images.ndim == 4
            assert len(data.train_images) == len(data.train_labels) >= 2
            assert 0 <= data.test_labels.min() <= data.test_labels.max() < len(data.classes)
    assert 0 < refused < rounds


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "GIF", "BMP"])
def test_pictures(tmp_path, kind, rounds):
    content = written(lambda file: Image.fromarray(IMAGES[0, 0]).save(file, kind))
    chance = random.Random(f"{kind} {rounds}")
    for _ in range(rounds):
        (tmp_path / "picture").write_bytes(mutated(content, chance))
        try:
            assert read_image(tmp_path / "picture", (3, 4, 5)).shape == (3, 4, 5)
        except DataError as error:
            assert str(tmp_path / "picture") in str(error)
