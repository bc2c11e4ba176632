"""The random stream is a promise, so these are fixed values: those of PyTorch 2.13 for seed 42."""

import copy
import pickle
import threading

import pytest

import minigrad as mg
from minigrad.ops.random import keep_mask

WEIGHTS = mg.tensor([1.0, 2, 3, 4])


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda: mg.rand(3), [0.8822692632675171, 0.9150039553642273, 0.38286375999450684]),
        (lambda: mg.rand(2, dtype=mg.float64), [0.05815448596142969, 0.06291016742457756]),
        (lambda: mg.rand(2, dtype=mg.float16), [0.88232421875, 0.9150390625]),
        (lambda: mg.empty(2).uniform_(-3, 5), [4.058154106140137, 4.320031642913818]),
        (lambda: mg.randint(10, (6,)), [2, 7, 6, 4, 6, 5]),
        (lambda: mg.randint(2**40, (2,)), [441507790259, 395924837646]),
        (lambda: mg.empty((), dtype=mg.long).random_(), 6909045637428952499),
        (lambda: mg.randperm(8), [6, 3, 0, 7, 2, 1, 4, 5]),
        (lambda: mg.bernoulli(mg.full((8,), 0.5)), [0, 0, 1, 0, 1, 0, 1, 0]),
        (lambda: mg.multinomial(WEIGHTS, 6, replacement=True), [0, 0, 1, 0, 2, 2]),
        (lambda: mg.multinomial(WEIGHTS, 3), [3, 1, 2]),
        (lambda: keep_mask((10,), 0.8, 1.25, mg.float32), [1.25] * 6 + [0, 0, 1.25, 1.25]),
        (lambda: keep_mask((1, 2), 0.7, 1 / 0.7, mg.float64), [[1 / 0.7] * 2]),
    ],
)
def test_exact_draws(draw, expected):
    mg.manual_seed(42)
    assert draw().tolist() == expected


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda: mg.randn(3), [0.33669037, 0.12880941, 0.23446237]),
        (lambda: mg.cat([mg.randn(1), mg.randn(2)]), [0.33669037, 0.12880941, 0.23446237]),
        (lambda: mg.randn(17)[::8], [1.92691529, 0.35585991, -0.30972677]),
        (lambda: mg.normal(10, 2, (2,)), [10.67338085, 10.25761890]),
    ],
)
def test_normal_draws(draw, expected):
    mg.randn(1)  # may leave a spare, which seeding has to forget
    mg.manual_seed(42)
    assert draw().tolist() == pytest.approx(expected, abs=2e-6)


def test_a_state_and_a_copy_hold_the_spare_normal():
    generator = mg.Generator().manual_seed(1)
    mg.randn(3, generator=generator)
    others = [copy.deepcopy(generator), pickle.loads(pickle.dumps(generator))]
    others.append(mg.Generator().set_state(generator.get_state()))
    expected = mg.randn(5, generator=generator)
    assert all(mg.randn(5, generator=other).equal(expected) for other in others)


def test_a_generator_of_ones_own_and_a_refused_call_leave_the_stream_alone():
    state = mg.get_rng_state()
    mg.randperm(5, generator=mg.Generator())
    with pytest.raises(RuntimeError):
        mg.randn(2, device="cuda")
    for damaged in (state[:-1], mg.zeros_like(state), mg.full_like(state, 255)):
        with pytest.raises(RuntimeError, match="state"):
            mg.set_rng_state(damaged)
    assert mg.get_rng_state().equal(state)


def test_an_unpredictable_seed_can_be_replayed():
    seed = mg.seed()
    drawn = mg.rand(3)
    assert mg.manual_seed(seed) is mg.default_generator and mg.rand(3).equal(drawn)
    assert mg.seed() != seed


def test_rounding_never_reaches_the_open_end():
    mg.manual_seed(0)
    assert mg.rand(3000, dtype=mg.bfloat16).max() < 1


def test_threads_share_out_one_stream():
    generator, drawn = mg.Generator(), []

    def work():
        for _ in range(20):
            drawn.extend(mg.rand(50, generator=generator).tolist())

    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(drawn) == sorted(mg.rand(4000, generator=mg.Generator()).tolist())
