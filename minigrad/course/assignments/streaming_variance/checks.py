"""The checks for streaming variance. Run them from the notebook, or with `minigrad check`."""

import weakref

import numpy as np

from minigrad.course import assert_close, part

NAMES = "(weight, mean, spread)"


def added(work, values, weights):
    summary = work.Summary(0.0, 0.0, 0.0)
    for x, weight in zip(values, weights, strict=True):
        summary = work.add(summary, float(x), float(weight))
    return summary


def once(batches):
    """Yield copies of the batches, and notice if they pile up."""
    given = []
    for images, weights in batches:
        kept = sum(reference() is not None for reference in given)
        assert kept <= 2, "old batches are being kept in memory"
        images = images.copy()
        given.append(weakref.ref(images))
        yield images, weights.copy()


# BEGIN HIDDEN TESTS
def two_passes(values, weights):
    mean = np.average(values, weights=weights)
    return weights.sum(), mean, weights @ (values - mean) ** 2


def sample(count, offset=0):
    random = np.random.default_rng(count)
    return offset + random.normal(size=count), random.uniform(0.1, 3, count)


# END HIDDEN TESTS


@part(2)
def adding(work):
    """Adding one value."""
    result = work.add(work.Summary(1.0, 2.0, 0.0), 6.0, 3.0)
    assert_close(result, (4, 5, 12), f"{NAMES} after adding 6, with weight 3, to Summary(1, 2, 0)")
    result = added(work, [99, 4, 7, 13, 16], [0, 1, 1, 1, 1])
    assert_close(result, (4, 10, 90), f"{NAMES} of 99, with weight 0, and then 4, 7, 13, 16")
    # BEGIN HIDDEN TESTS
    for count in (1, 2, 200):
        values, weights = sample(count)
        weights[1::7] = 0
        assert_close(added(work, values, weights), two_passes(values, weights), NAMES)
    # END HIDDEN TESTS


@part(2)
def far_from_zero(work):
    """Adding values that are far from zero."""
    result = added(work, 1e9 + np.array([4, 7, 13, 16]), [1, 1, 1, 1])
    assert_close(result, (4, 1e9 + 10, 90), f"{NAMES} of 1e9 + [4, 7, 13, 16]")
    # BEGIN HIDDEN TESTS
    for offset in (1e8, -1e9):
        values, weights = sample(500, offset)
        result = added(work, values, weights)
        assert_close(result, two_passes(values, weights), f"{NAMES} near {offset:g}", rtol=1e-4)
    # END HIDDEN TESTS


@part(1)
def dividing(work):
    """The variance."""
    summary = work.Summary(4.0, 10.0, 90.0)
    assert_close(work.variance(summary), 22.5, f"the variance of {summary}")
    assert_close(work.variance(summary, correction=1), 30, "the same with correction=1")
    assert_close(work.variance(work.Summary(0.0, 0.0, 0.0)), np.nan, "the variance of no data")
    # BEGIN HIDDEN TESTS
    for weight, correction, expected in ((1, 1, np.nan), (0.5, 1, np.nan), (0.5, 0, 6), (5, 2, 1)):
        result = work.variance(work.Summary(float(weight), 1.0, 3.0), correction)
        assert_close(result, expected, f"with a weight of {weight} and correction={correction}")
    # END HIDDEN TESTS


@part(3)
def merging(work):
    """Merging two summaries."""
    ones, nines, empty = work.Summary(2.0, 1.0, 0.0), work.Summary(2.0, 9.0, 0.0), work.EMPTY
    assert_close(work.merge(ones, nines), (4, 5, 64), f"{NAMES} of [1, 1] and [9, 9]")
    assert_close(work.merge(empty, nines), nines, f"{NAMES} of nothing and [9, 9]")
    assert_close(work.merge(empty, empty), (0, 0, 0), f"{NAMES} of nothing and nothing")
    # BEGIN HIDDEN TESTS
    for offset, cut in ((0, 1), (0, 13), (1e9, 31)):
        values, weights = sample(40, offset)
        values[cut:] += 3
        a, b = (work.Summary(*two_passes(values[s], weights[s])) for s in np.s_[:cut, cut:])
        what = f"{NAMES} of groups of unequal weight near {offset:g}"
        assert_close(work.merge(a, b), two_passes(values, weights), what, rtol=1e-5)
        assert_close(work.merge(a, empty), a, f"{NAMES} of a group and nothing")
    # END HIDDEN TESTS


@part(2)
def channels(work):
    """The channels of a stream of images."""
    first = np.array([2, 2, 7, 7], np.uint8).reshape(1, 2, 1, 2), np.array([1.0])
    second = np.array([6, 6, 7, 7], np.uint8).reshape(1, 2, 1, 2), np.array([3.0])
    result = work.channel_statistics(once([first, second] * 3))
    assert_close(result, [[5, 7], [3, 0]], "(means, variances) of two channels")
    # BEGIN HIDDEN TESTS
    random = np.random.default_rng(0)
    shapes = [(4, 3, 5, 2), (1, 3, 3, 3), (3, 3, 2, 6), (2, 3, 1, 1), (5, 3, 4, 4)]
    for offset, dtype in ((100, np.uint8), (1e6, np.float32), (1e9, np.float64)):
        images = [(offset + random.normal(n, 4, s)).astype(dtype) for n, s in enumerate(shapes)]
        batches = [(batch, random.uniform(0.1, 3, len(batch))) for batch in images]
        weights = np.concatenate([w.repeat(batch[0, 0].size) for batch, w in batches])
        pixels = np.hstack([batch.swapaxes(0, 1).reshape(3, -1) for batch in images])
        total, means, spreads = np.array([two_passes(c, weights) for c in pixels.astype(float)]).T
        result = work.channel_statistics(once(batches))
        what = f"(means, variances) of {dtype.__name__} images near {offset:g}"
        assert_close(result, [means, spreads / total], what, rtol=1e-5)
    # END HIDDEN TESTS
