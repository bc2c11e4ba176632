"""Naming a mistake from behaviour alone.

Each detector is an experiment on a failing case: does the function pass once the input is square?
Does its result change with the upstream gradient? On a tiny case many mistakes look alike, so a
diagnosis only counts if the same experiment gives it for most of the nearby failures too.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from minigrad.kernels.dispatch import Kernel
from minigrad.kernels.lab.catalog import family, parameters, signature, twin
from minigrad.kernels.lab.contract import IN_PLACE, POSITIONS, Arrays
from minigrad.kernels.lab.inputs import OPTIONS, PADDING, Case, knobs
from minigrad.kernels.lab.judge import TWIN_LIMIT, Answer, Run, Verdict, size
from minigrad.kernels.lab.variants import changed, variants, winning_cells

AGREEMENT = 0.75  # the share of nearby failures that a diagnosis must explain


class Diagnosis(NamedTuple):
    mistake: str
    advice: str


Findings = Iterator[tuple[str, str]]


def diagnose(smallest: Verdict, first: Verdict) -> Diagnosis | None:
    """The likely mistake behind `smallest`, a failure that was shrunk from `first`."""
    if smallest.kind in ("input", "reuse", "varies"):
        return Diagnosis(*_side_effect(smallest))
    if size(smallest.case.arguments) > TWIN_LIMIT:
        return None
    witnesses = _nearby_failures(smallest, first)
    for kinds, detector in _DETECTORS:
        if smallest.kind in kinds and (findings := list(detector(smallest))):
            votes = [list(detector(witness)) for witness in witnesses]
            for finding in findings:
                if sum(finding in vote for vote in votes) >= AGREEMENT * len(votes):
                    return Diagnosis(*finding)
    return None


def _nearby_failures(smallest: Verdict, first: Verdict) -> list[Verdict]:
    case = smallest.case
    sizes = [knob for knob in knobs(case.name) if knob not in OPTIONS and knob not in PADDING]
    roomy = case.but(**{key: case[key] + 2 for key in sizes if key in ("H", "W", "n", "depth")})
    cases = [first.case, case, roomy] + [roomy.but(**{key: roomy[key] + 1}) for key in sizes]
    cases = [nearby.but(seed=nearby.seed + number) for number, nearby in enumerate(cases)]
    small = [nearby for nearby in cases if nearby.possible and size(nearby.arguments) < 400]
    verdicts = [Verdict(nearby, smallest.function, runs=1) for nearby in small]
    return [verdict for verdict in verdicts if verdict.kind == smallest.kind]


def _side_effect(failure: Verdict) -> tuple[str, str]:
    name, arguments = failure.case.name, failure.case.arguments
    if failure.kind == "input":
        return "an input changed", (
            f"The framework still needs {failure.labels[0]}. Write to a new array, and remember "
            f"that `-=`, `*=` and `/=` work in place, on views too."
        )
    if failure.kind == "reuse":
        return "one array for every call", "The framework keeps each result, so make a new array."

    def on_litter(byte: int) -> bytes:
        results = Run(name, failure.function, arguments, byte).results
        return b"".join(array.tobytes() for array in results.values())

    outcomes = [{on_litter(byte) for _ in range(4)} for byte in (0, 0x42, 0x43)]
    if all(len(same) == 1 for same in outcomes) and len(set.union(*outcomes)) == 3:
        return "memory that was never set", (
            "The result depends on what its memory held before. np.empty does not clear an "
            "array: use np.zeros, or write every cell."
        )
    return "a race", (
        "Two threads probably write to the same cell, or share a scratch variable. Give each "
        "piece of a prange its own outputs. With no threads, look for state kept between calls."
    )


# The experiments' tools


def _passes(failure: Verdict, case: Case) -> bool:
    """Whether the function is right on another case, over several draws."""
    draws = (case.but(seed=case.seed + seed) for seed in range(4))
    return case.possible and not any(Verdict(draw, failure.function, 1).kind for draw in draws)


def _acts_like(failure: Verdict, kernel: Kernel, arguments: tuple | None = None) -> bool:
    name, arguments = failure.case.name, arguments or failure.case.arguments
    results = Run(name, failure.function, arguments).results
    try:
        return bool(results) and not Answer(name, arguments, kernel).wrong_results(results)
    except (ValueError, TypeError, IndexError):  # that mistake cannot be made with these shapes
        return False


def _with(failure: Verdict, **changes: Any) -> tuple:
    return tuple((failure.named | changes).values())


def _same(a: Arrays, b: Arrays) -> bool:
    return a.keys() == b.keys() and all(np.allclose(a[k], b[k], 1e-4, 1e-4, True) for k in a)


# The detectors


def _signature(failure: Verdict) -> Findings:
    error = failure.run.raised
    if isinstance(error, TypeError) and "positional argument" in str(error):
        yield "other parameters", f"The framework calls it as {signature(failure.case.name)}."


def _one_dtype(failure: Verdict) -> Findings:
    dtype = failure.case.dtype
    other = "float64" if dtype == "float32" else "float32"
    if failure.kind == "values":
        close = (
            np.allclose(failure.actual[k], failure.expected[k], 1e-5, 0) for k in failure.wrong
        )
        if dtype == "float64" and all(close):
            yield (
                "too few digits for float64",
                (
                    "The first digits are right. Is a variable, an array or a constant only a "
                    "float32 (C's `float`), or is a small epsilon added?"
                ),
            )
    elif _passes(failure, failure.case.but(dtype=other)):
        yield (
            f"only {other} works",
            (
                f"Results take the dtype of the input: np.zeros(shape, x.dtype). Cython needs a fused "
                f'type to take both. To check it for one alone, pass dtypes=["{other}"].'
            ),
        )


def _ignored(failure: Verdict) -> Findings:
    """Change one array, and see whether the function notices."""
    name, rng = failure.case.name, np.random.default_rng(0)
    for label, array in failure.named.items():
        if isinstance(array, np.ndarray) and label not in IN_PLACE.get(name, ()):
            step = rng.uniform(1, 3, array.shape) if array.dtype.kind == "f" else 1
            arguments = _with(failure, **{label: (array + step).astype(array.dtype)})
            if _same(
                Run(name, twin(name), arguments).results or failure.expected, failure.expected
            ):
                continue  # here the twin does not notice either
            if not _same(Run(name, failure.function, arguments).results, failure.actual):
                continue
            if label == "grad" and "backward" in name:
                yield (
                    "the upstream gradient ignored",
                    (
                        "The result is the same whatever grad is. By the chain rule, multiply the "
                        "local derivative by grad."
                    ),
                )
            else:
                yield f"`{label}` ignored", f"The result is the same whatever {label} is."


def _upstream_ignored(failure: Verdict) -> Findings:
    return (finding for finding in _ignored(failure) if "upstream" in finding[0])


def _known_variant(failure: Verdict) -> Findings:
    for mistake, advice, kernel in variants(failure.case.name):
        if _acts_like(failure, kernel):
            yield mistake, advice


def _setting_ignored(failure: Verdict) -> Findings:
    name = failure.case.name
    for label, value in failure.named.items():
        if isinstance(value, bool | float) or label == "step":
            others = [not value] if isinstance(value, bool) else [1, 0]
            for other in others:
                if _acts_like(failure, changed(name, **{label: other})):
                    yield f"`{label}` misread", f"Here it acts as if {label} were {other}."


def _wrong_tie(failure: Verdict) -> Findings:
    case = failure.case
    if set(failure.labels) <= set(POSITIONS) and _passes(failure, case.but(values="random")):
        rule = {
            "cumextreme": "the last one met wins, so compare with >=",
            "window_extreme": "the first wins, or with `last` the last",
        }.get(case.name, "the first wins, so replace the best only on >, not on >=")
        yield "the wrong tie", f"Of equal cells {rule}."


def _nan_lost(failure: Verdict) -> Findings:
    if failure.case.values == "NaN" and _passes(failure, failure.case.but(values="mixed")):
        yield (
            "NaN lost",
            (
                "NaN must come through, or a broken run looks healthy. Every comparison with NaN is "
                "False, so test for it: value != value."
            ),
        )


def _padding(failure: Verdict) -> Findings:
    case = failure.case
    if not any(case[side] for side in PADDING):
        return
    rows, columns = max(case["top"], case["bottom"]), max(case["left"], case["right"])
    even = case.but(top=rows, bottom=rows, left=columns, right=columns)
    if _passes(failure, even):
        yield (
            "the same padding on both sides",
            ("window.padding has a (low, high) pair for each axis, and the two can differ."),
        )
    bare = case.but(H=case["H"] + 2 * rows, W=case["W"] + 2 * columns, **dict.fromkeys(PADDING, 0))
    if not _passes(failure, bare):
        return
    if case.name == "max_pool2d" and failure.kind == "values":
        h, w = winning_cells(failure.actual["winner"], failure.named["window"])
        outside = (h < 0) | (h >= case["H"]) | (w < 0) | (w >= case["W"])
        if outside.any() or (failure.actual["y"] > failure.expected["y"]).any():
            yield (
                "padding that wins",
                (
                    "Padding is never a candidate: skip it, or pad with -inf. A 0 beats negative "
                    "cells, and an index of -1 reads the far side of the image."
                ),
            )
    yield (
        "the padding mishandled",
        (
            "It is right without padding. A cell is padding unless 0 <= h < H and 0 <= w < W, and "
            "NumPy reads an index of -1 from the far side without complaint."
        ),
    )


_PAIRS = ("H", "W"), ("KH", "KW"), ("SH", "SW"), ("DH", "DW"), ("top", "left"), ("bottom", "right")


def _swapped(failure: Verdict) -> Findings:
    """On a square problem a swap does no harm, or only transposes one array."""
    case, name = failure.case, failure.case.name
    if "window" not in parameters(name):
        return
    square = case.but(**{knob: max(case[a], case[b]) for a, b in _PAIRS for knob in (a, b)})
    room = square["H"] + square["KH"] * square["DH"] + square["SH"]
    square = square.but(H=room, W=room, values="random" if case.values != "NaN" else "NaN")
    if case.values == "ties" or not square.possible:
        return

    def flip(a: np.ndarray) -> np.ndarray:
        return a.swapaxes(2, 3)

    def flipped_results(*arguments: Any) -> Any:
        result = twin(name)(*arguments)
        return tuple(map(flip, result)) if isinstance(result, tuple) else flip(result)

    def by_columns(winner: np.ndarray) -> np.ndarray:
        return winner % square["KW"] * square["KH"] + winner // square["KW"]

    kernels: list[Kernel] = [twin(name), flipped_results]
    kernels += [changed(name, **{k: flip}) for k, a in failure.named.items() if np.ndim(a) == 4]
    if name == "max_pool2d":
        kernels.append(lambda *a: (twin(name)(*a)[0], by_columns(twin(name)(*a)[1])))
    if name == "max_pool2d_backward":
        kernels.append(changed(name, winner=by_columns))
    draws = [square.arguments, square.but(values=case.values).arguments]
    if any(all(_acts_like(failure, kernel, draw) for draw in draws) for kernel in kernels):
        yield (
            "height and width swapped",
            (
                "Or one is used for both. Images are (N, C, H, W), every field of window is "
                "(height, width), and taps are counted row by row."
            ),
        )


def _wrong_axis(failure: Verdict) -> Findings:
    name = failure.case.name
    if "outer" not in knobs(name):
        return
    cube = failure.case.but(outer=3, n=3, inner=3, m=3, values="random").arguments
    for axis, word in ((0, "outer"), (2, "inner")):

        def turn(a: Any, axis: int = axis) -> Any:
            if isinstance(a, tuple):
                return tuple(turn(each) for each in a)
            return a.swapaxes(1, axis) if np.ndim(a) == 3 else a

        if _acts_like(failure, lambda *arguments: turn(twin(name)(*turn(arguments))), cube):
            yield (
                "the wrong axis",
                (
                    f"Arrays are (outer, n, inner). It works along {word}, and should along n, axis 1."
                ),
            )


def _overwritten(failure: Verdict) -> Findings:
    """Feed in one number at a time. With `=`, some never arrive, yet each cell gets one that does."""
    name, first = failure.case.name, failure.case.arguments[0]
    if name not in _SUMS or first.size > 100:
        return
    blank = {"bias": None} if name == "conv2d" else {}
    terms: list[list[np.ndarray]] = [[], []]
    for unit in np.eye(first.size, dtype=first.dtype):
        arguments = _with(failure, **blank, **{parameters(name)[0]: unit.reshape(first.shape)})
        for row, kernel in zip(terms, (twin(name), failure.function), strict=True):
            row += Run(name, kernel, arguments).results.values()
    if len(terms[0]) != len(terms[1]):
        return
    wanted, got = np.array(terms[0]), np.array(terms[1])
    kept, lost = np.isclose(got, wanted, 1e-4, 0) & (wanted != 0), (got == 0) & (wanted != 0)
    nothing_else = (kept | (got == 0)).all()
    kept = kept.sum(0)[lost.any(0)]  # a loop that stops early keeps none of the terms, or most
    if lost.any() and nothing_else and kept.all() and kept.sum() <= 2 * lost.sum():
        yield (
            "`=` for `+=`",
            (
                "Several terms belong in one cell, and only some arrive. Add to the cell. In NumPy, "
                "dx[indices] += g counts a repeated index once: use np.add.at."
            ),
        )


_SUMS = {
    *("conv2d", "conv2d_backward_input", "conv2d_backward_weight", "matmul", "batched_matmul"),
    *("max_pool2d_backward", "avg_pool2d", "avg_pool2d_backward", "reduce_sum", "cumsum"),
    *("window_sum", "window_sum_backward", "add_along"),
}


def _unstable(failure: Verdict) -> Findings:
    """Softmax and variance do not depend on where a line sits, so move each line to 0."""
    case, x = failure.case, failure.named.get("x")
    if (
        x is None
        or case.values == "NaN"
        or not (family(case.name) == "softmax" or case.name == "var")
    ):
        return

    def right_on(lines: np.ndarray) -> bool:
        return _acts_like(failure, twin(case.name), _with(failure, x=lines))

    centred = x - x.max(1, keepdims=True)
    if case.name == "var":
        if abs(x).max() > 1000 and right_on(centred):
            yield (
                "the one-pass formula",
                (
                    "mean(x*x) - mean*mean subtracts two large numbers, and the answer is lost to "
                    "cancellation. Find the mean first, then add up (x - mean)**2."
                ),
            )
    elif not right_on(centred):
        if case.name == "log_softmax" and right_on(np.maximum(centred, -9)):
            yield (
                "the log of a softmax",
                (
                    "A tiny probability rounds to 0, and its log is lost. Stay in logarithms: "
                    "(x - top) - log(sum(exp(x - top)))."
                ),
            )
    elif not right_on(centred + 1000):
        yield (
            "no maximum subtracted",
            (
                "exp overflows beyond 88 in float32, and beyond 709 in float64. Subtract each line's "
                "maximum first: that leaves softmax the same, and no exp above 1."
            ),
        )
    elif not right_on(centred - 1000):
        yield "a maximum that starts from 0", "A whole line may be negative. Start from -inf."
    else:
        yield (
            "one maximum for several lines",
            ("A line far below the others underflows to 0. Subtract each line's own maximum."),
        )


def _scaled(failure: Verdict) -> Findings:
    for label in failure.labels:
        actual, expected = failure.actual[label].ravel(), failure.expected[label].ravel()
        if label in POSITIONS:
            continue
        for factor, words in ((-1, "the wrong sign"), (0.5, "half"), (2, "twice")):
            if np.allclose(actual, factor * expected.astype(float), 1e-4, 0):
                mistake = words if factor < 0 else "a factor of 2"
                yield mistake, f"Every value of {label} is {factor} times the right one."
        if actual.size > 1 and np.allclose(actual, expected.cumsum(), 1e-4, 1e-4):
            yield "a total that is never reset", "Start each output's sum from 0."


_VALUES, _ANY = ("values",), ("values", "exception", "form")
_DETECTORS: list[tuple[tuple[str, ...], Callable[[Verdict], Findings]]] = [
    (("exception",), _signature),
    (_VALUES, _upstream_ignored),
    (_VALUES, _wrong_tie),
    (_VALUES, _nan_lost),
    (_ANY, _unstable),
    (_ANY, _one_dtype),
    (_ANY, _swapped),
    (_VALUES, _known_variant),
    (_VALUES, _setting_ignored),
    (_ANY, _wrong_axis),
    (_VALUES, _ignored),
    (_VALUES, _overwritten),
    (_VALUES, _scaled),
    (_ANY, _padding),
]
