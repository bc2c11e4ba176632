import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest

import minigrad
from minigrad import viz

NOT_A_FORMULA = r"_$\x{$"


@pytest.mark.parametrize(
    "draw",
    [
        lambda: viz.learning_curves({f"{NOT_A_FORMULA} loss": [1], NOT_A_FORMULA: [2]}),
        lambda: viz.image_grid(np.ones((2, 2, 2)), [0, 1], [0, 0], [NOT_A_FORMULA, "猫"]),
        lambda: viz.confusion_matrix([0], [0], [NOT_A_FORMULA]),
    ],
)
def test_any_name_can_be_drawn(draw):
    assert draw()._repr_png_().startswith(b"\x89PNG")


def test_a_picture_is_freed_with_its_last_reference():
    picture = weakref.ref(viz.learning_curves({"loss": [1]}))
    gc.collect()
    assert picture() is None


def test_save_picks_the_format_by_suffix(tmp_path):
    picture = viz.filters(minigrad.ones(1, 1, 2, 2))
    picture.save(tmp_path / "filters.svg")
    assert "<svg" in (tmp_path / "filters.svg").read_text(encoding="utf-8")
    with pytest.raises(ValueError, match="not supported"):
        picture.save(tmp_path / "filters.doc")
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.slow
def test_graphs_need_no_matplotlib_and_figures_no_pyplot():
    script = """
import sys, minigrad
minigrad.viz.graph(minigrad.ones(1, requires_grad=True).exp())._repr_svg_()
assert "matplotlib" not in sys.modules
minigrad.viz.learning_curves({"loss": [1]})._repr_png_()
assert "matplotlib.pyplot" not in sys.modules
from matplotlib import pyplot
pyplot.switch_backend("agg")
minigrad.viz.learning_curves({"loss": [1]}).show()
assert not pyplot.get_fignums()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")  # Jupyter's own
def test_everything_shows_exactly_once_in_a_notebook():
    import nbclient
    from nbformat.v4 import new_code_cell, new_notebook

    setup = "import minigrad\nfrom minigrad import nn, viz\nx = minigrad.ones(1).requires_grad_()"
    shown = {
        "viz.learning_curves({'loss': [2, 1]})": "image/png",
        "viz.confusion_matrix([0], [0]).show()": "image/png",
        "viz.graph(x.exp())": "image/svg+xml",
        "viz.sliding_window((3, 3), 2).steps().show()": "text/html",
        "minigrad.summary(nn.Linear(2, 2), (1, 2))": "text/html",
        "with minigrad.profile() as report: x.exp()\nreport": "text/html",
    }
    with_pyplot = "import matplotlib.pyplot as plt\nplt.close(plt.figure())"
    anomaly = "with minigrad.autograd.detect_anomaly():\n    (-x).log()"
    sources = [setup, *shown, with_pyplot, *shown, anomaly]
    notebook = new_notebook(cells=[new_code_cell(source) for source in sources])
    nbclient.NotebookClient(notebook, timeout=120, allow_error_names=["RuntimeError"]).execute()
    for cell in notebook.cells:
        if cell.source in shown:
            (output,) = cell.outputs
            assert shown[cell.source] in output.data
    assert f"Cell In[{len(sources)}], line 2" in notebook.cells[-1].outputs[0].evalue
