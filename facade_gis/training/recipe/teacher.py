"""DINOv2, frozen. It is too slow to ship, but its features generalise beyond our 700 façades."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel

from facade_gis.training.recipe.network import normalised

TEACHER = "facebook/dinov2-small"  # its name on Hugging Face


class Teacher(nn.Module):
    """Describe each 16 x 16 patch of RGB pictures with values 0-255."""

    WIDTH = 384  # features a patch

    def __init__(self) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(TEACHER, dtype=torch.float32).eval()

    @torch.no_grad()
    def forward(self, image: Tensor) -> Tensor:
        rows, columns = image.shape[2] // 16, image.shape[3] // 16
        patch = self.model.config.patch_size
        image = F.interpolate(normalised(image), (rows * patch, columns * patch), mode="bilinear")
        with torch.autocast(image.device.type, torch.bfloat16):
            tokens = self.model(image).last_hidden_state[:, 1:]
        return tokens.unflatten(1, (rows, columns)).permute(0, 3, 1, 2).float()
