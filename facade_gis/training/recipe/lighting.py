"""Random changes of light and colour, applied to a whole batch on the training device.

The chances and ranges are choices.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def relight(images: Tensor) -> Tensor:
    """Change the colour, exposure, shadows and noise of (n, 3, height, width) pictures, 0-255."""
    count, device = len(images), images.device

    def amount(chance: float, channels: int = 1) -> Tensor:
        """Return a value in -1..1 for this share of the pictures, and 0 for the others."""
        chosen = torch.rand(count, 1, 1, 1, device=device) < chance
        return (2 * torch.rand(count, channels, 1, 1, device=device) - 1) * chosen

    light = images / 255
    grey = light.mean(1, keepdim=True)
    colour = light - grey
    turn = amount(0.15).abs()
    colour = (1 - turn) * colour + turn * colour.roll(1, 1)
    light = grey + colour * (1 + 0.6 * amount(0.7)) * (amount(0.06) == 0)
    light = light.clamp(1e-4, 1) ** (2 ** (0.7 * amount(0.7)))

    blobs = torch.randn(count, 1, 4, 3, device=device)
    shadow = torch.sigmoid(F.interpolate(blobs, images.shape[2:], mode="bicubic") * 30 * amount(1))
    light = light * (1 - 0.6 * amount(0.25).abs() * shadow)
    light = light * 2 ** (0.45 * amount(0.7) + 0.15 * amount(0.6, 3) - 1.8 * amount(0.12).abs())
    light = light * 2 ** (0.4 * amount(0.1, 3))  # the green or blue of deep shade
    light = torch.lerp(light, light.mean((2, 3), keepdim=True), 0.55 * amount(0.25).abs())
    light = light + 0.03 * amount(0.3) * torch.randn_like(light)
    return 255 * light.clamp(0, 1)
