import io
import zipfile

import numpy as np
import pytest

from minigrad.vision.readers import DataError, LabelledImages, read_dataset
from tests.vision.readers.forms import IMAGES, LABELS, assert_is_clean_form, make_data


@pytest.fixture
def saved(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "data.npz", **arrays)
        return tmp_path / "data.npz"

    return save


def test_keras_layout(tmp_path):
    arrays = {"x_train": IMAGES[:, 0], "y_train": LABELS}
    np.savez_compressed(tmp_path / "d.npz", **arrays, x_test=IMAGES[:5, 0], y_test=LABELS[:5])
    for path in (tmp_path, tmp_path / "d.npz"):
        data = read_dataset(path)
        assert isinstance(data, LabelledImages)
        np.testing.assert_array_equal(data.train_images, IMAGES)
        np.testing.assert_array_equal(data.test_images, IMAGES[:5])
        np.testing.assert_array_equal(data.test_labels, LABELS[:5])


@pytest.mark.parametrize(
    "images",
    [
        IMAGES,
        IMAGES[:, 0, :, :, None],
        IMAGES.reshape(30, -1),
        IMAGES.astype(">i4"),
        IMAGES.astype(np.float64),
        IMAGES / np.float32(255),
        np.asfortranarray(IMAGES[:, 0]),
    ],
)
def test_layouts_and_scales_of_images(saved, images):
    assert_is_clean_form(saved(x_train=images, y_train=LABELS))


@pytest.mark.parametrize(
    "labels",
    [LABELS[:, None], LABELS * 1.0, np.eye(3)[LABELS], LABELS.astype(str), LABELS.astype("S")],
)
def test_forms_of_labels(saved, labels):
    assert_is_clean_form(saved(x_train=IMAGES, y_train=labels))


@pytest.mark.parametrize("names", ["X_train Y_train", "train_images train_labels", "x y"])
def test_other_names(saved, names):
    assert_is_clean_form(saved(**dict(zip(names.split(), (IMAGES, LABELS), strict=True))))


def test_numbered_classes_need_not_start_at_zero_or_be_dense(saved):
    path = saved(x=IMAGES, y=np.array([2, 10, 2_000_000_000])[LABELS])
    assert_is_clean_form(path, classes=["2", "10", "2000000000"])


@pytest.mark.parametrize("scale", [lambda x: x / 127.5 - 1, lambda x: x * 257, lambda x: x / 250])
def test_other_scales_are_stretched_with_a_note(saved, scale):
    images = IMAGES.copy()
    images[0, 0, 0, :2] = 0, 255
    data = read_dataset(saved(x=scale(images.astype(float)), y=LABELS))
    np.testing.assert_array_equal(data.train_images[:12], images[:12])
    assert "scaled them to 0 to 255" in data.notes[0]


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
@pytest.mark.parametrize("flat", [False, True])
def test_colour_in_either_order(saved, axes, flat):
    images, labels = make_data(channels=3)
    stored = images.transpose(axes)
    data = read_dataset(saved(x=stored.reshape(30, -1) if flat else stored, y=labels))
    np.testing.assert_array_equal(data.train_images[:12], images[:12])


def test_image_size_resizes(saved):
    data = read_dataset(saved(x=IMAGES, y=LABELS), image_size=(4, 6))
    assert data.train_images.shape == (24, 1, 4, 6)
    assert data.train_images[:12].mean() == pytest.approx(IMAGES[:12].mean(), rel=0.1)


WITH_NAN = np.where(np.arange(30)[:, None, None, None] == 7, np.nan, IMAGES)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": IMAGES, "b": LABELS}, "expected the arrays x_train.*found a, b"),
        ({"x": IMAGES, "y": LABELS.astype(object)}, r"\(y\): holds Python objects"),
        ({"x": WITH_NAN, "y": LABELS}, r"index \(7, 0, 0, 0\) is nan"),
        ({"x": IMAGES, "y": LABELS / 2}, "label at index 1 is 0.5"),
        ({"x": IMAGES, "y": np.ones((30, 3))}, "row 0 is not one-hot"),
        ({"x": IMAGES, "y": LABELS * 0}, "needs 2 to 10,000 classes"),
        ({"x": IMAGES[:0], "y": LABELS[:0]}, "no size 0"),
        ({"x": IMAGES[:3], "y": LABELS[:3]}, "none can be held out"),
        ({"x": IMAGES.astype(str), "y": LABELS}, "pixels must be numbers"),
        ({"x": IMAGES, "y": LABELS, "x_test": IMAGES[..., 1:], "y_test": LABELS}, r"\(1, 8, 7\)"),
        ({"x": IMAGES, "y": LABELS, "x_test": IMAGES, "y_test": LABELS + 5}, "none in common"),
    ],
)
def test_refusals(saved, arrays, cause):
    with pytest.raises(DataError, match=f"data.npz.*{cause}"):
        read_dataset(saved(**arrays))


def test_a_header_that_claims_a_terabyte(saved):
    path, header = saved(y=LABELS), io.BytesIO()
    claim = {"descr": "|u1", "fortran_order": False, "shape": (10**9, 32, 32)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("x.npy", header.getvalue() + bytes(100))
    with pytest.raises(DataError, match="1,024,000,000,000 bytes.*at most 100"):
        read_dataset(path)


def test_a_cut_file(saved):
    path = saved(x=IMAGES, y=LABELS)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(DataError, match="data.npz: .*cut short"):
        read_dataset(path)


@pytest.mark.parametrize(("member", "cure"), [("[Content_Types].xml", "CSV"), ("a/1.png", "Unzip")])
def test_other_zip_files(tmp_path, member, cure):
    with zipfile.ZipFile(tmp_path / "other", "w") as archive:
        archive.writestr(member, "")
    with pytest.raises(DataError, match=cure):
        read_dataset(tmp_path / "other")
