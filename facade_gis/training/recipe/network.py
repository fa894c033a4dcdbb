"""The network: a pretrained backbone, attention along rows and columns, a light decoder."""

from typing import Any, NamedTuple

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facade_gis.core.classes import OCCLUSION_KINDS, SCORED

BACKBONE = "efficientnet_b0.ra_in1k"  # its name in timm
HEADS = (len(SCORED), len(OCCLUSION_KINDS), 1, 1)  # logits: classes, occlusion, opening and end
# The rest are choices.
WIDTHS = (16, 48, 96, 160)  # decoder channels at strides 2, 4, 8 and 16
_MEAN, _SPREAD = 115, 58  # grey levels
_DROP_PATH = 0.15  # a probability
_USUAL_STOREY = 6  # log2 of pixels


class Prediction(NamedTuple):
    """Logits at stride 2; `storey` (log2 of a storey's pixels) and `context` at stride 16."""

    classes: Tensor
    occlusion: Tensor
    opening: Tensor
    end: Tensor
    storey: Tensor
    context: Tensor


def normalised(image: Tensor) -> Tensor:
    return (image - _MEAN) / _SPREAD


def convolution(inputs: int, outputs: int, size: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def doubled(features: Tensor) -> Tensor:
    with torch.autocast(features.device.type, enabled=False):  # or it widens to float32
        return F.interpolate(features, scale_factor=2, mode="bilinear")


class RowAttention(nn.Module):
    """Let every cell of a (batch, rows, columns, channels) map look along its own row."""

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.heads, self.width = heads, width
        self.norm = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)

    def forward(self, cells: Tensor) -> Tensor:
        parts = self.project(self.norm(cells))
        parts = parts.reshape(-1, cells.shape[2], 3 * self.heads, self.width // self.heads)
        query, key, value = parts.transpose(1, 2).split(self.heads, dim=1)
        seen = F.scaled_dot_product_attention(query, key, value)
        return cells + self.merge(seen.transpose(1, 2).reshape(cells.shape))


class GridBlock(nn.Module):
    """Share evidence along floors and window columns, which is where a façade repeats."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local = nn.Conv2d(width, width, 5, padding=2, groups=width)
        self.rows, self.columns = RowAttention(width), RowAttention(width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, features: Tensor) -> Tensor:
        cells = (features + self.local(features)).permute(0, 2, 3, 1)
        cells = self.columns(self.rows(cells).transpose(1, 2))
        return (cells + self.mix(cells)).permute(0, 3, 2, 1)


class Network(nn.Module):
    """Score RGB pictures with values 0-255 whose sides are multiples of 32."""

    def __init__(self, *, pretrained: bool = True) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            BACKBONE, pretrained=pretrained, features_only=True, drop_path_rate=_DROP_PATH
        )
        stages: Any = self.backbone.feature_info
        *finer, coarsest = stages.channels()
        self.top = convolution(coarsest, WIDTHS[-1], 1)
        self.lateral = nn.ModuleList(map(convolution, finer, WIDTHS, [1] * 4))
        self.grid = nn.Sequential(*(GridBlock(WIDTHS[-1]) for _ in range(3)))
        self.narrow = nn.ModuleList(map(convolution, WIDTHS[1:], WIDTHS, [1] * 3))
        self.smooth = nn.ModuleList(map(convolution, WIDTHS, WIDTHS, [3] * 3))
        self.head = nn.Conv2d(WIDTHS[0], sum(HEADS), 1)
        self.storey = nn.Sequential(convolution(WIDTHS[-1], 32, 1), nn.Conv2d(32, 1, 1))

    def forward(self, image: Tensor) -> Prediction:
        *finer, coarsest = self.backbone(normalised(image))
        context = self.lateral[3](finer[3]) + doubled(self.top(coarsest))
        features = shared = self.grid(context)
        for level in (2, 1, 0):
            coarse = doubled(self.narrow[level](features))
            features = self.smooth[level](coarse + self.lateral[level](finer[level]))
        classes, occlusion, opening, end = self.head(features).split(HEADS, dim=1)
        return Prediction(
            classes, occlusion, opening, end, self.storey(shared) + _USUAL_STOREY, context
        )
