"""Go for accuracy on the full Fashion-MNIST, with under 100,000 parameters.

The test set is used once, after the last epoch. To try changes, use --validate, which tests on
the last sixth of the training set instead: a choice made on the test set spoils its figure.
"""

import argparse

import minigrad
from minigrad import nn, optim
from minigrad.nn import functional as F
from minigrad.vision import datasets
from minigrad.vision.readers import read_dataset

BATCH_SIZE = 64


def make_model():
    layers, channels = [], 1
    for width in (16, 32, 64):  # on images of side 28, 14 and 7
        for _ in range(2):
            layers += [nn.Conv2d(channels, width, 3, padding=1, bias=False)]
            layers += [nn.BatchNorm2d(width), nn.ReLU()]
            channels = width
        layers += [nn.MaxPool2d(2, ceil_mode=True)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.2), nn.Linear(64 * 4 * 4, 10))


def augment(images):
    """Shift the batch by up to a pixel each way, and mirror half of its images."""
    top, left = minigrad.randint(3, (2,)).tolist()
    images = F.pad(images, (1, 1, 1, 1))[:, :, top : top + 28, left : left + 28]
    return minigrad.where(minigrad.rand(len(images), 1, 1, 1) < 0.5, images.flip(3), images)


def standardise(images):
    return (images - 73) / 90  # the mean and the deviation of the training pixels


def train(model, images, labels, epochs):
    steps = len(images) // BATCH_SIZE
    optimizer = optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=epochs * steps)
    model.train()
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in minigrad.randperm(len(images)).split(BATCH_SIZE)[:steps]:
            logits = model(standardise(augment(images[batch].float())))
            loss = F.cross_entropy(logits, labels[batch], label_smoothing=0.1)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"epoch {epoch}: loss {total / steps:.4f}", flush=True)


@minigrad.no_grad()
def accuracy(model, images, labels):
    model.eval()
    answers = [model(standardise(batch.float())).argmax(1) for batch in images.split(100)]
    return (minigrad.cat(answers) == labels).sum().item() / len(labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder of the IDX files (default: download into data/)")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--validate", action="store_true", help="leave the test set alone")
    parser.add_argument("--quick", action="store_true", help="a short run on the bundled sample")
    args = parser.parse_args()

    if args.quick:
        args.epochs, args.data = 2, args.data or datasets.FashionMNISTSample().raw_folder
    data = read_dataset(args.data or datasets.FashionMNIST("data", download=True).raw_folder)
    arrays = data.train_images, data.train_labels, data.test_images, data.test_labels
    images, labels, test_images, test_labels = (
        minigrad.from_numpy(array[:384] if args.quick else array) for array in arrays
    )
    if args.validate:
        cut = len(images) * 5 // 6
        test_images, test_labels = images[cut:], labels[cut:]
        images, labels = images[:cut], labels[:cut]

    minigrad.manual_seed(args.seed)
    model = make_model()
    print(f"{sum(p.numel() for p in model.parameters()):,} parameters, {len(images):,} images")
    train(model, images, labels, args.epochs)
    kind = "validation" if args.validate else "test"
    print(f"{kind} accuracy {accuracy(model, test_images, test_labels):.2%}")


if __name__ == "__main__":
    main()
