"""Making a failure small enough to work through on paper."""

import itertools
import time
from collections.abc import Iterator

from minigrad.kernels.lab.inputs import Case, knobs, least
from minigrad.kernels.lab.judge import Verdict

PLAIN_VALUES = ("positive", "negative", "mixed")  # whole numbers, the easiest to read first
DRAWS = 16  # a smaller case may need luck to fail, such as two windows with the same winner
SECONDS = 3.0  # for a very slow function, a fairly small case has to do


def shrink(failure: Verdict) -> tuple[Verdict, bool]:
    """Simplify the case for as long as it fails in the same way. Also says if that was finished."""
    deadline = time.monotonic() + SECONDS
    draws = 2  # most steps need no luck, so only spend time on it once the case is small
    while True:
        for seed, case in itertools.product(range(draws), list(_simpler(failure.case))):
            if time.monotonic() > deadline:
                return failure, False
            case = case.but(seed=case.seed + seed)
            if not case.possible:
                continue
            if (verdict := Verdict(case, failure.function, failure.runs)).kind == failure.kind:
                failure = verdict
                break
        else:
            if draws == DRAWS:
                return failure, True
            draws = DRAWS


def _simpler(case: Case) -> Iterator[Case]:
    """Cases that are one step simpler, the boldest steps first."""
    loose = [knob for knob in knobs(case.name) if case[knob] > least(knob)]
    for knob in loose:
        for size in dict.fromkeys((least(knob), case[knob] // 2, case[knob] - 1)):
            if size >= least(knob):
                yield case.but(**{knob: size})
    for pair in itertools.combinations(loose, 2):  # a window and its input may shrink only together
        yield case.but(**{knob: case[knob] - 1 for knob in pair})
    for values in itertools.takewhile(lambda values: values != case.values, PLAIN_VALUES):
        yield case.but(values=values)
