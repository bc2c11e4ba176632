"""Random programs that edit tensors in place, through chains of views, inside a graph."""

import numpy as np

import minigrad as mg


def random_view(rng, shape):
    """The text of a random view of a tensor of `shape`."""
    options = [".unsqueeze(0)", "[...]", ".reshape(-1)", ".squeeze()", "[..., None]"]
    if shape:
        axis = rng.randrange(len(shape))
        size, before = shape[axis], ":, " * axis
        options += 2 * [
            f"[{before}{rng.randrange(size)}]",
            f"[{before}{rng.randrange(size)}::{rng.choice([1, 2])}]",
            f"[{before}:{rng.randrange(size) + 1}]",
            f".permute({rng.sample(range(len(shape)), len(shape))})",
        ]
    if len(shape) > 1:
        options += [".diagonal()", ".transpose(0, -1)", ".unbind(1)[-1]", ".chunk(2)[0]"]
    return rng.choice(options)


def random_program(rng):
    """Lines that take views, edit through them and use them, with a leaf called w throughout."""
    scope = {"x": mg.ones(3, 4), "w": mg.ones(12)}
    program = [f"t0 = {rng.choice(['x * 1', 'x.new_ones(3, 4)', 'x.new_ones(3, 4).t()'])}"]
    exec(program[0], scope)
    names = ["t0"]
    for _ in range(rng.randint(3, 12)):
        name, new = rng.choice(names), f"t{len(names)}"
        target = scope[name]
        leaf = f"w[:{target.numel()}].reshape({tuple(target.shape)})"
        other = rng.choice([leaf, leaf, "w[5]", "0.5", f"({rng.choice(names)} * 1).sum()"])
        kind = rng.random()
        if kind < 0.4:
            view = random_view(rng, target.shape)
            if "reshape" in view and not target.is_contiguous():
                view = "[...]"
            line = f"{new} = {name}{view}"
        elif kind < 0.5:
            line = f"{new} = {name} {rng.choice('+*')} {other}"
            line += f"; {new} = {new}.contiguous()"  # the libraries may lay results out differently
        else:
            line = rng.choice(
                [f"{name} {op}= {other}" for op in "+-*"]
                + [f"{name}[...] = {other}", f"{name}.copy_({leaf})", f"{name}.zero_()"]
                + [f"{name}.tanh_()", f"{name}.relu_()", f"{name}.clamp_(-0.7, 0.7)"]
                + [f"{name}{random_view(rng, target.shape).replace('.reshape(-1)', '')}.mul_(w[3])"]
                + [f"{name}[{leaf} > 0] *= w[1]", f"{name}.masked_fill_({leaf} > 0, w[2])"]
            )
        exec(line, scope)
        program.append(line)
        names += [new] if new in scope else []
    used = rng.sample(names, rng.randint(1, len(names)))
    terms = ["(x * x).sum()", "(w * w).sum()", *(f"{name}.sin().sum()" for name in used)]
    return "\n".join([*program, f"loss = {' + '.join(terms)}"])


def loss(m, program, values):
    """The program's loss, and its two leaves, which hold the 24 `values`."""
    x, w = (m.tensor(part, requires_grad=True) for part in (values[:12].reshape(3, 4), values[12:]))
    scope = {"x": x, "w": w}
    exec(program, scope)
    return scope["loss"], (x, w)


def derivatives(m, program, values, direction):
    """The gradient, and its own derivative along `direction`. None if a saved tensor was edited."""
    y, leaves = loss(m, program, values)
    try:
        first = m.cat([g.flatten() for g in m.autograd.grad(y, leaves, create_graph=True)])
        second = m.autograd.grad((first * m.tensor(direction)).sum(), leaves)
    except RuntimeError as error:
        if "modified by an inplace operation" not in str(error):
            raise
        return None
    return first.detach().numpy(), np.concatenate([g.numpy().ravel() for g in second])
