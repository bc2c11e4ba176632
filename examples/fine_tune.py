"""Fine-tune ResNet-18, as trained on ImageNet, on a folder that has a folder for each class.

The weights (47 MB) are https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors
"""

import argparse

import minigrad
from minigrad import nn, optim
from minigrad.nn import functional as F
from minigrad.utils.data import DataLoader, random_split
from minigrad.vision import datasets, models, transforms

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="such as pets, which holds pets/cat/1.jpg, pets/dog/1.jpg...")
parser.add_argument("--weights", help="the published model.safetensors")
parser.add_argument("--epochs", type=int, default=5)
parser.add_argument("--size", type=int, default=160, help="the side that pictures are cut to")
parser.add_argument("--out", help="a file to save the weights and the class names in")
parser.add_argument("--quick", action="store_true", help="tiny pictures; --weights is optional")
args = parser.parse_args()
if args.quick:
    args.epochs, args.size = 2, 40
elif not args.weights:
    parser.error("--weights is missing. " + __doc__.splitlines()[-1])
minigrad.manual_seed(0)

# The network expects pixels on the scale that it was trained on.
imagenet_scale = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
square = [transforms.Resize(args.size), transforms.CenterCrop(args.size)]
prepare = transforms.Compose([*square, transforms.ToTensor(), imagenet_scale])
pictures = datasets.ImageFolder(args.folder, prepare)
if len(pictures) < 5:
    parser.error(f"{args.folder} has {len(pictures)} pictures, too few to hold some out")
train_set, held_out = random_split(pictures, [0.8, 0.2])
print(f"{len(train_set)} pictures to train on and {len(held_out)} held out, of {pictures.classes}")

model = models.resnet18()
if args.weights:
    model.load_state_dict(minigrad.load(args.weights))

# The early layers find edges and textures, which serve any task, so they stay as they are. The
# last stage moves a little, and a new last layer learns the new classes.
model.requires_grad_(False)
model.layer4.requires_grad_(True)
model.fc = nn.Linear(model.fc.in_features, len(pictures.classes))
groups = [{"params": model.layer4.parameters(), "lr": 2e-4}, {"params": model.fc.parameters()}]
optimizer = optim.Adam(groups, lr=3e-3)
model.eval()  # all through: a few pictures would only spoil batch norm's statistics

for epoch in range(1, args.epochs + 1):
    summed_loss = 0.0
    for images, labels in DataLoader(train_set, batch_size=16, shuffle=True):
        loss = F.cross_entropy(model(images), labels)
        summed_loss += loss.item() * len(images)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    with minigrad.no_grad():
        right = minigrad.cat([model(x).argmax(1) == y for x, y in DataLoader(held_out, 16)])
    mean_loss = summed_loss / len(train_set)
    print(f"epoch {epoch}: loss {mean_loss:.4f}, held-out accuracy {right.float().mean():.1%}")

if args.out:
    minigrad.save({"classes": pictures.classes, "model": model.state_dict()}, args.out)
