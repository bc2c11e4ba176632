"""PyTorch brings its own OpenMP and its own thread count. Neither library may upset the other."""

import pytest

from tests.robustness.training import fingerprint, python

BOTH = """
import {first}
import {second}
from tests.robustness.training import fingerprint

def torch_works():
    x = torch.ones(8, 8, 64, 64, requires_grad=True)
    torch.conv2d(x, torch.ones(8, 8, 1, 1)).sum().backward()
    return x.grad.unique().tolist() == [8]

torch.set_num_threads(2)
minigrad.set_num_threads(3)
for _ in range(2):
    assert torch_works()
    print(fingerprint())
assert (torch.get_num_threads(), minigrad.get_num_threads()) == (2, 3)
assert torch.tensor(1e-40).mul(2).item() > 0, "denormals are being flushed"
"""


@pytest.mark.parametrize(("first", "second"), [("torch", "minigrad"), ("minigrad", "torch")])
def test_training_is_unchanged_in_either_import_order(first, second):
    result = python(BOTH.format(first=first, second=second))
    assert result.returncode == 0, result.stderr
    assert result.stdout.split() == [fingerprint()] * 2
