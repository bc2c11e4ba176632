"""With only its imports changed, an example prints the same numbers on PyTorch."""

import re
import sys
import types
from pathlib import Path

import numpy as np
import pytest
import torch

from minigrad.vision import datasets, transforms

EXAMPLES = Path(__file__).parents[2] / "examples"
NUMBER = re.compile(r"\d+\.\d+%?")


class Sample(torch.utils.data.Dataset):
    """The bundled sample as PyTorch's tensors: torchvision itself is no part of the parity run."""

    def __init__(self, train=True, transform=None):
        self.ours = datasets.FashionMNISTSample(train, transform)
        self.data = torch.from_numpy(self.ours.data.numpy())

    def __len__(self):
        return len(self.ours)

    def __getitem__(self, index):
        image, label = self.ours[index]
        return torch.from_numpy(image.numpy()), label


@pytest.fixture(autouse=True)
def stand_in_for_torchvision(monkeypatch, tmp_path):
    vision = types.SimpleNamespace(
        datasets=types.SimpleNamespace(FashionMNISTSample=Sample), transforms=transforms
    )
    utils = types.SimpleNamespace(save_image=lambda *args, **kwargs: None)
    monkeypatch.setitem(sys.modules, "stand_in", vision)
    monkeypatch.setitem(sys.modules, "stand_in.utils", utils)
    monkeypatch.setattr(sys, "argv", ["example", "--quick"])
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "name", ["train_cnn", "lenet", "autoencoder", "char_transformer", "custom_op"]
)
def test_the_same_numbers(name, capsys):
    ours = (EXAMPLES / f"{name}.py").read_text(encoding="utf-8")
    theirs = ours.replace("minigrad.vision", "stand_in").replace("minigrad", "torch")
    printed = []
    for source in (ours, theirs):
        exec(compile(source, name, "exec"), {"__name__": "__main__"})
        printed.append(capsys.readouterr().out)
    assert NUMBER.sub("", printed[0]) == NUMBER.sub("", printed[1])  # the sampled text too
    ours, theirs = (
        [float(n[:-1]) / 100 if n[-1] == "%" else float(n) for n in NUMBER.findall(text)]
        for text in printed
    )
    assert len(ours) >= 2
    np.testing.assert_allclose(ours, theirs, atol=2e-3)
