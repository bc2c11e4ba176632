import numpy as np
import pytest

import minigrad as mg
from minigrad.utils.data import ConcatDataset, Dataset, Subset, TensorDataset, random_split


def test_a_dataset_says_what_it_must_define():
    class Mine(Dataset):
        pass

    with pytest.raises(NotImplementedError, match="Mine must define __getitem__"):
        Mine()[0]


def test_tensor_dataset():
    data = TensorDataset(mg.arange(6).reshape(3, 2), mg.tensor([7.0, 8.0, 9.0]))
    assert len(data) == 3
    assert [field.tolist() for field in data[1]] == [[2, 3], 8.0]
    assert [field.tolist() for field in data[1:]] == [[[2, 3], [4, 5]], [8.0, 9.0]]
    with pytest.raises(AssertionError, match=r"\[3, 2\]"):
        TensorDataset(mg.ones(3), mg.ones(2))
    with pytest.raises(TypeError, match="argument 1 is of type ndarray"):
        TensorDataset(mg.ones(3), np.ones(3))


def test_subset():
    subset = Subset(TensorDataset(mg.arange(10) * 2), [4, 0, 9])
    assert [example.item() for (example,) in subset] == [8, 0, 18]
    assert subset[[2, 0]][0].tolist() == [18, 8]
    assert subset[:2][0].tolist() == [8, 0]


def test_concat_dataset():
    joined = ConcatDataset(["ab", "", "cde"])
    assert "".join(joined[i] for i in range(-5, 5)) == "abcde" * 2
    assert list(Subset("xy", [1]) + joined) == list("yabcde")
    for index in 5, -6:
        with pytest.raises(IndexError, match="5 examples"):
            joined[index]


@pytest.mark.parametrize(
    "lengths, counts", [([7, 4], [7, 4]), ([0.5, 0.3, 0.2], [6, 3, 2]), ([11, 0], [11, 0])]
)
def test_random_split_shares_out_every_example_once(lengths, counts):
    parts = random_split(range(11), lengths)
    assert [len(part) for part in parts] == counts
    assert sorted(example for part in parts for example in part) == list(range(11))


def test_random_split_with_a_seed_gives_pytorch_s_split():
    first, second = random_split(range(10), [3, 7], mg.Generator().manual_seed(42))
    assert (first.indices, second.indices) == ([2, 6, 1], [8, 4, 5, 0, 9, 3, 7])


@pytest.mark.parametrize("lengths", [[5, 4], [12, -2], [0.5, 0.4], [4.5, 5.5], []])
def test_random_split_refuses_lengths_that_do_not_fit(lengths):
    with pytest.raises(ValueError, match="lengths"):
        random_split(range(10), lengths)


def test_random_split_warns_of_an_empty_share():
    with pytest.warns(UserWarning, match="empty"):
        random_split(range(3), [0.99, 0.01])
