import io
import os

import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.vision.utils import make_grid, save_image


def test_the_layout():
    images = mg.arange(1.0, 7.0).reshape(3, 1, 1, 2)
    expected = [[9] * 7, [9, 1, 2, 9, 3, 4, 9], [9] * 7, [9, 5, 6, 9, 9, 9, 9], [9] * 7]
    for given in images, list(images), images.clone().requires_grad_():
        assert make_grid(given, nrow=2, padding=1, pad_value=9).numpy().tolist() == [expected] * 3


@pytest.mark.parametrize("shape", [(4, 5), (1, 4, 5), (3, 4, 5), (1, 3, 4, 5)])
def test_one_image_gets_no_border(shape):
    assert make_grid(mg.ones(shape)).shape == (3, 4, 5)


@pytest.mark.parametrize(
    "options, row",
    [
        ({}, [0, 0.25, 0.5, 1]),
        ({"scale_each": True}, [0, 1, 0, 1]),
        ({"value_range": (-1, 1)}, [0, 0.5, 1, 1]),
    ],
)
def test_normalize(options, row):
    images = mg.tensor([-1.0, 0.0, 1.0, 3.0]).reshape(2, 1, 1, 2)
    assert make_grid(images, padding=0, normalize=True, **options)[0, 0].tolist() == row
    assert images.flatten().tolist() == [-1, 0, 1, 3]


def test_save_image_rounds_and_clips(tmp_path):
    images = mg.tensor([-1.0, 0.5, 1.0, 7.0]).reshape(2, 1, 1, 2)
    file = io.BytesIO()
    save_image(images, file, format="png", padding=0)
    save_image(images, tmp_path / "grid.png", padding=0)
    for saved in file, tmp_path / "grid.png":
        with Image.open(saved) as picture:
            assert np.asarray(picture)[0, :, 0].tolist() == [0, 128, 255, 255]


def test_mistakes_are_explained(tmp_path):
    with pytest.raises(ValueError, match=r"\(5,\)"):
        make_grid(mg.ones(5))
    with pytest.raises(ValueError, match="nrow"):
        make_grid(mg.ones(2, 1, 2, 2), nrow=0)
    with pytest.raises(TypeError, match="ndarray"):
        make_grid(np.ones((2, 1, 2, 2)))
    with pytest.raises(ValueError, match="extension"):
        save_image(mg.ones(2, 2), tmp_path / "grid.unknown")
    assert not os.listdir(tmp_path)
