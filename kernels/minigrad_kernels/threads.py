"""How many threads the kernels use.

We keep our own count and pass it to every `prange`, as other libraries change OpenMP's.
"""

import math
import operator
import os

MOST = 256  # OpenMP ends the process if it cannot start a thread, so absurd counts are refused
GRAIN = 20_000  # waking a thread costs about as much as touching this many numbers

_forked = False


def _cores() -> int:
    """The cores that this process may use, which in a container are fewer than the machine has."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = (int(word) for name in files for word in _cgroup(name).split())
        except (OSError, ValueError):  # no such file, or a quota of "max"
            continue
        if quota > 0 and period > 0:
            cores = min(cores, math.ceil(quota / period))
    return cores


def _cgroup(name: str) -> str:
    with open(f"/sys/fs/cgroup/{name}") as file:
        return file.read()


def _at_start() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(int(asked) if asked.isdecimal() and int(asked) else _cores(), MOST)


_count = _at_start()


def get() -> int:
    """How many threads a large kernel call uses."""
    return 1 if _forked else _count


def set(count: int) -> None:
    """Choose how many threads a large kernel call uses. The results do not depend on it."""
    global _count
    if not 1 <= operator.index(count) <= MOST:
        raise RuntimeError(f"the number of threads must be from 1 to {MOST}, not {count}")
    _count = operator.index(count)


def for_work(numbers: float) -> int:
    """How many threads to wake for a job that is about as long as touching `numbers` numbers."""
    return 1 if numbers < 2 * GRAIN else get()


def _after_fork() -> None:
    """A child has none of its parent's threads, and OpenMP would wait for them for ever."""
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
