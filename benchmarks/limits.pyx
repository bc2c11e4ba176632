# cython: boundscheck=False, wraparound=False
"""What the machine can do at best: multiply-adds with no loads, and a copy with no arithmetic."""

from cython.parallel cimport prange

from minigrad_kernels.simd cimport *


def multiply_adds(real[::1] results, Py_ssize_t steps):
    """Keep one thread busy for each of `results`, and return how many operations they did."""
    cdef Py_ssize_t i, team = results.shape[0]
    # Each thread writes only its own result.
    for i in prange(team, nogil=True, num_threads=team):
        results[i] = spin(steps, splat(results[i]))
    return 2 * 12 * LANES * steps * team


cdef real spin(Py_ssize_t steps, vec a) noexcept nogil:
    """Twelve chains that do not wait for each other, which is enough to fill the pipelines."""
    cdef vec chains[12]
    cdef vec total = splat(0)
    cdef int k
    for k in range(12):
        chains[k] = splat(k)
    for _ in range(steps):
        for k in range(12):
            chains[k] = chains[k] * a + a
    for k in range(12):
        total = total + chains[k]
    return sum_lanes(total)


def copy(const real[:, ::1] source, real[:, ::1] target, int team):
    cdef Py_ssize_t row, i
    # Each step writes only its own row.
    for row in prange(source.shape[0], nogil=True, num_threads=team, schedule="static"):
        for i in range(source.shape[1] // LANES):
            store(&target[row, i * LANES], load(&source[row, i * LANES]))
