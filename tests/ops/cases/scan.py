from tests.ops.cases.table import Case, Extra, Refusal, X

OPS = ("cumsum", "cumprod", "cummax", "cummin")
LINES = [(X(3, 7), 1), (X(4, 18), 0), (X(2, 4, 3), -2), (X(), 0), (X(2, 0), 1), (X(0, 3), 1)]

CASES = [
    *(Case(op, *args) for op in OPS for args in LINES),
    *(Extra(op, X(2, 5, 2), 1, reverse=True) for op in OPS),
    *(Extra(op, X(2, 5), 1, inclusive=False) for op in OPS),
    *(Extra(op, X(5, 2), 0, reverse=True, inclusive=False) for op in OPS),
    *(Extra(op, X(), 0, inclusive=False) for op in OPS),
    *(Case(op, X(15_001, 7), 1) for op in OPS),
    *(Case(op, X(7, 15_001), 0) for op in OPS),
    Case("cumsum", X(130_001), 0),
    Case("cumsum", X(2, 3), axis=1, dtype="float64"),
    Case("cumprod", X(2, 3), 1, dtype="float64"),
]

REFUSALS = [
    *(Refusal(IndexError, "[-2, 1], but got 2", op, X(2, 3), 2) for op in OPS),
    *(Refusal(TypeError, "dim", op, X(2, 3)) for op in OPS),
    Refusal(TypeError, "(0, 1)", "cumsum", X(2, 3), (0, 1)),
    Refusal(TypeError, "'float'", "cumsum", X(2, 3), 0, dtype="float"),
]
