"""The checks for the parallel kernels. Run them with `minigrad check`."""

import math
import os
import threading
import time

import numpy as np

from minigrad.course import allowed, assert_close, part


def run(kernel, inputs, pieces, threads, expected):
    """Call a kernel and check its answer. Return that, and how many pieces each thread did."""
    what = f"{kernel.__name__} of {' and '.join(str(x.shape) for x in inputs)}, threads={threads}"
    result, who = kernel(*inputs, threads)
    assert_close(result, expected, what, rtol=1e-9)
    assert np.shape(who) == (pieces,), f"{what}: `who` should have {pieces} entries"
    names, shares = np.unique(who, return_counts=True)
    assert all(map(is_a_thread, names)), f"{what}: each piece must sign `who` with this_thread()"
    assert len(names) <= threads, f"{what}: {len(names)} threads did the work"
    return result, shares


def is_a_thread(name):
    """Linux lists a process's threads. Elsewhere we can only tell that a piece was signed."""
    if os.path.exists(f"/proc/self/task/{threading.get_native_id()}"):
        return os.path.exists(f"/proc/self/task/{name}")
    return name != 0


def share_out(kernel, inputs, pieces, expected, thread_counts=(1, 2)):
    """Every run must be right, and in some run all the threads must do a fair share.

    A race shows only now and then, so there are several runs.
    """
    results = []
    for threads in thread_counts:
        runs = [run(kernel, inputs, pieces, threads, expected) for _ in range(10)]
        results += [result for result, _ in runs]
        fair = max(np.count_nonzero(shares >= pieces / threads / 10) for _, shares in runs)
        assert fair == threads, (
            f"the result is right, but with threads={threads} the work was done by {fair}. "
            'Use prange with num_threads=threads and schedule="static"'
        )
    return results


def speed(kernel, *inputs):
    def milliseconds(threads):
        start = time.perf_counter()
        kernel(*inputs, threads)
        return 1000 * (time.perf_counter() - start)

    one, two = (min(milliseconds(threads) for _ in range(5)) for threads in (1, 2))
    return f"One thread took {one:.2f} ms, and two took {two:.2f} ms."


def numbers(*shape):
    return np.random.default_rng(0).normal(size=shape)


@part(2)
def row_lengths(work):
    """Row lengths: pieces that are independent."""
    run(work.row_lengths, [np.array([[3.0, 4.0], [5.0, -12.0]])], 2, 2, [5, 13])
    x = numbers(2000, 500)
    share_out(work.row_lengths, [x], 2000, np.hypot.reduce(x, axis=1))
    # BEGIN HIDDEN TESTS
    for y in (numbers(0, 3), numbers(3, 0), numbers(1, 9), numbers(7, 2)):
        run(work.row_lengths, [y], len(y), 4, np.sqrt((y * y).sum(1)))
    share_out(work.row_lengths, [x[:1001]], 1001, np.sqrt((x[:1001] ** 2).sum(1)), (3, 5))
    # END HIDDEN TESTS
    return speed(work.row_lengths, x)


def counts(images):
    with allowed():
        return np.bincount(images.ravel(), minlength=256)


@part(3)
def histogram(work):
    """Histogram: pieces that want the same counter."""
    images = (numbers(2000, 784) > 1).astype(np.uint8) * 255  # two greys, so many collisions
    share_out(work.histogram, [images], 2000, counts(images))
    # BEGIN HIDDEN TESTS
    noise = np.random.default_rng(1).integers(0, 256, (1001, 997), np.uint8)
    for few in (noise[:0], noise[:1], noise[:7], np.zeros((3, 0), np.uint8)):
        run(work.histogram, [few], len(few), 4, counts(few))
    share_out(work.histogram, [noise], 1001, counts(noise), (3, 9))
    black = np.zeros((4000, 2000), np.uint8)  # long enough for threads to meet on a busy machine
    share_out(work.histogram, [black], 4000, counts(black), (4,))
    # END HIDDEN TESTS
    return speed(work.histogram, images)


def same_bits(work, x, thread_counts):
    sums = share_out(work.total, [x], math.ceil(len(x) / 1024), math.fsum(x), thread_counts)
    different = sorted(set(map(float, sums)))
    assert len(different) == 1, f"the sum depends on the threads: {different[:3]}"


@part(2)
def total(work):
    """Total: the same bits on any number of threads."""
    x = numbers(1_000_003)
    same_bits(work, x, (1, 2, 3))
    # BEGIN HIDDEN TESTS
    for n in (0, 1, 1024, 1025, 3000):
        run(work.total, [x[:n]], math.ceil(n / 1024), 4, math.fsum(x[:n]))
    same_bits(work, x[:500_001] ** 3, (1, 4, 7))
    # END HIDDEN TESTS
    return speed(work.total, x)


def convolved(grad, taps):
    with allowed():
        return np.convolve(grad, taps)


@part(3)
def spread(work):
    """Spread: a scatter turned into a gather."""
    grad, taps = np.array([1.0, 2.0, 3.0, 4.0]), np.array([1.0, 10.0, 100.0])
    run(work.spread, [grad, taps], 6, 2, [1, 12, 123, 234, 340, 400])
    grad, taps = numbers(50_000), numbers(31)
    share_out(work.spread, [grad, taps], 50_030, convolved(grad, taps))
    # BEGIN HIDDEN TESTS
    for n, k in ((1, 1), (2, 9), (9, 1), (5, 5)):  # slices, so that reading past an end shows
        inputs = [grad[20 : 20 + n], taps[10 : 10 + k]]
        run(work.spread, inputs, n + k - 1, 4, convolved(*inputs))
    assert_close(work.spread(grad[:0], taps[:3], 2)[0], [0, 0], "spread of an empty grad")
    inputs = [grad[:2000], grad[2000:5000]]  # so many taps that every scatter would collide
    share_out(work.spread, inputs, 4999, convolved(*inputs), (3, 4))
    # END HIDDEN TESTS
    return speed(work.spread, grad, taps)
