import numpy as np
import pytest
from PIL import Image

import minigrad as mg
from minigrad.vision import transforms as T

PIXELS = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
to_tensor = T.ToTensor()


def test_to_tensor_scales_bytes_and_puts_channels_first():
    expected = PIXELS.transpose(2, 0, 1).astype(np.float32) / 255
    for image in PICTURE, PIXELS:
        assert np.array_equal(to_tensor(image).numpy(), expected)
    assert to_tensor(PICTURE).is_contiguous()


@pytest.mark.parametrize(
    "mode, colour, dtype, values",
    [
        ("1", 1, mg.float32, [1.0]),
        ("L", 255, mg.float32, [1.0]),
        ("RGBA", (0, 255, 0, 255), mg.float32, [0, 1, 0, 1]),
        ("I;16", 40000, mg.int32, [40000]),
        ("F", 2.5, mg.float32, [2.5]),
    ],
)
def test_to_tensor_takes_every_mode(mode, colour, dtype, values):
    image = to_tensor(Image.new(mode, (3, 2), colour))
    assert (image.shape[1:], image.dtype, image[:, 1, 2].tolist()) == ((2, 3), dtype, values)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "HSV"])
def test_to_pil_image_undoes_to_tensor(mode):
    picture = PICTURE.convert(mode)
    assert T.ToPILImage(mode)(to_tensor(picture)) == picture
    assert T.ToPILImage()(np.asarray(picture)).tobytes() == picture.tobytes()


def test_normalize():
    image = mg.ones(2, 3, 1, 1)
    assert T.Normalize([1, 0, -1], [1, 2, 4])(image)[1].flatten().tolist() == [0, 0.5, 0.5]
    assert T.Normalize(0.5, (0.25,))(image).flatten().tolist() == [2] * 6
    assert image.sum() == 6
    assert T.Normalize(1, 1, inplace=True)(image) is image and image.sum() == 0


@pytest.mark.parametrize(
    "resize, size",
    [(T.Resize(6), (6, 8)), (T.Resize([5]), (5, 6)), (T.Resize((20, 3)), (20, 3))]
    + [(T.Resize(9, max_size=10), (7, 10))],
)
def test_resize_sizes(resize, size):
    assert resize(PICTURE).size == size[::-1]
    assert resize(mg.ones(2, 3, 9, 12)).shape == (2, 3, *size)
    if len(np.atleast_1d(resize.size)) == 1:
        assert resize(mg.ones(12, 9)).shape == size[::-1]


@pytest.mark.parametrize("mode", [T.InterpolationMode.BILINEAR, Image.BICUBIC])
@pytest.mark.parametrize("size", [(4, 5), (20, 7), (9, 31), (1, 1)])
def test_a_tensor_is_resized_as_pillow_would(mode, size):
    picture, resize = PICTURE.convert("F"), T.Resize(size, mode)
    assert mg.allclose(resize(to_tensor(picture)), to_tensor(resize(picture)), atol=1e-3)


@pytest.mark.parametrize(
    "step",
    [
        T.CenterCrop(4),
        T.CenterCrop((6, 17)),
        T.Pad(2),
        T.Pad((1, -2), fill=0),
        T.Pad((1, 2, 3, -1), padding_mode="edge"),
        T.Pad(3, padding_mode="reflect"),
        T.Pad((0, 4), padding_mode="symmetric"),
        T.RandomCrop(5, padding=2),
        T.RandomCrop((11, 4), pad_if_needed=True, padding_mode="edge"),
        T.RandomHorizontalFlip(1),
        T.RandomVerticalFlip(1),
    ],
    ids=repr,
)
@pytest.mark.parametrize("mode", ["RGB", "L", "1", "P"])
def test_pictures_and_tensors_are_moved_alike(step, mode):
    picture = PICTURE.convert(mode)
    mg.manual_seed(0)
    moved = step(picture)
    mg.manual_seed(0)
    assert mg.equal(step(to_tensor(picture)), to_tensor(moved))
    assert (moved.mode, moved.getpalette()) == (mode, picture.getpalette())


@pytest.mark.parametrize(
    "step, row",
    [
        (T.CenterCrop((1, 2)), [3, 4]),
        (T.CenterCrop((1, 4)), [1, 2, 3, 4]),
        (T.CenterCrop((1, 8)), [0, 1, 2, 3, 4, 5, 0, 0]),
        (T.Pad((2, 0, 1, 0), fill=9), [9, 9, 1, 2, 3, 4, 5, 9]),
        (T.Pad((2, 0, 1, 0), padding_mode="edge"), [1, 1, 1, 2, 3, 4, 5, 5]),
        (T.Pad((2, 0, 1, 0), padding_mode="reflect"), [3, 2, 1, 2, 3, 4, 5, 4]),
        (T.Pad((2, 0, 1, 0), padding_mode="symmetric"), [2, 1, 1, 2, 3, 4, 5, 5]),
        (T.RandomHorizontalFlip(1), [5, 4, 3, 2, 1]),
        (T.RandomHorizontalFlip(0), [1, 2, 3, 4, 5]),
        (T.Resize((1, 2), T.InterpolationMode.NEAREST), [1, 3]),
        (T.Compose([T.Lambda(lambda x: x * 2), T.Lambda(lambda x: x - 1)]), [1, 3, 5, 7, 9]),
    ],
    ids=repr,
)
def test_on_one_row(step, row):
    assert step(mg.tensor([[[1, 2, 3, 4, 5]]])).tolist() == [[row]]


def test_a_colour_fills_a_picture_s_border():
    assert T.Pad(1, fill=(1, 2, 3))(PICTURE).getpixel((0, 0)) == (1, 2, 3)
    assert T.Pad(1, fill=7)(PICTURE).getpixel((0, 0)) == (7, 7, 7)


def test_random_crop_reaches_every_place():
    mg.manual_seed(0)
    image = mg.arange(12).reshape(1, 3, 4)
    assert {T.RandomCrop(2)(image)[0, 0, 0].item() for _ in range(100)} == {0, 1, 2, 4, 5, 6}


@pytest.mark.parametrize("channels", [1, 3])
def test_grayscale(channels):
    grey = T.Grayscale(channels)
    assert grey(to_tensor(PICTURE)).shape == (channels, 9, 12)
    assert mg.allclose(grey(to_tensor(PICTURE)), to_tensor(grey(PICTURE)), atol=1 / 255)


def test_gradients_pass_through_transforms():
    chain = T.Compose([T.Resize((3, 7)), T.Pad(1, padding_mode="edge"), T.Normalize(0.5, 2.0)])
    assert mg.autograd.gradcheck(chain, (mg.rand(1, 5, 4, dtype=mg.float64, requires_grad=True),))


@pytest.mark.parametrize(
    "attempt, error, message",
    [
        (lambda: to_tensor(mg.ones(1, 2, 2)), TypeError, "got a Tensor"),
        (lambda: to_tensor(np.ones(4)), ValueError, r"\(4,\)"),
        (lambda: T.Normalize(0, 1)(PICTURE), TypeError, r"ToTensor\(\) before"),
        (lambda: T.Normalize([0] * 3, 1)(mg.ones(1, 2, 2)), RuntimeError, "1 channels, but got 3"),
        (lambda: T.Normalize(0, 0)(mg.ones(1, 2, 2)), ValueError, "zero"),
        (lambda: T.Resize(0), ValueError, "positive"),
        (lambda: T.Resize(2.5), TypeError, "whole number"),
        (lambda: T.Resize(28, 28), ValueError, r"Resize\(\(height, 28\)\)"),
        (lambda: T.Resize((2, 2), max_size=9), ValueError, "max_size"),
        (lambda: T.Resize(2)(PIXELS), TypeError, "ndarray"),
        (lambda: T.Resize(2, Image.LANCZOS)(mg.ones(1, 4, 4)), ValueError, "Pillow images only"),
        (lambda: T.CenterCrop((1, 2, 3)), ValueError, "1 or 2 numbers"),
        (lambda: T.RandomCrop(10)(PICTURE), ValueError, r"\(10, 10\).*\(9, 12\)"),
        (lambda: T.Pad(1, padding_mode="wrap"), ValueError, "wrap"),
        (lambda: T.RandomHorizontalFlip(50), ValueError, "probability"),
        (lambda: T.Grayscale(2), ValueError, "1 or 3"),
        (lambda: T.Compose([T.ToTensor]), TypeError, r"ToTensor\(\.\.\.\)"),
        (lambda: T.Compose(to_tensor), TypeError, "list"),
        (lambda: T.ToPILImage()(mg.ones(2, 3, 4, 4)), ValueError, r"\(2, 3, 4, 4\)"),
    ],
)
def test_mistakes_are_explained(attempt, error, message):
    with pytest.raises(error, match=message):
        attempt()


@pytest.mark.parametrize("convert", [list, np.array, mg.tensor, lambda v: list(mg.tensor(v))])
@pytest.mark.parametrize("dtype", [mg.float32, mg.float64, mg.bfloat16])
def test_normalize_takes_statistics_in_any_form(convert, dtype):
    result = T.Normalize(convert([1.0, 3.0]), convert([2.0, 4.0]))(mg.zeros(2, 1, 1, dtype=dtype))
    assert (result.flatten().tolist(), result.dtype) == ([-0.5, -0.75], dtype)
