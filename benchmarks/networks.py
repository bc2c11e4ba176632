"""The networks whose training step is timed. `nn` is minigrad's or PyTorch's."""


def small(nn):
    return [
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 10)),
    ]


def lenet(nn):
    return [
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    ]


def wide(nn):
    return [
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Dropout(0.25), nn.Flatten(), nn.Linear(9216, 128), nn.ReLU()),
        *(nn.Dropout(0.5), nn.Linear(128, 10)),
    ]


def normed(nn, inputs, outputs, size=3, **options):
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, **options)
    return conv, nn.BatchNorm2d(outputs), nn.ReLU()


def head(nn, channels):
    return nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10)


def cifar(nn):
    return [
        *(*normed(nn, 3, 32), *normed(nn, 32, 32), nn.MaxPool2d(2)),
        *(*normed(nn, 32, 64), *normed(nn, 64, 128, stride=2), *head(nn, 128)),
    ]


def odd(nn):
    """Sizes and channel counts that fill no vector."""
    return [
        *(nn.Conv2d(3, 13, 3), nn.ReLU(), nn.MaxPool2d(3, 2, 1)),
        *(nn.Conv2d(13, 27, 3, padding=1), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Flatten(), nn.Linear(27 * 7 * 8, 10)),
    ]


def strided(nn):
    return [
        *(nn.Conv2d(3, 24, 5, 2, 2), nn.ReLU(), nn.Conv2d(24, 48, 5, 2, 2), nn.ReLU()),
        *(nn.Conv2d(48, 64, 3, 2, 1), nn.ReLU(), nn.Flatten(), nn.Linear(64 * 4 * 4, 10)),
    ]


def separable(nn):
    """Depthwise and 1x1 convolutions, as in a MobileNet."""
    return [
        *(*normed(nn, 3, 16), *normed(nn, 16, 16, groups=16), *normed(nn, 16, 32, 1)),
        *(*normed(nn, 32, 32, groups=32, stride=2), *normed(nn, 32, 64, 1), *head(nn, 64)),
    ]


# name: (layers, the shape of a batch)
MAIN = {
    "small": (small, (64, 1, 28, 28)),
    "lenet": (lenet, (64, 1, 28, 28)),
    "wide": (wide, (64, 1, 28, 28)),
    "cifar": (cifar, (64, 3, 32, 32)),
}
OTHERS = {
    "odd": (odd, (50, 3, 31, 35)),
    "strided": (strided, (64, 3, 32, 32)),
    "separable": (separable, (64, 3, 32, 32)),
    "small, batch 16": (small, (16, 1, 28, 28)),
    "small, batch 640": (small, (640, 1, 28, 28)),
}
