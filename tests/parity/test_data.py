"""Loaders, samplers and transforms against PyTorch: the same batches, and the same stream after."""

import collections

import numpy as np
import pytest
import torch
import torch.nn.functional

import minigrad as mg
from minigrad.vision import transforms as T
from minigrad.vision.datasets import FashionMNISTSample

Point = collections.namedtuple("Point", "x y")


def plain(value):
    """`value` with each tensor as its dtype and numbers, so that the two libraries compare."""
    if isinstance(value, torch.Tensor | mg.Tensor):
        return str(value.dtype).split(".")[1], value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value).__name__, [plain(item) for item in value]
    return value


def two_epochs(library, make, seed):
    """Training draws numbers between batches, so this does too."""
    library.manual_seed(seed)
    generator = library.Generator().manual_seed(seed + 1)
    pairs = library.utils.data.TensorDataset(library.randn(23, 2), library.arange(23))
    source = make(library.utils.data, pairs, generator)
    seen = [len(source)]
    for _ in range(2):
        for batch in source:
            seen += [batch, library.rand(1), library.rand(1, generator=generator)]
        seen += [library.rand(1), library.rand(1, generator=generator)]
    return plain(seen)


def stream(data):
    class Stream(data.IterableDataset):
        def __iter__(self):
            return iter(range(7))

        def __len__(self):
            return 7

    return Stream()


def squares(data):
    class Squares(data.Dataset):
        def __getitem__(self, i):
            return {"point": Point(i, i * 0.5), "rest": (np.full(2, i * i), str(i), i % 2 == 0)}

        def __len__(self):
            return 7

    return Squares()


def backwards(data):
    class Backwards(data.Sampler):
        def __iter__(self):
            return iter(range(4, -1, -1))

        def __len__(self):
            return 5

    return Backwards()


# Each takes the utils.data module, a TensorDataset of 23 pairs and a Generator.
CASES = {
    "in order": lambda d, s, g: d.DataLoader(s, 5),
    "shuffled": lambda d, s, g: d.DataLoader(s, 5, True),
    "drop_last": lambda d, s, g: d.DataLoader(s, 5, True, drop_last=True),
    "generator": lambda d, s, g: d.DataLoader(s, 5, True, generator=g),
    "generator, one full batch": lambda d, s, g: d.DataLoader(s, 23, True, generator=g),
    "generator, in order": lambda d, s, g: d.DataLoader(s, 5, generator=g),
    "unbatched": lambda d, s, g: d.DataLoader(squares(d), None, True),
    "structure": lambda d, s, g: d.DataLoader(squares(d), 3, True),
    "collate_fn": lambda d, s, g: d.DataLoader(s, 5, True, collate_fn=lambda batch: batch[::2]),
    "stream": lambda d, s, g: d.DataLoader(stream(d), 3, drop_last=True),
    "own sampler": lambda d, s, g: d.DataLoader(s, 2, sampler=backwards(d)),
    "sequential": lambda d, s, g: d.SequentialSampler(s),
    "fewer": lambda d, s, g: d.RandomSampler(s, num_samples=9),
    "more": lambda d, s, g: d.RandomSampler(s, num_samples=50, generator=g),
    "twice": lambda d, s, g: d.RandomSampler(s, num_samples=46, generator=g),
    "replacement": lambda d, s, g: d.DataLoader(s, 8, sampler=d.RandomSampler(s, True, 70)),
    "replacement, generator": lambda d, s, g: d.RandomSampler(s, True, 70, g),
    "subset sampler": lambda d, s, g: d.DataLoader(s, 2, sampler=d.SubsetRandomSampler([9, 4, 6])),
    "weighted": lambda d, s, g: d.DataLoader(s, 4, sampler=d.WeightedRandomSampler([1, 5, 2], 9)),
    "weighted, once": lambda d, s, g: d.WeightedRandomSampler([1, 5, 2, 9, 3], 4, False, g),
    "batch sampler": lambda d, s, g: d.DataLoader(
        s, batch_sampler=d.BatchSampler(d.RandomSampler(s), 4, False)
    ),
    "split": lambda d, s, g: d.DataLoader(d.random_split(s, [15, 8])[1], 3, True),
    "fractions": lambda d, s, g: [p.indices for p in d.random_split(s, [0.3, 0.3, 0.4], g)],
    "joined": lambda d, s, g: d.DataLoader(d.ConcatDataset([s, d.Subset(s, [3, 1])]) + s, 9, True),
    "collate": lambda d, s, g: [d.default_collate([np.float32(1), np.float32(2)])],
}


@pytest.mark.parametrize("seed", [0, 2**40 + 7])
@pytest.mark.parametrize("case", CASES)
def test_same_batches_and_same_stream(case, seed):
    def indexed(data, pairs, generator):  # randn may differ in its last bit; indices may not
        pairs.tensors = (pairs.tensors[0].round(), pairs.tensors[1])
        return CASES[case](data, pairs, generator)

    assert two_epochs(mg, indexed, seed) == two_epochs(torch, indexed, seed)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda d, x: d.DataLoader(x, 0),
        lambda d, x: d.DataLoader(x, shuffle=True, sampler=[0]),
        lambda d, x: d.DataLoader(x, 2, batch_sampler=[[0]]),
        lambda d, x: d.DataLoader(x, num_workers=-1),
        lambda d, x: d.DataLoader([], shuffle=True),
        lambda d, x: d.RandomSampler(x, num_samples=0),
        lambda d, x: d.TensorDataset(x, x[1:]),
        lambda d, x: d.random_split(x, [1, 1]),
        lambda d, x: d.default_collate([x, x[1:]]),
        lambda d, x: d.default_collate([[1], [1, 2]]),
        lambda d, x: d.default_collate([None]),
    ],
)
def test_same_refusals(attempt):
    with pytest.raises(Exception) as expected:
        attempt(torch.utils.data, torch.ones(3))
    with pytest.raises(expected.type):
        attempt(mg.utils.data, mg.ones(3))


def test_an_augmented_epoch_follows_pytorch_s_arithmetic_and_draws():
    steps = [T.RandomCrop(28, padding=3), T.RandomHorizontalFlip(0.4), T.ToTensor()]
    sample = FashionMNISTSample(False, T.Compose([*steps, T.Normalize((0.286,), (0.353,))]))

    class Augmented(torch.utils.data.Dataset):
        def __getitem__(self, index):
            image = torch.nn.functional.pad(torch.tensor(sample.data.numpy()[index]), (3,) * 4)
            top, left = (torch.randint(0, 7, (1,)).item() for _ in range(2))
            image = image[None, top : top + 28, left : left + 28]
            image = image.flip(-1) if torch.rand(1) < 0.4 else image
            scaled = (image.float() / 255 - torch.tensor([0.286])) / torch.tensor([0.353])
            return scaled, int(sample.targets[index])

        def __len__(self):
            return len(sample)

    results = []
    for library, dataset in (mg, sample), (torch, Augmented()):
        library.manual_seed(5)
        results.append(plain([*library.utils.data.DataLoader(dataset, 64, True), library.rand(1)]))
    assert results[0] == results[1]


@pytest.mark.parametrize("size", [(5, 7), (40, 9), (17, 61), (1, 1), (34, 46)])
@pytest.mark.parametrize(
    "mode, antialias",
    [("nearest", False), ("nearest-exact", False)]
    + [(mode, antialias) for mode in ("bilinear", "bicubic") for antialias in (False, True)],
)
def test_resizing_a_tensor(size, mode, antialias):
    images = np.random.default_rng(0).random((2, 3, 17, 23), np.float32)
    expected = torch.nn.functional.interpolate(
        torch.tensor(images), size, mode=mode, antialias=antialias
    )
    actual = T.Resize(size, T.InterpolationMode(mode), antialias=antialias)(mg.tensor(images))
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), rtol=0, atol=1e-5)
