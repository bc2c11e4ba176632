from tests.ops.cases.table import Case, Constant, ExtraRefusal, Index, Positive, Refusal, X

LINES = [(X(4, 3), 1), (X(2, 35), -1), (X(3, 18), 0), (X(2, 4, 3), 1), (X(), 0), (X(3, 0), 1)]
LARGE = [(X(12_001, 10), 1), (X(3, 40_001), 1), (X(5, 21, 1001), 1)]
SCORES, LABELS, WEIGHTS = X(6, 4), Index(6, choices=4), Constant(4)
SOME_IGNORED = Index(6, choices=[0, 1, 3, -100])
PIXELS = X(2, 4, 3, 2), Index(2, 3, 2, choices=4)
REDUCTIONS = ("none", "sum", "mean")

CASES = [
    *(Case(op, *args) for op in ("softmax", "log_softmax") for args in LINES + LARGE),
    Case("softmax", X(0, 3), 1),
    Case("softmax", X(2, 3), 1, dtype="float64"),
    Case("log_softmax", X(2, 3), 0, dtype="float64"),
    Case("cross_entropy", SCORES, LABELS),
    Case("cross_entropy", SCORES, LABELS, ignore_index=1),
    Case("cross_entropy", SCORES, Index(6, choices=4, dtype="uint8")),
    Case("cross_entropy", SCORES, LABELS, label_smoothing=1.0),
    Case("cross_entropy", SCORES, LABELS, None, False),
    Case("cross_entropy", SCORES, LABELS, reduce=False),
    *(Case("cross_entropy", SCORES, SOME_IGNORED, WEIGHTS, reduction=r) for r in REDUCTIONS),
    *(
        Case("cross_entropy", SCORES, target, WEIGHTS, reduction=r, label_smoothing=0.2)
        for target in (SOME_IGNORED, Positive(6, 4))
        for r in REDUCTIONS
    ),
    Case("cross_entropy", *PIXELS, reduction="none"),
    Case("cross_entropy", *PIXELS, WEIGHTS, ignore_index=2, label_smoothing=0.1),
    Case("cross_entropy", X(2, 4, 3), Positive(2, 4, 3), WEIGHTS),
    Case("cross_entropy", X(4), Index(choices=4), WEIGHTS, label_smoothing=0.3),
    Case("cross_entropy", X(4), Index(choices=4), reduction="none"),
    Case("cross_entropy", X(4), Positive(4), WEIGHTS),
    Case("cross_entropy", X(0, 4), Index(0, choices=4), reduction="sum"),
    Case("cross_entropy", X(0, 4), Index(0, choices=4)),
    Case("cross_entropy", X(12_001, 10), Index(12_001, choices=10), label_smoothing=0.1),
    *(Case("nll_loss", SCORES, SOME_IGNORED, WEIGHTS, reduction=r) for r in REDUCTIONS),
    Case("nll_loss", *PIXELS),
]

REFUSALS = [
    Refusal(IndexError, "but got 2", "softmax", SCORES, 2),
    Refusal(TypeError, "(0, 1)", "log_softmax", SCORES, (0, 1)),
    Refusal(NotImplementedError, "int64", "softmax", X(2, dtype="int64"), 0),
    Refusal(IndexError, "Target 4", "cross_entropy", SCORES, Index(6, choices=[4])),
    Refusal(IndexError, "Target -1", "nll_loss", SCORES, Index(6, choices=[-1])),
    Refusal(IndexError, "Target -100", "cross_entropy", SCORES, SOME_IGNORED, ignore_index=0),
    Refusal(ValueError, "[5]", "cross_entropy", SCORES, Index(5, choices=4)),
    Refusal(RuntimeError, "[6, 1]", "cross_entropy", SCORES, Index(6, 1, choices=4)),
    Refusal(RuntimeError, "[2, 2, 3]", "cross_entropy", PIXELS[0], Index(2, 2, 3, choices=4)),
    Refusal(RuntimeError, ".long()", "cross_entropy", SCORES, X(6)),
    Refusal(RuntimeError, "int32", "cross_entropy", SCORES, Index(6, choices=4, dtype="int32")),
    Refusal(RuntimeError, "probabilities", "cross_entropy", SCORES, Index(6, 4, choices=2)),
    Refusal(RuntimeError, "ignore_index", "cross_entropy", SCORES, Positive(6, 4), ignore_index=0),
    Refusal(TypeError, "ignore_index", "cross_entropy", SCORES, LABELS, ignore_index=None),
    Refusal(RuntimeError, "4 classes", "cross_entropy", SCORES, LABELS, Constant(3)),
    Refusal(RuntimeError, "float32", "nll_loss", SCORES, LABELS, Constant(4, dtype="float32")),
    Refusal(RuntimeError, "class weights", "cross_entropy", SCORES, LABELS, X(4)),
    Refusal(ValueError, "'average'", "cross_entropy", SCORES, LABELS, reduction="average"),
    Refusal(RuntimeError, "1.5", "cross_entropy", SCORES, LABELS, label_smoothing=1.5),
    ExtraRefusal(ValueError, "-0.1", "cross_entropy", SCORES, LABELS, label_smoothing=-0.1),
    Refusal(TypeError, "not list", "cross_entropy", X(2, 3), [0, 1]),
]
