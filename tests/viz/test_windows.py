import re
from xml.etree import ElementTree

import numpy as np
import pytest

import minigrad
from minigrad import viz
from minigrad.nn import functional as F
from minigrad.viz.windows import TAP
from minigrad_kernels.geometry import Window
from tests.viz.helpers import texts


def covered(drawing):
    """The numbers written in the cells that the window's taps colour."""
    root = ElementTree.fromstring(drawing._repr_svg_())
    (taps,) = root.findall(f".//{{*}}path[@fill='{TAP}']")
    squares = re.findall(r"M([\d.]+) ([\d.]+)h([\d.]+)", taps.get("d"))
    return [
        float(text.text)
        for x, y, side in np.array(squares, float)
        for text in root.findall(".//{*}text[@text-anchor='middle']")
        if x < float(text.get("x")) < x + side and y < float(text.get("y")) < y + side
    ]


@pytest.mark.parametrize(
    ("shape", "size", "stride", "padding", "dilation"),
    [
        ((9,), (3,), 2, [(1, 1)], 1),
        ((5, 5), (3, 3), 2, [(1, 1), (1, 1)], 1),
        ((5, 7), (2, 3), (1, 2), [(0, 2), (3, 1)], (3, 2)),
        ((4, 4), (2, 3), 1, "same", 1),
        ((3, 3, 4), (2, 2, 2), 2, [(1, 0), (0, 1), (0, 0)], 1),
    ],
)
def test_each_step_covers_the_cells_that_the_op_reads(shape, size, stride, padding, dilation):
    x = minigrad.tensor(np.random.default_rng(0).integers(1, 999, shape))
    sums = minigrad.window_sum(x, size, stride, padding, dilation).flatten().tolist()
    drawing = viz.sliding_window(x, size, stride, padding, dilation)
    assert [sum(covered(drawing.step(i))) for i in range(len(drawing))] == sums


def test_shows_the_size_formula_with_its_numbers():
    lines = texts(viz.sliding_window(Window((3, 2), (2, 1), ((1, 1), (0, 0)), (1, 2), (5, 6))))
    assert "rows: (1 + 5 + 1 - 3) // 2 + 1 = 3" in lines
    assert "columns: (6 - (2 * 1 + 1)) // 1 + 1 = 4" in lines
    assert "output 3 × 4" in lines


def test_takes_a_batch_of_one_and_its_pooling():
    x = minigrad.arange(8.0).reshape(1, 1, 2, 4)
    lines = texts(viz.sliding_window(x, 2, stride=2, output=F.avg_pool2d(x, 2)))
    assert "input 2 × 4" in lines and lines[-2:] == ["2.5", "4.5"]


def test_a_large_input_makes_a_small_file():
    for size in (7, 224):
        assert len(viz.sliding_window((1, 1, 224, 224), size, 2, 3)._repr_svg_()) < 10_000


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((3, 3), {"size": 5}, "does not fit"),
        ((3, 3), {"size": (1, 1, 1)}, "one for each of 2 axes"),
        ((3, 3), {"size": 2, "stride": 0}, "at least 1"),
        ((3, 3), {"size": 2, "padding": "full"}, "not 'full'"),
        ((3, 3), {"size": 2, "output": np.ones((3, 3))}, r"not \(2, 2\)"),
        ((10**6, 10**6), {"size": 2}, "at most 1,000,000 cells"),
    ],
)
def test_bad_geometry(shape, options, message):
    with pytest.raises(ValueError, match=message):
        viz.sliding_window(shape, **options)
