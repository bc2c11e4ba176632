"""A convolutional autoencoder: squeeze each image's 784 pixels into 16 numbers, and back."""

import argparse

import minigrad
from minigrad import nn, optim
from minigrad.nn import functional as F
from minigrad.utils.data import DataLoader
from minigrad.vision import datasets
from minigrad.vision.utils import save_image

CODE_SIZE = 16

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=12)
parser.add_argument("--out", default="reconstructions.png", help="the picture to write")
parser.add_argument("--quick", action="store_true", help="a short run on a few images")
args = parser.parse_args()
minigrad.manual_seed(0)

# No labels are needed: each image is its own target.
train_images = datasets.FashionMNISTSample(train=True).data.unsqueeze(1) / 255
test_images = datasets.FashionMNISTSample(train=False).data.unsqueeze(1) / 255
if args.quick:
    train_images, test_images, args.epochs = train_images[:640], test_images[:100], 2

encoder = nn.Sequential(
    nn.Conv2d(1, 16, 4, stride=2, padding=1),  # (N, 16, 14, 14)
    nn.ReLU(),
    nn.Conv2d(16, 32, 4, stride=2, padding=1),  # (N, 32, 7, 7)
    nn.ReLU(),
    nn.Flatten(),
    nn.Linear(32 * 7 * 7, CODE_SIZE),
)
decoder = nn.Sequential(
    nn.Linear(CODE_SIZE, 32 * 7 * 7),
    nn.ReLU(),
    nn.Unflatten(1, (32, 7, 7)),
    nn.ConvTranspose2d(32, 16, 4, stride=2, padding=1),  # (N, 16, 14, 14)
    nn.ReLU(),
    nn.ConvTranspose2d(16, 1, 4, stride=2, padding=1),  # (N, 1, 28, 28), a logit for each pixel
)
model = nn.Sequential(encoder, decoder)
optimizer = optim.Adam(model.parameters(), lr=3e-3)

for epoch in range(1, args.epochs + 1):
    for images in DataLoader(train_images, batch_size=64, shuffle=True):
        optimizer.zero_grad()
        F.binary_cross_entropy_with_logits(model(images), images).backward()
        optimizer.step()
    with minigrad.no_grad():
        rebuilt = model(test_images).sigmoid()
    print(f"epoch {epoch}: test loss {F.mse_loss(rebuilt, test_images).item():.4f} (squared error)")

save_image(minigrad.cat([test_images[:12], rebuilt[:12]]), args.out, nrow=12)
print(f"Wrote {args.out}: test images above, and below what their codes give back.")
