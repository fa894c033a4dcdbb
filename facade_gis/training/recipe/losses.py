"""Losses for targets that allow several answers, and for learning from a teacher."""

import torch
from torch import Tensor
from torch.nn import functional as F

from facade_gis.core.classes import BALCONY, DOOR, SKY, WINDOW
from facade_gis.training.recipe import targets
from facade_gis.training.recipe.network import Prediction

# Weights, against 1 for a plain pixel's class; choices.
_OCCLUSION, _OPENING, _DICE, _STOREY, _DISTILLATION = 0.6, 0.4, 0.3, 0.3, 0.7  # of each loss
_NO_END, _AT_END = 2, 12  # of the end head, and more at an end: one cell in two hundred
_AT_PIER, _AT_DOOR = 4, 1.5  # added to a pixel's


def supervised(prediction: Prediction, target: Tensor, storey: Tensor) -> Tensor:
    """Reward the probability that each head gives to its allowed answers, taken together."""
    weight = _pixel_weights(target)
    total = target.new_zeros((), dtype=torch.float32)
    ends = _NO_END + _AT_END * (target & targets.ANY_END == targets.END)
    weights = weight, _OCCLUSION * weight, _OPENING * weight, ends
    for (logs, allowed), share in zip(_heads(prediction, target), weights, strict=True):
        total = total - (share * logs.masked_fill(~allowed, -1e4).logsumexp(1)).mean()

    # The Dice loss counts a small class as much as a large one, which doors need.
    chances = prediction.classes.float().softmax(1)
    classes = target & targets.ANY_CLASS
    for band in (WINDOW, DOOR, BALCONY):
        truth = classes == 1 << band
        found = chances[:, band] * (truth | (classes & 1 << band == 0))
        total = total + _DICE * (
            1 - (2 * (found * truth).sum() + 1) / (found.sum() + truth.sum() + 1)
        )

    building = F.avg_pool2d(1 - chances[:, SKY:].sum(1, keepdim=True).detach(), 8)
    building = building * storey.isfinite()[:, None, None, None]
    error = (prediction.storey.float() - storey.nan_to_num()[:, None, None, None]).abs()
    return total + _STOREY * (building * error).sum() / (building.sum() + 1)


def distilled(features: Tensor, taught: Tensor) -> Tensor:
    """Reward features of the degraded picture that agree with the teacher's of the clean one."""
    return _DISTILLATION * (1 - F.cosine_similarity(features.float(), taught)).mean()


def _heads(prediction: Prediction, target: Tensor) -> list[tuple[Tensor, Tensor]]:
    """Pair each head's log-probabilities with the mask of its allowed answers."""
    binary = (F.pad(logit, (0, 0, 0, 0, 1, 0)) for logit in (prediction.opening, prediction.end))
    heads = [
        logits.float().log_softmax(1)
        for logits in (prediction.classes, prediction.occlusion, *binary)
    ]
    sizes = [head.shape[1] for head in heads]
    bits = 1 << torch.arange(sum(sizes), device=target.device, dtype=target.dtype)
    allowed = target[:, None] & bits[:, None, None] != 0
    return list(zip(heads, allowed.split(sizes, dim=1), strict=True))


def _pixel_weights(target: Tensor) -> Tensor:
    """Stress the rare doors, window borders, and most of all thin piers between windows."""
    window = (target & targets.ANY_CLASS == targets.WINDOW).float()[:, None]

    def grown(mask: Tensor, size: int) -> Tensor:
        return F.max_pool2d(mask, size, 1, size // 2)

    pier = -grown(-grown(window, 5), 5) - window
    border = grown(window, 3) + grown(-window, 3)
    return (1 + border + _AT_PIER * pier)[:, 0] + _AT_DOOR * (
        target & targets.ANY_CLASS == targets.DOOR
    )
