"""ResNet-18 against the same network in PyTorch, untrained and with the published weights."""

import numpy as np
import pooch
import pytest
import safetensors.torch
import torch
from torch import nn

import minigrad as mg
from minigrad.vision import transforms as T
from minigrad.vision.datasets import FashionMNISTSample
from minigrad.vision.datasets.download import fetch
from minigrad.vision.models.resnet import WEIGHTS_URL, resnet18

WEIGHTS_MD5 = "d076589a5567be95693af02c1db78a28"


class Block(nn.Module):
    def __init__(self, before, after):
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(after)
        self.conv2 = nn.Conv2d(after, after, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(after)
        self.downsample = nn.Sequential()
        if stride == 2:
            self.downsample.append(nn.Conv2d(before, after, 1, 2, bias=False))
            self.downsample.append(nn.BatchNorm2d(after))

    def forward(self, x):
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


def pytorch_resnet18(classes=1000):
    model = nn.Sequential()
    model.conv1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False)
    model.bn1, model.relu, model.maxpool = nn.BatchNorm2d(64), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    for stage, (before, after) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], 1):
        model.add_module(f"layer{stage}", nn.Sequential(Block(before, after), Block(after, after)))
    model.avgpool, model.flatten = nn.AdaptiveAvgPool2d(1), nn.Flatten()
    model.fc = nn.Linear(512, classes)
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
    return model


@pytest.fixture(scope="module")
def weights():
    path = pooch.os_cache("minigrad") / "resnet18.a1_in1k.safetensors"
    fetch([WEIGHTS_URL], path, WEIGHTS_MD5)
    return path


def test_logits_with_the_published_weights(weights):
    ours, theirs = resnet18().eval(), pytorch_resnet18().eval()
    ours.load_state_dict(mg.load(weights))
    theirs.load_state_dict(safetensors.torch.load_file(weights))
    normalize = T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    prepare = T.Compose([T.Resize(256), T.CenterCrop(224), T.Grayscale(3), T.ToTensor(), normalize])
    sample = FashionMNISTSample(False, prepare)
    mg.manual_seed(0)
    for images in mg.stack([sample[i][0] for i in range(4)]), mg.randn(2, 3, 97, 130):
        with mg.no_grad(), torch.no_grad():
            actual, expected = ours(images).numpy(), theirs(torch.tensor(images.numpy())).numpy()
        print(f"largest difference in a logit: {np.abs(actual - expected).max():.1e}")
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-3)
        assert np.ptp(expected) > 5


def test_one_seed_gives_the_same_weights():
    results = []
    for library, build in (
        (mg, lambda: mg.vision.models.resnet18(num_classes=5)),
        (torch, lambda: pytorch_resnet18(5)),
    ):
        library.manual_seed(0)
        model = build()
        results.append({name: t.numpy().copy() for name, t in model.state_dict().items()})
    ours, theirs = results
    assert list(ours) == list(theirs)
    for name in theirs:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=0, atol=1e-6, err_msg=name)


def test_a_fine_tuning_step_has_the_same_gradients(weights):
    """In float64, where no ReLU or maximum falls the other way by rounding."""
    ours, theirs = resnet18(), pytorch_resnet18()
    ours.load_state_dict(mg.load(weights))
    theirs.load_state_dict(safetensors.torch.load_file(weights))
    images = np.random.default_rng(0).normal(size=(3, 3, 64, 64))
    for library, model in (mg, ours), (torch, theirs):
        logits = model.double()(library.tensor(images))
        library.nn.functional.cross_entropy(logits, library.tensor([1, 500, 999])).backward()
    for (name, actual), expected in zip(ours.named_parameters(), theirs.parameters(), strict=True):
        np.testing.assert_allclose(actual.grad.numpy(), expected.grad, 1e-6, 1e-8, err_msg=name)
