"""python -m benchmarks [SECTION...]: print the tables, and save them with a chart."""

import argparse
import os
from importlib.metadata import version
from pathlib import Path

from benchmarks.report import chart
from benchmarks.sections import SECTIONS, machine_limits


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--threads", type=int, default=2, help="for every side")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--data", type=Path, help="IDX files, for the epoch section")
    parser.add_argument("--out", type=Path, default=Path("runs", "benchmark"))
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")

    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = str(options.threads)
    if hasattr(os, "sched_setaffinity"):  # JAX has no setting, and uses every core that it may
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.threads])
    import minigrad  # only now, so that it sees those

    options.peak, options.bandwidth = machine_limits(options.threads)
    parts = [
        f"minigrad {minigrad.__version__} ({minigrad.kernels.info()['simd']}), PyTorch "
        f"{version('torch')}, NumPy {version('numpy')}; {options.threads} threads. FMA peak "
        f"{options.peak:.0f} GFLOP/s, copy {options.bandwidth:.0f} GB/s."
    ]
    print(parts[0], flush=True)
    for name in options.sections or SECTIONS:
        if table := SECTIONS[name](options):
            parts.append(table)
            print(f"\n{table}", flush=True)
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / "results.md").write_text("\n\n".join(map(str, parts)) + "\n", encoding="utf-8")
    chart(parts[1:], options.out / "speed.png")
    print(f"\nSaved in {options.out}")


main()
