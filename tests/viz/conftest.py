import pytest

import minigrad
from minigrad import nn


@pytest.fixture
def cnn():
    """For 1 x 6 x 6 images, with every kind of layer that a careless picture would disturb."""
    minigrad.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(1, 2, 3),
        nn.BatchNorm2d(2),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Dropout(),
        nn.Linear(8, 3),
    )
