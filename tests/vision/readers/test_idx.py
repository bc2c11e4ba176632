import gzip
import struct
import tracemalloc

import numpy as np
import pytest

from minigrad.vision.readers import DataError, files, read_dataset, read_idx
from tests.vision.readers.forms import IMAGES, LABELS, assert_is_clean_form, idx_bytes, write_idx


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("code", "dtype"), [(8, "u1"), (9, "i1"), (11, ">i2"), (12, ">i4"), (13, ">f4"), (14, ">f8")]
)
def test_every_type_gives_a_native_writable_array(tmp_path, pack, code, dtype):
    values = np.arange(24).reshape(2, 3, 4)
    (tmp_path / "a").write_bytes(pack(idx_bytes(values, code, dtype)))
    array = read_idx(str(tmp_path / "a"))
    np.testing.assert_array_equal(array, values)
    assert array.dtype == np.dtype(dtype).newbyteorder("=") and array.flags.writeable


@pytest.mark.parametrize(
    "pattern",
    [
        "train-{}-idx{}-ubyte",
        "train-{}.idx{}-ubyte",
        "train-{}-idx{}-ubyte.gz",  # unpacked by a browser, and not renamed
        "TRAIN_{}_IDX{}_UBYTE",
        "emnist-digits-train-{}-idx{}-ubyte",
        "train-{}-idx{}-ubyte (1).gz",
        "{}.idx",
    ],
)
def test_common_names(tmp_path, pattern):
    write_idx(tmp_path, pattern.format("images", 3), pattern.format("labels", 1))
    assert_is_clean_form(tmp_path)
    assert_is_clean_form(tmp_path / pattern.format("images", 3))


def test_torchvision_layout_with_both_forms_and_a_test_split(tmp_path):
    raw = write_idx(tmp_path / "MNIST" / "raw")
    (tmp_path / "MNIST" / "processed").mkdir()
    (raw / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx_bytes(IMAGES[:, 0])))
    (raw / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx_bytes(IMAGES[:4, 0])))
    (raw / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx_bytes(LABELS[:4])))
    data = read_dataset(tmp_path)
    np.testing.assert_array_equal(data.train_images, IMAGES)
    np.testing.assert_array_equal(data.test_labels, LABELS[:4])
    assert data.notes == []


def test_each_file_in_a_folder_of_its_own_name(tmp_path):
    for name, array in ("train-images-idx3-ubyte", IMAGES), ("train-labels-idx1-ubyte", LABELS):
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_bytes(idx_bytes(array))
    assert_is_clean_form(tmp_path)


def test_several_data_sets_need_a_choice(tmp_path):
    write_idx(tmp_path, "a-train-images-idx3-ubyte", "a-train-labels-idx1-ubyte")
    write_idx(tmp_path, "b-train-images-idx3-ubyte", "b-train-labels-idx1-ubyte")
    with pytest.raises(DataError, match="several data sets"):
        read_dataset(tmp_path)
    assert_is_clean_form(tmp_path / "b-train-labels-idx1-ubyte")


def test_labels_that_are_missing_or_too_few(tmp_path):
    labels = write_idx(tmp_path) / "train-labels-idx1-ubyte"
    labels.write_bytes(idx_bytes(LABELS[:7]))
    with pytest.raises(DataError, match=r"train-labels.*30 images.*\(7,\)"):
        read_dataset(tmp_path)
    labels.unlink()
    with pytest.raises(DataError, match="no file of train labels"):
        read_dataset(tmp_path)


GOOD = idx_bytes(IMAGES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"<html>404</html>", "not an IDX file.*<htm"),
        (GOOD[:10], "cut short inside its header"),
        (GOOD[:-1], "1,920 bytes, but the file holds at most 1,919"),
        (gzip.compress(GOOD[:-1]), "holds only 1,919"),
        (GOOD + b"x", "holds more"),
        (gzip.compress(GOOD)[:-20], "gzip data is cut short"),
        (gzip.compress(GOOD)[:-8] + bytes(8), "damaged.*CRC"),
        (b"\0\0\x08\xff", "255 axes"),
        (struct.pack(">2xBB4I", 8, 4, 0, *[2**32 - 1] * 3), "the limit is"),
    ],
    ids=range(10),
)
def test_damage_is_named(tmp_path, content, cause):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(DataError, match=f"bad: .*{cause}"):
        read_idx(tmp_path / "bad")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("count", [60_000, 2**32 - 1])
def test_a_header_that_lies_allocates_nothing(tmp_path, pack, count):
    noise = np.random.RandomState(0).bytes(100_000)  # enough to pass for 47 MB, gzipped
    (tmp_path / "liar").write_bytes(pack(struct.pack(">2xBB3I", 8, 3, count, 28, 28) + noise))
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match="the header claims"):
            read_idx(tmp_path / "liar")
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(DataError, match="1,920 bytes; the limit is 1,000"):
        read_dataset(write_idx(tmp_path))
