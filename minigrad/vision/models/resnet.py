"""ResNet-18, from He et al., "Deep Residual Learning for Image Recognition" (2015)."""

from typing import Any

from minigrad import nn
from minigrad.tensor import Tensor

WEIGHTS_URL = "https://huggingface.co/timm/resnet18.a1_in1k/resolve/main/model.safetensors"


class BasicBlock(nn.Module):
    """`relu(x + f(x))`, where f is two 3 × 3 convolutions: the block learns only a correction."""

    def __init__(self, in_channels: int, out_channels: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(in_channels, out_channels, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(out_channels)
        self.relu = nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(out_channels, out_channels, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(out_channels)
        self.downsample: nn.Module | None = None
        if stride != 1 or in_channels != out_channels:  # x must take f(x)'s shape to be added to it
            self.downsample = nn.Sequential(
                nn.Conv2d(in_channels, out_channels, 1, stride, bias=False),
                nn.BatchNorm2d(out_channels),
            )

    def forward(self, x: Tensor) -> Tensor:
        correction = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(correction + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Module):
    """Images (N, 3, H, W) to logits (N, num_classes). Each later stage halves height and width."""

    def __init__(self, num_classes: int, zero_init_residual: bool) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1 = nn.Sequential(BasicBlock(64, 64), BasicBlock(64, 64))
        self.layer2 = nn.Sequential(BasicBlock(64, 128, stride=2), BasicBlock(128, 128))
        self.layer3 = nn.Sequential(BasicBlock(128, 256, stride=2), BasicBlock(256, 256))
        self.layer4 = nn.Sequential(BasicBlock(256, 512, stride=2), BasicBlock(512, 512))
        self.avgpool = nn.AdaptiveAvgPool2d((1, 1))
        self.fc = nn.Linear(512, num_classes)
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
            elif isinstance(module, BasicBlock) and zero_init_residual:
                nn.init.zeros_(module.bn2.weight)

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(self.avgpool(x).flatten(1))


def resnet18(
    *,
    weights: Any = None,
    progress: bool = True,
    pretrained: bool = False,
    num_classes: int = 1000,
    zero_init_residual: bool = False,
) -> ResNet:
    """An untrained ResNet-18: images (N, 3, H, W) to logits (N, num_classes).

    For trained weights, download `model.safetensors` of `timm/resnet18.a1_in1k` and call
    `model.load_state_dict(minigrad.load(path))`; `weights` and `pretrained` are not built.
    `zero_init_residual` starts each block's correction at zero.
    """
    if weights is not None or pretrained:
        raise NotImplementedError(
            "minigrad cannot read torchvision's weights, which are pickles. Download "
            f"{WEIGHTS_URL} and then:\n"
            "    model = resnet18()\n"
            '    model.load_state_dict(minigrad.load("model.safetensors"))'
        )
    return ResNet(num_classes, zero_init_residual)
