from tests.ops.cases.table import Case, Constant, Refusal, X

RUNNING, AFFINE = (Constant(3), Constant(3)), (X(3), X(3))

CASES = [
    Case("batch_norm", X(6, 3), *RUNNING, *AFFINE, True),
    Case("batch_norm", X(4, 3, 2, 9), *RUNNING, *AFFINE, True, 0.3, 1e-2),
    Case("batch_norm", X(1, 3, 7), None, None, training=True),
    Case("batch_norm", X(3, 3, 2, 2, 2), None, None, None, X(3), True),
    Case("batch_norm", X(6, 3, 1, 1), None, None, X(3), None, True),
    Case("batch_norm", X(2, 3, 2, 3), *RUNNING, *AFFINE),
    Case("batch_norm", X(1, 3), *RUNNING),
    Case("batch_norm", X(0, 3, 2), *RUNNING, *AFFINE, True),
    Case("batch_norm", X(45, 3, 28, 28), *RUNNING, *AFFINE, True),
    Case("batch_norm", X(40_001, 3), *RUNNING, *AFFINE, True),
    Case("batch_norm", X(45, 3, 28, 28), *RUNNING, *AFFINE),
    Case("layer_norm", X(3, 19), (19,), X(19), X(19)),
    Case("layer_norm", X(2, 2, 3, 4), [3, 4], X(3, 4), eps=1e-2),
    Case("layer_norm", X(7), (7,), None, X(7)),
    Case("layer_norm", X(2, 8), (8,)),
    Case("layer_norm", X(0, 4), (4,), X(4), X(4)),
    Case("layer_norm", X(3, 0), (0,)),
    Case("layer_norm", X(1001, 129), (129,), X(129), X(129)),
    Case("group_norm", X(2, 6, 2, 3), 3, X(6), X(6)),
    Case("group_norm", X(2, 12), 2, X(12), X(12), 1e-2),
    Case("group_norm", X(2, 3, 7), 3),
    Case("group_norm", X(2, 3, 4), 1, X(3)),
    Case("group_norm", X(0, 4, 2), 2),
    Case("group_norm", X(11, 12, 28, 28), 4, X(12), X(12)),
]

BATCH = X(4, 3)
REFUSALS = [
    Refusal(ValueError, "[1, 3, 1]", "batch_norm", X(1, 3, 1), *RUNNING, training=True),
    Refusal(RuntimeError, "running_mean must have shape [2]", "batch_norm", X(4, 2), *RUNNING),
    Refusal(RuntimeError, "weight must have shape [3]", "batch_norm", BATCH, *RUNNING, X(2)),
    Refusal(RuntimeError, "unless training", "batch_norm", BATCH, None, None),
    Refusal(ValueError, "or neither", "batch_norm", BATCH, Constant(3), None, training=True),
    Refusal(RuntimeError, "running_mean", "batch_norm", BATCH, X(3), Constant(3)),
    Refusal(RuntimeError, "float32", "batch_norm", X(4, 3, dtype="float32"), *RUNNING),
    Refusal(ValueError, "eps", "batch_norm", BATCH, *RUNNING, training=True, eps=0.0),
    Refusal(ValueError, "eps", "batch_norm", BATCH, *RUNNING, eps=-1.0),
    Refusal(TypeError, "momentum", "batch_norm", BATCH, *RUNNING, training=True, momentum=None),
    Refusal(RuntimeError, "normalized_shape=[4]", "layer_norm", BATCH, (4,)),
    Refusal(RuntimeError, "normalized_shape=[]", "layer_norm", BATCH, ()),
    Refusal(RuntimeError, "[2, 4, 3]", "layer_norm", BATCH, (2, 4, 3)),
    Refusal(RuntimeError, "bias must have shape [3]", "layer_norm", BATCH, (3,), None, X(1, 3)),
    Refusal(TypeError, "eps", "layer_norm", BATCH, (3,), eps=None),
    Refusal(TypeError, "not 3.0", "layer_norm", BATCH, (3.0,)),
    Refusal(NotImplementedError, "int64", "layer_norm", X(3, dtype="int64"), (3,)),
    Refusal(RuntimeError, "num_groups=2", "group_norm", BATCH, 2),
    Refusal(TypeError, "num_groups", "group_norm", BATCH, 1.0),
    Refusal(RuntimeError, "[3]", "group_norm", X(3), 1),
]
