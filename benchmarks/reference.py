"""The yardstick for speed: a bare ResNet-18 with a semantic FPN decoder, in onnxruntime."""

import io
import warnings
from collections.abc import Callable

import numpy as np
import onnxruntime
import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from facade_gis.training.recipe.network import convolution

SHAPE = (1, 3, 672, 384)


class Fpn(nn.Module):
    """Kirillov et al., Panoptic Feature Pyramid Networks: 256 channels, and 128 in the heads."""

    def __init__(self) -> None:
        super().__init__()
        self.backbone = timm.create_model("resnet18", features_only=True, out_indices=(4, 3, 2, 1))
        self.lateral = nn.ModuleList(nn.Conv2d(width, 256, 1) for width in (512, 256, 128, 64))
        self.heads = nn.ModuleList(_head(doublings) for doublings in (3, 2, 1, 0))
        self.classes = nn.Conv2d(128, 12, 1)

    def forward(self, image: Tensor) -> Tensor:
        levels = sorted(self.backbone(image), key=lambda level: -level.shape[1])
        pyramid: list[Tensor] = []
        for level, lateral in zip(levels, self.lateral, strict=True):
            pyramid.append(
                lateral(level) + (F.interpolate(pyramid[-1], scale_factor=2) if pyramid else 0)
            )
        merged = sum(head(level) for head, level in zip(self.heads, pyramid, strict=True))
        return F.interpolate(self.classes(merged), scale_factor=4, mode="bilinear")


def _head(doublings: int) -> nn.Sequential:
    layers = [convolution(256, 128, 3)]
    for step in range(doublings):
        layers += [convolution(128, 128, 3)] * bool(step) + [
            nn.Upsample(scale_factor=2, mode="bilinear")
        ]
    return nn.Sequential(*layers)


def forward_pass() -> Callable[[], object]:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Fpn().eval(), (torch.zeros(SHAPE),), buffer, input_names=["image"], dynamo=False
        )
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session, feed = (
        onnxruntime.InferenceSession(buffer.getvalue(), options),
        {"image": np.zeros(SHAPE, np.float32)},
    )
    return lambda: session.run(None, feed)
