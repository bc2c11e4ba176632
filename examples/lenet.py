"""A LeNet-5 with ReLU, written as a class and trained by SGD with momentum."""

import argparse

import minigrad
from minigrad import nn, optim
from minigrad.nn import functional as F
from minigrad.utils.data import DataLoader, Subset
from minigrad.vision import datasets, transforms


class LeNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 6, 5, padding=2)
        self.conv2 = nn.Conv2d(6, 16, 5)
        self.hidden1 = nn.Linear(16 * 5 * 5, 120)
        self.hidden2 = nn.Linear(120, 84)
        self.output = nn.Linear(84, 10)

    def forward(self, x):  # (N, 1, 28, 28)
        x = F.avg_pool2d(F.relu(self.conv1(x)), 2)  # (N, 6, 14, 14)
        x = F.avg_pool2d(F.relu(self.conv2(x)), 2)  # (N, 16, 5, 5)
        x = F.relu(self.hidden1(x.flatten(1)))
        x = F.relu(self.hidden2(x))
        return self.output(x)  # (N, 10)


def load(train, mnist):
    transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize([0.2], [0.35])])
    if mnist:
        return datasets.MNIST("data", train, transform, download=True)
    return datasets.FashionMNISTSample(train, transform)


def train_epoch(model, loader, optimizer):
    """One pass over the data. Returns the mean loss of its batches."""
    losses = []
    for images, labels in loader:
        optimizer.zero_grad()
        loss = F.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return sum(losses) / len(losses)


@minigrad.no_grad()
def accuracy(model, dataset):
    right = [model(images).argmax(1) == labels for images, labels in DataLoader(dataset, 200)]
    return minigrad.cat(right).float().mean().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=15)
    parser.add_argument("--mnist", action="store_true", help="download the digits into data/")
    parser.add_argument("--quick", action="store_true", help="a short run on a few images")
    args = parser.parse_args()

    minigrad.manual_seed(0)
    train_set, test_set = load(True, args.mnist), load(False, args.mnist)
    if args.quick:
        args.epochs = 2
        train_set, test_set = Subset(train_set, range(1280)), Subset(test_set, range(200))
    loader = DataLoader(train_set, batch_size=32, shuffle=True)
    model = LeNet()
    optimizer = optim.SGD(model.parameters(), lr=0.03, momentum=0.9)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, args.epochs)
    for epoch in range(1, args.epochs + 1):
        loss = train_epoch(model, loader, optimizer)
        schedule.step()
        print(f"epoch {epoch}: loss {loss:.4f}, test accuracy {accuracy(model, test_set):.1%}")


if __name__ == "__main__":
    main()
