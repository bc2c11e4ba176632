"""Seeded random programs, run in both libraries: edits through views, indices and printing."""

import random
import warnings

import numpy as np
import pytest
import torch

import minigrad as mg
from tests.view_programs import derivatives, random_program


@pytest.mark.parametrize("seed", range(10))
def test_edits_through_views_give_pytorchs_derivatives(seed):
    rng, compared = random.Random(seed), 0
    point = np.random.default_rng(seed).normal(size=(2, 24))
    for _ in range(100):
        program = random_program(rng)
        try:
            expected = derivatives(torch, program, *point)
        except RuntimeError:  # PyTorch refuses some edits that we can record
            continue
        if expected is not None:
            found = derivatives(mg, program, *point)
            assert found is not None, program
            np.testing.assert_allclose(found, expected, 1e-7, 1e-7, err_msg=program)
            compared += 1
    assert compared > 30


PARTS = [
    "0", "-1", "2", ":", "1:", "::2", "5:", "None", "...", "True", "[0, 1]", "[1]", "T(1)",
    "T([1, 0])", "T([[0], [1]])", "T([True, False, True])", "T([[True, False, False]] * 3)",
]  # fmt: skip


def outcome(m, line):
    scope = {"T": m.tensor, "x": m.arange(54.0).reshape(3, 3, 3, 2)}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            exec(line, scope)
    except IndexError:
        return "IndexError"
    return tuple(scope["y"].shape), scope["y"].tolist(), scope["x"].tolist()


@pytest.mark.parametrize("seed", range(5))
def test_any_index_reads_and_writes_the_same_cells(seed):
    rng = random.Random(seed)
    for _ in range(400):
        key = ", ".join(rng.choices(PARTS, k=rng.randint(1, 4)))
        if key.count("...") < 2:
            for line in (f"y = x[{key},]; y += 100", f"y = x[{key},] * -1; x[{key},] = y"):
                assert outcome(mg, line) == outcome(torch, line), line


@pytest.mark.parametrize("seed", range(5))
def test_tensors_print_the_same(seed):
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    try:
        for _ in range(300):
            shape = [rng.choice([0, 1, 2, 3, 5, 7, 8, 13, 19]) for _ in range(rng.randint(0, 3))]
            values = numbers.normal(size=shape) * 10.0 ** rng.choice([-6, -2, 0, 0, 1, 3, 9])
            values = np.array(values.round() if rng.random() < 0.3 else values)
            dtype = rng.choice(3 * ["float32"] + ["float64", "int64", "int32", "bool", "bfloat16"])
            if "float" in dtype and rng.random() < 0.3:
                values[numbers.random(shape) < 0.3] = rng.choice([0, np.nan, -np.inf])
            history = rng.randrange(3) if "float" in dtype else 0
            options = rng.choice(
                4 * [{}]
                + [{"precision": 2}, {"linewidth": 40}, {"sci_mode": False}, {"sci_mode": True}]
                + [{"threshold": 5, "edgeitems": 2}, {"profile": "short"}, {"profile": "full"}]
            )
            texts = []
            for m in (mg, torch):
                m.set_printoptions(**{"profile": "default", **options})
                t = m.tensor(values.clip(-2e9, 2e9) if "int" in dtype else values).to(
                    getattr(m, dtype)
                )
                t = (
                    t.requires_grad_(history > 0).clone()
                    if history == 2
                    else t.requires_grad_(history > 0)
                )
                texts.append(repr(t).replace("torch.", "minigrad."))
            assert texts[0].split() == texts[1].split()
            if "minigrad." not in texts[0]:  # the longer name may move a line break
                assert texts[0] == texts[1]
    finally:
        mg.set_printoptions(profile="default")
        torch.set_printoptions(profile="default")
