import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import minigrad
from minigrad import nn


@pytest.mark.parametrize(
    ("build", "shape"),
    [
        (lambda nn: nn.Conv1d(4, 6, 3, stride=2, groups=2), (2, 4, 9)),
        (lambda nn: nn.Conv2d(2, 3, (3, 2), padding=1, dilation=2), (2, 2, 6, 5)),
        (lambda nn: nn.Conv3d(2, 2, 2, padding=1), (1, 2, 3, 3, 3)),
        (lambda nn: nn.ConvTranspose2d(4, 6, 3, stride=2, groups=2), (2, 4, 3, 2)),
        (lambda nn: nn.Sequential(nn.Linear(5, 4), nn.LayerNorm(4), nn.Linear(4, 2)), (2, 3, 5)),
    ],
)
def test_summary_counts_as_pytorch_does(build, shape):
    model = build(torch.nn)
    with FlopCounterMode(display=False) as counter:
        output = model(torch.zeros(shape))
    report = minigrad.summary(build(nn), shape)
    assert report.flops == counter.get_total_flops()
    assert report.parameters == sum(p.numel() for p in model.parameters())
    assert report.layers[-1].output_shape == tuple(output.shape)
