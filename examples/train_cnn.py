"""Train a small CNN on the bundled Fashion-MNIST sample: `minigrad train` as a script to copy."""

import argparse

import minigrad
from minigrad import nn, optim
from minigrad.nn import functional as F
from minigrad.utils.data import DataLoader, Subset
from minigrad.vision import datasets, transforms

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=8)
parser.add_argument("--out", help="a file to save the weights in, such as cnn.safetensors")
parser.add_argument("--quick", action="store_true", help="a short run on a few images")
args = parser.parse_args()
epochs = 2 if args.quick else args.epochs
minigrad.manual_seed(0)

transform = transforms.Compose([transforms.ToTensor(), transforms.Normalize([0.286], [0.353])])
train_set = datasets.FashionMNISTSample(train=True, transform=transform)
test_set = datasets.FashionMNISTSample(train=False, transform=transform)
if args.quick:
    train_set, test_set = Subset(train_set, range(640)), Subset(test_set, range(200))
train_loader = DataLoader(train_set, batch_size=64, shuffle=True)
test_loader = DataLoader(test_set, batch_size=100)


def block(inputs, outputs):
    """Look for `outputs` patterns in each 3x3 patch, then halve the height and the width."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
        nn.MaxPool2d(2, ceil_mode=True),
    )


model = nn.Sequential(
    block(1, 16),  # (N, 16, 14, 14)
    block(16, 32),  # (N, 32, 7, 7)
    block(32, 64),  # (N, 64, 4, 4)
    nn.Flatten(),
    nn.Linear(64 * 4 * 4, 10),
)
optimizer = optim.AdamW(model.parameters(), weight_decay=0.05)
schedule = optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=epochs * len(train_loader))

for epoch in range(1, epochs + 1):
    model.train()
    total_loss = 0.0
    for images, labels in train_loader:
        loss = F.cross_entropy(model(images), labels)  # how wrong is the model?
        optimizer.zero_grad()
        loss.backward()  # how does each weight change that?
        optimizer.step()  # move each weight a little the other way
        schedule.step()
        total_loss += loss.item() * len(labels)

    model.eval()
    with minigrad.no_grad():
        correct = sum((model(x).argmax(1) == y).sum().item() for x, y in test_loader)
    mean_loss, accuracy = total_loss / len(train_set), correct / len(test_set)
    print(f"epoch {epoch}: loss {mean_loss:.4f}, test accuracy {accuracy:.1%}")

if args.out:
    minigrad.save(model.state_dict(), args.out)
