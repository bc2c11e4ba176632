from tests.ops.cases.table import Case, Index, Refusal, X

CASES = [
    Case("gather", X(3, 4), 1, Index(3, 6, choices=4)),
    Case("gather", X(3, 4, 5), -3, Index(4, 2, 3, choices=3)),
    Case("gather", X(4), 0, Index(choices=4)),
    Case("gather", X(), 0, Index(3, choices=1)),
    Case("gather", X(3, 4), 1, Index(3, 0, choices=4)),
    Case("gather", X(401, 301), 1, Index(401, 500, choices=301)),
    Case("scatter_add", X(3, 4), 1, Index(3, 6, choices=4), X(3, 6)),
    Case("scatter_add", X(3, 4), 0, Index(5, 2, choices=3), X(5, 2)),
    Case("scatter_add", X(), 0, Index(choices=1), X()),
    Case("scatter_add", X(3, 4), 0, Index(0, 4, choices=3), X(0, 4)),
    Case("index_select", X(3, 4, 2), 1, Index(6, choices=4)),
    Case("index_select", X(3, 4), 0, Index(choices=3, dtype="int32")),
    Case("index_select", X(3, 4), 1, Index(0, choices=4)),
    Case("index_select", X(401, 301), 0, Index(500, choices=401)),
]

GRID = X(3, 4)
REFUSALS = [
    Refusal(RuntimeError, "index 4", "gather", GRID, 1, Index(3, 1, choices=[4])),
    Refusal(RuntimeError, "index -1", "gather", GRID, 1, Index(3, 1, choices=[-1])),
    Refusal(RuntimeError, "[4, 1]", "gather", GRID, 1, Index(4, 1, choices=4)),
    Refusal(RuntimeError, "[3]", "gather", GRID, 1, Index(3, choices=4)),
    Refusal(RuntimeError, "float64", "gather", GRID, 1, GRID),
    Refusal(IndexError, "but got 2", "gather", GRID, 2, Index(3, 1, choices=1)),
    Refusal(RuntimeError, "[3, 2]", "scatter_add", GRID, 1, Index(3, 2, choices=4), X(3, 1)),
    Refusal(IndexError, "index 3", "index_select", GRID, 0, Index(2, choices=[3])),
    Refusal(IndexError, "1-D", "index_select", GRID, 0, Index(2, 2, choices=3)),
    Refusal(RuntimeError, "not 2", "index_select", X(), 0, Index(2, choices=1)),
]
