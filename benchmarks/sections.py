"""The parts of the benchmark. Each returns a Table."""

import os
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np

from benchmarks import families, networks
from benchmarks.race import ONLY_AVX2, OURS, TUNED, WRITTEN, Race
from benchmarks.report import Table


def machine_limits(threads):
    """The best GFLOP/s and GB/s that two trivial kernels reach."""
    from minigrad import kernels

    limits = kernels.compile(Path(__file__).with_name("limits.pyx"))
    results = np.full(threads, 0.5, np.float32)
    operations = limits.multiply_adds(results, 10**6)
    spin = min(
        timeit.repeat(lambda: limits.multiply_adds(results * 0 + 0.5, 10**6), number=1, repeat=100)
    )
    source, target = np.ones(families.LONG, np.float32), np.ones(families.LONG, np.float32)
    copy = min(timeit.repeat(lambda: limits.copy(source, target, threads), number=1, repeat=300))
    return operations / spin / 1e9, 2 * source.nbytes / copy / 1e9


def steps(options, title="Training step", chosen=networks.MAIN, environment=None):
    table = Table(title, [OURS, WRITTEN, TUNED])
    for name in chosen:
        # New processes each time, as what malloc has seen before changes how it behaves.
        with Race(table.sides, options.rounds, environment) as race:
            table.add(name, race.run(0.5, "training_step", name))
    return table


def other_steps(options):
    return steps(options, "Training step, other networks", networks.OTHERS)


def avx2_steps(options):
    from minigrad import kernels

    if kernels.info()["simd"] != "avx512":
        return None  # there is nothing to hold back
    return steps(options, "Training step, held to AVX2", environment=ONLY_AVX2)


def ops(options):
    table = Table("One op, forward plus backward", [OURS, WRITTEN, TUNED, "NumPy", "JAX"])
    with Race(table.sides, options.rounds) as race:
        for name, (op, shape, args) in families.OPS.items():
            times = race.run(0.1, "single_op", name)
            # At the least, x is read and dx written, y written and its gradient read; and all but
            # the linear ops and max pooling read x or y again.
            x = np.zeros(shape, np.float32)
            moved = 2 * x.nbytes + 2 * families.in_numpy(op, x, args)[0].nbytes
            moved += x.nbytes * (op in ("softmax", "var", "logsumexp"))
            table.add(name, times, of_copy=moved / times[OURS] / 1e9 / options.bandwidth)
    return table


def products(options):
    table = Table("Matrix product", [OURS, "NumPy"])
    layers = [(64, 1568, 10), (64, 400, 120), (64, 120, 84), (64, 9216, 128)]
    sizes = [
        size
        for batch, inputs, outputs in layers
        for size in (
            (batch, inputs, outputs, "NT"),  # a linear layer's forward, and its two gradients
            (batch, outputs, inputs, "NN"),
            (outputs, batch, inputs, "TN"),
        )
    ]
    with Race(table.sides, options.rounds) as race:
        for rows, depth, columns, layout in [*sizes, (1024, 1024, 1024, "NN")]:
            times = race.run(0.05, "matmul", rows, depth, columns, layout)
            share = 2 * rows * depth * columns / times[OURS] / 1e9 / options.peak
            table.add(f"{rows}×{depth} @ {depth}×{columns}, {layout}", times, of_peak=share)
    return table


def convolutions(options):
    table = Table("3×3 convolution, batch 64", [OURS, TUNED])
    layers = [(32, 32, 32, 1), (32, 64, 24, 1), (64, 64, 16, 1), (128, 128, 8, 1), (64, 128, 16, 2)]
    with Race(table.sides, options.rounds) as race:
        for inputs, outputs, size, stride in layers:
            name = f"{inputs}→{outputs} on {size}×{size}{', stride 2' * (stride == 2)}"
            operations = 2 * 64 * inputs * outputs * 9 * (size // stride) ** 2  # by the definition
            for part in ("forward", "input gradient", "weight gradient"):
                times = race.run(0.1, "convolution", inputs, outputs, size, stride, part)
                share = operations / times[OURS] / 1e9 / options.peak
                table.add(f"{name}, {part}", times, of_peak=share)
    return table


def overheads(options):
    table = Table("Overheads", [OURS, WRITTEN], summarised=False)
    with Race(table.sides, options.rounds) as race:
        for activation in ("tanh", "relu"):
            times = race.run(0.2, "tiny_ops", 400, activation)
            table.add(
                f"a tiny op, in a chain with {activation}", {s: t / 400 for s, t in times.items()}
            )
    with Race(table.sides, options.rounds) as race:
        table.add("`small`, idle machine", race.run(0.5, "training_step", "small"))
        hog = subprocess.Popen([sys.executable, "-c", "while True: pass"])
        try:
            if hasattr(os, "sched_setaffinity"):
                os.sched_setaffinity(hog.pid, [min(os.sched_getaffinity(0))])
            table.add("`small`, one core taken", race.seconds(0.5))
        finally:
            hog.kill()
            hog.wait()
    imports = {module: [] for module in ("minigrad", "numpy")}
    for _ in range(3 * options.rounds):
        for module, times in imports.items():
            code = f"from time import perf_counter as t; s = t(); import {module}; print(t() - s)"
            times.append(float(subprocess.check_output([sys.executable, "-c", code])))
    ours, numpy = map(statistics.median, imports.values())
    table.note(f"`import minigrad` takes {ours * 1e3:.0f} ms, {ours / numpy:.2f}× `import numpy`.")
    return table


def seconds_for(function, *args):
    start = time.perf_counter()
    function(*args)
    return time.perf_counter() - start


def epoch(options):
    """What loading, the progress bar and evaluation add to the steps of `minigrad train`."""
    from minigrad.cli.trainer import Trainer
    from minigrad.vision.readers import read_dataset

    if options.data is None:
        return None
    trainer = Trainer(read_dataset(options.data), epochs=1, seed=0)
    step, in_steps = trainer.step, []
    # The steps are timed within the epoch, as the machine's speed drifts from one to the next.
    trainer.step = lambda *batch: in_steps.append(seconds_for(step, *batch))
    seconds = seconds_for(trainer.run_epoch, lambda: None)
    ratio = seconds / sum(in_steps)
    table = Table("An epoch of `minigrad train`", [])
    table.note(
        f"{len(trainer.data.train_labels):,} images, with the evaluation after them: "
        f"{seconds:.1f} s, which is {ratio:.2f}× its steps alone."
    )
    return table


def memory(options):
    table = Table("Peak memory of the process", [])
    peaks = {}
    with Race([OURS, WRITTEN], 1) as race:
        race.prepare("training_step", "small")
        for side in race.workers:
            peaks[side] = race.ask(side, "repeat", 100)
        later = race.ask(OURS, "repeat", 1000)
    table.note(
        f"Training `small`: {peaks[OURS]:.0f} MB after 100 steps and {later:.0f} MB after 1,100. "
        f"PyTorch: {peaks[WRITTEN]:.0f} MB after 100."
    )
    return table


def scaling(options):
    table = Table("Ten times the work", [])
    jobs = {"`small`": [("training_step", "small"), ("training_step", "small, batch 640")]}
    for name in ("max pool 2/2", "softmax, long rows", "var, per channel", "cumsum"):
        jobs[name] = [("single_op", name, 1), ("single_op", name, 10)]
    for name, pair in jobs.items():
        times, added = [], []
        for job in pair:
            with Race([OURS], options.rounds) as race:
                race.prepare("tiny_ops", 4)
                before = race.ask(OURS, "repeat", 1)
                times.append(race.run(0.2, *job)[OURS])
                added.append(race.ask(OURS, "repeat", 1) - before)
        table.note(
            f"{name}: {times[1] / times[0]:.1f}× the time, "
            f"{added[1] / added[0]:.1f}× the added memory."
        )
    return table


SECTIONS = {
    "steps": steps,
    "others": other_steps,
    "avx2": avx2_steps,
    "ops": ops,
    "matmul": products,
    "conv": convolutions,
    "overheads": overheads,
    "epoch": epoch,
    "memory": memory,
    "scaling": scaling,
}
