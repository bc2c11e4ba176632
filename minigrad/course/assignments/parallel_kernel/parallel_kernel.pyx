# cython: language_level=3, boundscheck=False, wraparound=False
"""Four serial kernels to make parallel. README.md has the task."""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport sqrt

cdef extern from "pythread.h":
    # The operating system's number for the thread that calls it.
    unsigned long this_thread "PyThread_get_thread_native_id" () noexcept nogil

cdef enum:
    BLOCK = 1024


def row_lengths(const double[:, ::1] x, int threads):
    """lengths[i] = sqrt(sum of x[i, j]^2 over j). `who` has an entry for each row."""
    cdef Py_ssize_t rows = x.shape[0], columns = x.shape[1], i, j
    cdef double[::1] lengths = np.zeros(rows)
    cdef unsigned long long[::1] who = np.zeros(rows, np.ulonglong)
    cdef double squares

    # BEGIN SOLUTION
    # Row i writes only lengths[i].
    for i in prange(rows, nogil=True, num_threads=threads, schedule="static"):
        squares = 0
        for j in range(columns):
            squares = squares + x[i, j] * x[i, j]
    # STARTER: for i in range(rows):
    # STARTER:     squares = 0
    # STARTER:     for j in range(columns):
    # STARTER:         squares += x[i, j] * x[i, j]
    # END SOLUTION
        lengths[i] = sqrt(squares)
        who[i] = this_thread()
    return np.asarray(lengths), np.asarray(who)


def histogram(const unsigned char[:, ::1] images, int threads):
    """counts[g] = how many pixels have the grey g. `who` has an entry for each image."""
    cdef Py_ssize_t count = images.shape[0], pixels = images.shape[1], i, j
    cdef unsigned long long[::1] who = np.zeros(count, np.ulonglong)
    # BEGIN SOLUTION
    cdef long long[:, ::1] counts = np.zeros((threads, 256), np.longlong)
    cdef int me

    # Each thread writes only its own row of counts.
    for i in prange(count, nogil=True, num_threads=threads, schedule="static"):
        me = threadid()
        for j in range(pixels):
            counts[me, images[i, j]] += 1
        who[i] = this_thread()
    return np.asarray(counts).sum(axis=0), np.asarray(who)
    # STARTER: cdef long long[::1] counts = np.zeros(256, np.longlong)
    # STARTER:
    # STARTER: for i in range(count):
    # STARTER:     for j in range(pixels):
    # STARTER:         counts[images[i, j]] += 1
    # STARTER:     who[i] = this_thread()
    # STARTER: return np.asarray(counts), np.asarray(who)
    # END SOLUTION


def total(const double[::1] x, int threads):
    """The sum of x. `who` has an entry for each block; the last block may be short."""
    cdef Py_ssize_t n = x.shape[0], blocks = (n + BLOCK - 1) // BLOCK, block, i
    cdef unsigned long long[::1] who = np.zeros(blocks, np.ulonglong)
    cdef double result = 0
    # BEGIN SOLUTION
    cdef double[::1] sums = np.zeros(blocks)
    cdef double partial

    # A block writes only its own sum, and the sums are then added in one order.
    for block in prange(blocks, nogil=True, num_threads=threads, schedule="static"):
        partial = 0
        for i in range(block * BLOCK, min((block + 1) * BLOCK, n)):
            partial = partial + x[i]
        sums[block] = partial
        who[block] = this_thread()
    for block in range(blocks):
        result += sums[block]
    # STARTER:
    # STARTER: for block in range(blocks):
    # STARTER:     for i in range(block * BLOCK, min((block + 1) * BLOCK, n)):
    # STARTER:         result += x[i]
    # STARTER:     who[block] = this_thread()
    # END SOLUTION
    return result, np.asarray(who)


def spread(const double[::1] grad, const double[::1] taps, int threads):
    """dx[j] = sum of grad[i] * taps[t] over all i + t = j. `who` has an entry for each dx[j]."""
    cdef Py_ssize_t n = grad.shape[0], k = taps.shape[0], j, t
    cdef double[::1] dx = np.zeros(n + k - 1)
    cdef unsigned long long[::1] who = np.zeros(n + k - 1, np.ulonglong)
    # BEGIN SOLUTION

    # Piece j writes only dx[j].
    for j in prange(n + k - 1, nogil=True, num_threads=threads, schedule="static"):
        for t in range(max(0, j - n + 1), min(k, j + 1)):
            dx[j] += grad[j - t] * taps[t]
        who[j] = this_thread()
    # STARTER: cdef Py_ssize_t i
    # STARTER:
    # STARTER: for i in range(n):
    # STARTER:     for t in range(k):
    # STARTER:         j = i + t
    # STARTER:         dx[j] += grad[i] * taps[t]
    # STARTER:         who[j] = this_thread()
    # END SOLUTION
    return np.asarray(dx), np.asarray(who)
