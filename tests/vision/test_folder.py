import os
import sys

import numpy as np
import pytest
from PIL import Image

from minigrad.utils.data import DataLoader
from minigrad.vision import transforms
from minigrad.vision.datasets import ImageFolder


@pytest.fixture
def root(tmp_path):
    pictures = {
        "dog/b.JPG": Image.new("RGB", (9, 6)),
        "dog/a.png": Image.new("RGBA", (4, 7), (1, 2, 3, 4)),
        "dog/0 more/c.bmp": Image.new("RGB", (5, 5)).convert("P"),
        "cat/10.png": Image.new("L", (3, 3), 50),
        "cat/9.png": Image.fromarray(np.full((3, 3), 32896, np.uint16)),
        ".ipynb_checkpoints/a.png": Image.new("L", (1, 1)),
    }
    for name, picture in pictures.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        picture.save(tmp_path / name)
    for stray in ".DS_Store", "README.txt", "dog/._a.png", "dog/Thumbs.db":
        (tmp_path / stray).write_text("stray")
    return tmp_path


def test_classes_and_files_come_in_torchvision_s_order(root):
    data = ImageFolder(root)
    assert (data.classes, data.class_to_idx) == (["cat", "dog"], {"cat": 0, "dog": 1})
    names = [os.path.basename(path) for path, _ in data.samples]
    assert names == ["10.png", "9.png", "a.png", "b.JPG", "c.bmp"]
    assert data.targets == [0, 0, 1, 1, 1] and data.imgs == data.samples
    assert [data[i][0].getpixel((0, 0)) for i in range(3)] == [(50,) * 3, (128,) * 3, (1, 2, 3)]


def test_mixed_pictures_make_a_batch(root):
    steps = [transforms.Resize(4), transforms.CenterCrop(4), transforms.ToTensor()]
    ((images, labels),) = DataLoader(ImageFolder(root, transforms.Compose(steps)), 8)
    assert images.shape == (5, 3, 4, 4) and labels.tolist() == [0, 0, 1, 1, 1]


def test_a_photograph_is_turned_upright(root):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 2)).save(root / "cat/0.jpg", exif=exif)
    assert ImageFolder(root)[0][0].size == (2, 8)


def test_a_loader_and_a_filter_of_your_own(root):
    options = {"loader": os.path.basename, "is_valid_file": lambda path: path.endswith(".db")}
    assert list(ImageFolder(root, None, str, allow_empty=True, **options)) == [("Thumbs.db", "1")]
    with pytest.raises(FileNotFoundError, match="cat has no pictures"):
        ImageFolder(root, **options)


def test_bad_folders_and_files_are_named(root):
    with pytest.raises(FileNotFoundError, match="cat has no class folders"):
        ImageFolder(root / "cat")
    with pytest.raises(FileNotFoundError, match="absent"):
        ImageFolder(root / "absent")
    (root / "cat/10.png").write_text("<html>")
    with pytest.raises(ValueError, match="10.png: not a picture"):
        ImageFolder(root)[0]


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_that_leads_back_is_followed_once(root):
    (root / "cat/again").symlink_to(root / "cat")
    assert len(ImageFolder(root)) == 5
