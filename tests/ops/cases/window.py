from tests.ops.cases.table import Extra, ExtraRefusal, X

GEOMETRIES = [
    (X(7), (3,)),
    (X(4, 5), (2, 3), 2),
    (X(4, 5), (2, 2), (1, 2), "same", (2, 1)),
    (X(2, 4, 3, 3), (1, 2, 1, 2), (1, 1, 2, 1), [(0, 0), (1, 0), (0, 0), (1, 1)]),
    (X(2, 3), (2, 2), 1, [(3, 0), (0, 2)]),  # some windows lie wholly in the padding
    (X(0, 3), (1, 2), 1, [(1, 1), (0, 0)]),
    (X(2, 3), (1, 1)),
    (X(), ()),
    (X(30, 61, 67), (2, 3, 3), (1, 2, 1), "same"),
]
REDUCTIONS = ("window_sum", "window_mean", "window_prod", "window_max", "window_min")
CASES = [
    *(Extra(op, *geometry) for op in REDUCTIONS for geometry in GEOMETRIES),
    Extra("window_scatter_max", X(4, 5), X(2, 2), 0, (2, 3), 2),
    Extra("window_scatter_max", X(2, 3), X(4, 4), X(), (2, 2), 1, [(3, 0), (0, 2)]),
    Extra("window_scatter_min", X(3, 4, 2), X(3, 2, 2), 1, (2, 2, 1), (1, 2, 1), "same", 2),
    Extra("window_scatter_min", X(), X(), X(), ()),
    Extra("window_scatter_max", X(400, 301), X(400, 301), 0, (3, 3), 1, "same"),
]

GRID, FAR = X(4, 5), [(10**8, 10**8)] * 2
REFUSALS = [
    ExtraRefusal(ValueError, "(5 + 0 + 0 - 1 * (6 - 1) - 1) // 1 + 1", "window_sum", GRID, (1, 6)),
    ExtraRefusal(ValueError, "(4 + 0 + 0 - 4 * (2 - 1)", "window_max", GRID, (2, 1), dilation=4),
    ExtraRefusal(ValueError, "(0 + 0 + 0 - 1 * (1 - 1) - 1)", "window_sum", X(0), (1,)),
    ExtraRefusal(ValueError, "window=(2,)", "window_mean", GRID, (2,)),
    ExtraRefusal(ValueError, "window=2", "window_mean", GRID, 2),
    ExtraRefusal(ValueError, "window=(0, 1)", "window_prod", GRID, (0, 1)),
    ExtraRefusal(TypeError, "(1.5, 1)", "window_prod", GRID, (1.5, 1)),
    ExtraRefusal(ValueError, "stride=0", "window_min", GRID, (1, 1), 0),
    ExtraRefusal(ValueError, "stride=(1, 1, 1)", "window_min", GRID, (1, 1), (1, 1, 1)),
    ExtraRefusal(ValueError, "dilation=-1", "window_min", GRID, (2, 2), 1, "same", -1),
    ExtraRefusal(ValueError, "'full'", "window_sum", GRID, (1, 1), padding="full"),
    ExtraRefusal(ValueError, "(1, 1)", "window_sum", GRID, (1, 1), padding=(1, 1)),
    ExtraRefusal(ValueError, "[(1, 1)]", "window_sum", GRID, (1, 1), padding=[(1, 1)]),
    ExtraRefusal(ValueError, "(-1, 0)", "window_sum", GRID, (1, 1), padding=[(-1, 0), (0, 0)]),
    ExtraRefusal(MemoryError, "200000004", "window_sum", GRID, (1, 1), padding=FAR),
    ExtraRefusal(ValueError, "[2, 2]", "window_scatter_max", GRID, X(2, 3), 0, (2, 3), 2),
    ExtraRefusal(ValueError, "init", "window_scatter_min", GRID, X(2, 2), X(2), (2, 3), 2),
    ExtraRefusal(TypeError, "init", "window_scatter_min", GRID, X(2, 2), None, (2, 3), 2),
]
