"""A CNN on a budget. README.md has the task; `minigrad check` tries your work."""

import minigrad
from minigrad import nn, optim
from minigrad.nn import functional as F
from minigrad.utils.data import DataLoader, TensorDataset


def count_parameters(model):
    """How many numbers the model's parameters hold, all together."""
    # BEGIN SOLUTION
    return sum(parameter.numel() for parameter in model.parameters())
    # END SOLUTION


def train_step(model, optimizer, images, labels):
    """Learn from one batch, and return its loss as a float."""
    # BEGIN SOLUTION
    loss = F.cross_entropy(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
    # END SOLUTION


def make_model():
    """A new network from (N, 1, 28, 28) to (N, 10), with at most 8,000 parameters."""
    # BEGIN SOLUTION
    layers = []
    for inputs, outputs in [(1, 12), (12, 18), (18, 22)]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(22 * 3 * 3, 10))
    # END SOLUTION


def fit(model, images, labels):
    """Train the model in place. images is float32 (N, 1, 28, 28), from 0 to 1; labels is (N,)."""
    batches = DataLoader(TensorDataset(images, labels), batch_size=64, shuffle=True)
    # BEGIN SOLUTION
    epochs = 8
    optimizer = optim.AdamW(model.parameters(), weight_decay=0.1)
    schedule = optim.lr_scheduler.OneCycleLR(optimizer, 0.02, total_steps=epochs * len(batches))
    for _ in range(epochs):
        for batch in batches:
            train_step(model, optimizer, *batch)
            schedule.step()
    # END SOLUTION


if __name__ == "__main__":  # the grader does not run this block, so experiment here
    from minigrad.vision.datasets import FashionMNISTSample

    minigrad.manual_seed(0)
    sample = FashionMNISTSample(train=True)
    order = minigrad.randperm(len(sample))
    images, labels = sample.data[order].unsqueeze(1) / 255, sample.targets[order]

    model = make_model()
    print(f"{count_parameters(model):,} parameters")
    fit(model, images[:5000], labels[:5000])
    model.eval()
    with minigrad.no_grad():
        right = minigrad.cat([model(batch).argmax(1) for batch in images.split(200)]) == labels
    print(f"accuracy on the training images: {right[:5000].float().mean():.1%}")
    print(f"accuracy on the held-out images: {right[5000:].float().mean():.1%}")
