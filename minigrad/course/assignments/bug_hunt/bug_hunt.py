"""Five layers, each with a bug in its backward. README.md has the task."""

import numpy as np


def numerical_gradient(f, x, step=1e-6):
    """The slope of f(x), which is one number, by each element of the float64 array x."""
    # BEGIN SOLUTION
    slopes = np.zeros(x.shape)
    for place in np.ndindex(x.shape):
        above, below = x.copy(), x.copy()
        above[place] += step
        below[place] -= step
        slopes[place] = (f(above) - f(below)) / (2 * step)
    return slopes
    # END SOLUTION


class Swish:
    """y = x sigmoid(x): a smooth relative of ReLU."""

    def forward(self, x):
        self.x = x
        self.sigmoid = 1 / (1 + np.exp(-x))
        return x * self.sigmoid

    def backward(self, grad):
        # BEGIN SOLUTION
        slope_of_sigmoid = self.sigmoid * (1 - self.sigmoid)
        # STARTER: slope_of_sigmoid = self.sigmoid * (1 + self.sigmoid)
        # END SOLUTION
        return grad * (self.sigmoid + self.x * slope_of_sigmoid)


class Permute:
    """Reorders the axes: axis k of y is axis order[k] of x."""

    def __init__(self, order):
        self.order = order

    def forward(self, x):
        return x.transpose(self.order)

    def backward(self, grad):
        # BEGIN SOLUTION
        return grad.transpose(np.argsort(self.order))
        # STARTER: return grad.transpose(self.order)
        # END SOLUTION


class Lookup:
    """An embedding: x is a table with a row for each word, and y has the rows of a sentence."""

    def __init__(self, words):
        self.words = np.array(words)

    def forward(self, x):
        self.shape = x.shape
        return x[self.words]

    def backward(self, grad):
        dx = np.zeros(self.shape)
        # BEGIN SOLUTION
        np.add.at(dx, self.words, grad)
        # STARTER: dx[self.words] += grad
        # END SOLUTION
        return dx


class Shares:
    """y = x / sum(x) along the last axis: each positive number as a share of its row."""

    def forward(self, x):
        self.total = x.sum(axis=-1, keepdims=True)
        self.y = x / self.total
        return self.y

    def backward(self, grad):
        # BEGIN SOLUTION
        through_total = (grad * self.y).sum(axis=-1, keepdims=True)
        # STARTER: through_total = grad.mean(axis=-1, keepdims=True)
        # END SOLUTION
        return (grad - through_total) / self.total


class Residual:
    """y = x + tanh(x): a layer with a path around it."""

    def forward(self, x):
        self.tanh = np.tanh(x)
        return x + self.tanh

    def backward(self, grad):
        # BEGIN SOLUTION
        return grad + grad * (1 - self.tanh**2)
        # STARTER: dx = grad
        # STARTER: dx += grad * (1 - self.tanh**2)
        # STARTER: return dx
        # END SOLUTION


def gradient(layer, x, grad):
    """What the layer's own backward says."""
    layer.forward(np.array(x, float))
    return layer.backward(np.array(grad, float))


def compare(layer, x, grad):
    """Print what backward says, and what nudging the input says."""
    x, grad = np.array(x, float), np.array(grad, float)
    print("backward:", gradient(layer, x, grad).round(6), sep="\n")
    nudged = numerical_gradient(lambda x: (layer.forward(x) * grad).sum(), x)
    print("numerical:", nudged.round(6), sep="\n")


if __name__ == "__main__":  # the grader does not run this block, so experiment here
    assert np.allclose(gradient(Swish(), [0, 0], [2, 4]), [1, 2])
    assert np.allclose(gradient(Permute((1, 0)), [[1, 2]], [[5], [6]]), [[5, 6]])
    assert np.allclose(gradient(Lookup([2, 0]), [[1], [2], [3]], [[5], [6]]), [[6], [0], [5]])
    assert np.allclose(gradient(Shares(), [1, 2, 5], [1, 1, 1]), [0, 0, 0])
    assert np.allclose(gradient(Residual(), [0, 20], [3, 4]), [6, 4])
    print("The author's five tests pass.")

    # compare(Swish(), [0, 0], [2, 4])
