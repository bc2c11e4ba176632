"""Running the sides in turn, each in its own process, so that none disturbs another."""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

OURS, WRITTEN, TUNED = "minigrad", "PyTorch", "PyTorch tuned"
KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(2**32), "MALLOC_MMAP_THRESHOLD_": str(2**32)}
ONLY_AVX2 = {"MINIGRAD_SIMD": "avx2", "ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}


class Race:
    """A worker for each side, for the length of a `with` block."""

    def __init__(self, sides, rounds, environment=None):
        self.rounds = rounds
        self.workers = {
            side: subprocess.Popen(
                [sys.executable, "-m", "benchmarks.worker", side],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                cwd=Path(__file__).parent.parent,
                env=os.environ | (KEEP_MEMORY if side == TUNED else {}) | (environment or {}),
            )
            for side in sides
        }

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for worker in self.workers.values():
            worker.communicate()

    def ask(self, side, *order):
        worker = self.workers[side]
        print(json.dumps(order), file=worker.stdin, flush=True)
        answer = worker.stdout.readline()
        if not answer:
            raise SystemExit(f"{side} failed at {order}")
        return json.loads(answer)

    def prepare(self, *job):
        """Set `job` up on every side, and stop unless they all compute the same."""
        results = {side: self.ask(side, *job) for side in self.workers}
        for side, theirs in results.items():
            for ours, other in zip(results[OURS], theirs, strict=True):
                tolerance = 1e-3 * np.abs(other).max()
                np.testing.assert_allclose(ours, other, 0, tolerance, err_msg=f"{side}, {job}")

    def seconds(self, duration):
        """For each side, the median over the rounds of its median time in a round."""
        times = {side: [] for side in self.workers}
        for _ in range(self.rounds):
            for side in self.workers:
                time.sleep(0.12)  # the last side's threads are still spinning
                times[side].append(self.ask(side, "time", duration))
        return {side: statistics.median(values) for side, values in times.items()}

    def run(self, duration, *job):
        self.prepare(*job)
        return self.seconds(duration)
