"""A small residual network, trained on images that are shifted and mirrored at random."""

import argparse

import minigrad
from minigrad import nn, optim
from minigrad.utils.data import DataLoader, Subset
from minigrad.vision import datasets, transforms


def convolution(inputs, outputs, size, stride=1):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
    )


class Residual(nn.Module):
    """relu(x + f(x)). The gradient flows through the sum untouched, however deep the stack."""

    def __init__(self, inputs, outputs, stride=1):
        super().__init__()
        self.f = nn.Sequential(
            convolution(inputs, outputs, 3, stride), nn.ReLU(), convolution(outputs, outputs, 3)
        )
        same_shape = inputs == outputs and stride == 1
        self.skip = nn.Identity() if same_shape else convolution(inputs, outputs, 1, stride)

    def forward(self, x):
        return (self.skip(x) + self.f(x)).relu()


def make_model(channels):
    return nn.Sequential(
        convolution(channels, 16, 3),
        nn.ReLU(),
        Residual(16, 16),
        Residual(16, 32, stride=2),
        Residual(32, 64, stride=2),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(64, 10),
    )


def load(train, cifar):
    """Only the training images are augmented: each epoch sees new versions of them."""
    steps = [transforms.ToTensor(), transforms.Normalize([0.5], [0.25])]
    if train:
        shift = transforms.RandomCrop(32, padding=4) if cifar else transforms.RandomCrop(28, 2)
        steps = [shift, transforms.RandomHorizontalFlip(), *steps]
    if cifar:
        return datasets.CIFAR10("data", train, transforms.Compose(steps), download=True)
    return datasets.FashionMNISTSample(train, transforms.Compose(steps))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cifar", action="store_true", help="download CIFAR-10 into data/")
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--quick", action="store_true", help="a short run on a few images")
    args = parser.parse_args()

    minigrad.manual_seed(0)
    training, testing = load(True, args.cifar), load(False, args.cifar)
    if args.quick:
        training, testing, args.epochs = Subset(training, range(256)), Subset(testing, range(64)), 2
    batches = DataLoader(training, batch_size=32 if args.quick else 64, shuffle=True)
    model = make_model(channels=3 if args.cifar else 1)
    criterion = nn.CrossEntropyLoss(label_smoothing=0.1)
    optimizer = optim.SGD(model.parameters(), momentum=0.9, nesterov=True, weight_decay=5e-4)
    schedule = optim.lr_scheduler.OneCycleLR(
        optimizer, max_lr=0.2, epochs=args.epochs, steps_per_epoch=len(batches)
    )
    for epoch in range(1, args.epochs + 1):
        model.train()
        mean_loss = 0.0
        for images, labels in batches:
            loss = criterion(model(images), labels)
            mean_loss += loss.item() / len(batches)
            model.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()

        model.eval()  # batch norm now uses the statistics that it gathered in training
        correct = 0
        with minigrad.no_grad():
            for images, labels in DataLoader(testing, batch_size=100):
                correct += (model(images).argmax(1) == labels).sum().item()
        print(f"epoch {epoch}: loss {mean_loss:.4f}, test accuracy {correct / len(testing):.1%}")


if __name__ == "__main__":
    main()
