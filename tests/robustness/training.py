"""A short training run that goes through most kernel families, and a way to run code afresh."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import minigrad as mg
from minigrad import nn, optim
from minigrad.nn import functional as F


class Run:
    """A small CNN with its data. It has random streams of its own, so runs can go side by side."""

    def __init__(self, batch=13, dtype=mg.float32):
        self.model = nn.Sequential(
            *(nn.Conv2d(1, 10, 3, padding=1), nn.BatchNorm2d(10), nn.ReLU(), nn.MaxPool2d(2)),
            *(nn.Conv2d(10, 20, 3, padding=1, groups=2), nn.GELU(), nn.AvgPool2d(3, 2, 1)),
            *(nn.Flatten(), nn.Linear(20 * 7 * 7, 70), nn.LayerNorm(70), nn.Linear(70, 10)),
        ).to(dtype)
        random = np.random.default_rng(0)
        parameters = list(self.model.parameters())
        for parameter in parameters:
            parameter.detach().copy_(mg.tensor(random.normal(0, 0.1, parameter.shape)))
        self.optimizers = optim.SGD(parameters[:4], 0.01, 0.9), optim.Adam(parameters[4:])
        self.images = mg.tensor(random.normal(size=(batch, 1, 28, 28)), dtype=dtype)
        self.labels = mg.tensor(random.integers(10, size=batch))
        self.generator = mg.Generator().manual_seed(0)

    def step(self):
        noise = mg.rand(self.images.shape, generator=self.generator)
        scores = self.model(self.images + noise / 10)
        loss = F.cross_entropy(scores, self.labels) + scores.softmax(0).cumsum(1).var()
        self.model.zero_grad()
        loss.backward()
        for optimizer in self.optimizers:
            optimizer.step()
        return loss.item()


def fingerprint(**options):
    """A hash of every bit of the model after three steps."""
    run = Run(**options)
    losses = [run.step() for _ in range(3)]
    assert losses[-1] < losses[0]
    tensors = run.model.state_dict().values()
    return hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in tensors)).hexdigest()


def python(code, **variables):
    """Run `code` in a new interpreter, in which minigrad's settings are `variables` alone."""
    ours = ("MINIGRAD_KERNELS", "MINIGRAD_SIMD", "OMP_NUM_THREADS")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    return subprocess.run(
        [sys.executable, "-W", "always", "-c", code],
        cwd=Path(__file__).parents[2],
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=300,  # so that a deadlock is a failure
    )
