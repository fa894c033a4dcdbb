"""Model-made labels for what a set leaves open: its sky, roofs, ground, trees and cars.

Left open, the network learns to tell the sets apart by their look, and calls the sky over a CMP
façade "wall". A linear probe on the teacher's features cannot, so it carries each class from the
sets that label it to those that do not. It only ever narrows what the makers' labels allow.
"""

from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.training.recipe import targets as t
from facade_gis.training.recipe.corpus import Example
from facade_gis.training.recipe.teacher import Teacher

# The kinds that the probe tells apart, and in `_ANSWERS` the classes and occlusion of each.
_FACADE = t.WALL | t.WINDOW | t.DOOR | t.BALCONY | t.SHOP
FACADE, ROOF, SKY, GROUND, VEGETATION, OBSTACLE = range(6)
_OUTSIDE = t.SKY | t.BACKGROUND
_ANSWERS = (
    (_FACADE, t.VISIBLE),
    (t.ROOF | t.CHIMNEY | t.WINDOW, t.VISIBLE),
    (t.SKY, t.VISIBLE),
    (t.BACKGROUND, t.VISIBLE),
    (t.ANY_CLASS, t.VEGETATION),
    (t.ANY_CLASS, t.OBSTACLE),
)
# The numbers are choices.
_SURE, _PURE = 0.65, 0.9  # the probe's probability, and a kind's share of a patch
_STREET_LEVEL = 0.55  # storeys
_SKY_SPREAD, _SKY_BLUE, _SKY_RED = 10, 150, 6  # grey levels: range, least blue, most red over blue
_BUSY, _BUSY_KERNEL = 0.7, (1, 25)  # the share of a run of pixels down a column that ends the sky
_RATE, _STEPS, _BATCH = 1e-3, 2000, 2048  # learning rate, steps, and patches
_BALANCE = 0.35  # the exponent by which a rare kind weighs more


def complete(examples: list[Example]) -> list[Example]:
    features = _describe(examples)
    seeds = [_patches(_seeds(e), patches) for e, patches in zip(examples, features, strict=True)]
    probe = _fit(features, seeds)
    # Only the Paris sets label roofs, of zinc. What is over a CMP façade and not sky adds tiles.
    for example, patches, known in zip(examples, features, seeds, strict=True):
        if example.source == "cmp":
            over = _patches(np.where(_over_facade(example), ROOF, -1), patches) == ROOF
            known[over & (known < 0) & (probe(patches).argmax(-1) <= ROOF)] = ROOF
    probe = _fit(features, seeds)
    return [
        _narrowed(e, probe(patches).softmax(-1).numpy())
        for e, patches in zip(examples, features, strict=True)
    ]


def _describe(examples: list[Example]) -> list[Tensor]:
    """Return the teacher's (rows, columns, width) features of each example."""
    teacher = Teacher()
    images = (torch.from_numpy(e.image).permute(2, 0, 1)[None].float() for e in examples)
    return [teacher(image)[0].permute(1, 2, 0) for image in images]


def _seeds(example: Example) -> Array:
    """Return the kind of each pixel whose labels leave little doubt, and -1 elsewhere."""
    classes, occlusion = example.target & t.ANY_CLASS, example.target & t.ANY_OCCLUSION
    rows = np.indices(classes.shape)[0]
    street_level = (rows > len(rows) - _STREET_LEVEL * example.storey) & (occlusion != t.VISIBLE)
    window_above = np.maximum.accumulate(classes == t.WINDOW)
    facade = (classes | _FACADE == _FACADE) | (
        window_above & (classes & t.WALL > 0) & (classes & t.SKY == 0)
    )
    kinds = np.where(facade & ~street_level, FACADE, -1)
    kinds[classes | t.ROOF | t.CHIMNEY == t.ROOF | t.CHIMNEY] = ROOF
    if example.source != "graz50":  # whose sky starts at the eaves
        kinds[classes == t.SKY] = SKY
    kinds[_plain_sky(example.image) & (classes & t.SKY > 0)] = SKY
    if example.source == "street":
        kinds[classes == t.BACKGROUND] = GROUND
    kinds[
        (occlusion != t.VISIBLE)
        & (t.foliage(example.image) | (example.source == "artdeco"))
        & (kinds == FACADE)
    ] = -1
    kinds[occlusion == t.VEGETATION], kinds[occlusion == t.OBSTACLE] = VEGETATION, OBSTACLE
    return kinds


def _over_facade(example: Example) -> Array:
    unlabelled = example.target & t.ANY_CLASS == t.ANY_CLASS
    facade = ~unlabelled & (example.target & t.WALL > 0)
    rows = np.indices(facade.shape)[0]
    return unlabelled & (rows < facade.argmax(0)) & (rows > facade.argmax(0) - example.storey)


def _plain_sky(image: Bytes) -> Array:
    """Smooth white or blue, as high up as the picture goes."""
    spread = cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).max(2)
    red, _, blue = np.moveaxis(image.astype(int), -1, 0)
    plain = (spread < _SKY_SPREAD) & (blue > _SKY_BLUE) & (blue > red - _SKY_RED)
    busy = cv2.blur((spread >= _SKY_SPREAD).astype(np.float32), _BUSY_KERNEL)
    structure = np.maximum.accumulate(busy > _BUSY)
    return plain & ~structure


def _patches(kinds: Array, features: Tensor) -> Tensor:
    """Reduce kinds to the teacher's patches, keeping those that hold one kind only."""
    planes = np.dstack([kinds == kind for kind in range(len(_ANSWERS))]).astype(np.float32)
    share, kind = F.adaptive_avg_pool2d(
        torch.from_numpy(planes).permute(2, 0, 1), (len(features), features.shape[1])
    ).max(0)
    return torch.where(share > _PURE, kind, -1)


def _fit(features: list[Tensor], seeds: list[Tensor]) -> torch.nn.Module:
    inputs = torch.cat(
        [patches[known >= 0] for patches, known in zip(features, seeds, strict=True)]
    )
    wanted = torch.cat([known[known >= 0] for known in seeds])
    torch.manual_seed(0)
    probe = torch.nn.Linear(inputs.shape[1], len(_ANSWERS))
    optimiser = torch.optim.AdamW(probe.parameters(), _RATE, weight_decay=1)
    weight = wanted.bincount(minlength=len(_ANSWERS)).clamp(1) ** -_BALANCE
    for batch in torch.randint(len(wanted), (_STEPS, _BATCH)):
        optimiser.zero_grad()
        F.cross_entropy(probe(inputs[batch]), wanted[batch], weight).backward()
        optimiser.step()
    return probe.requires_grad_(False)


def _narrowed(example: Example, chances: Array) -> Example:
    target = example.target.copy()
    _narrow(target, _plain_sky(example.image), t.ANY_CLASS, t.SKY)
    planes = [cv2.resize(plane, target.shape[::-1]) for plane in np.moveaxis(chances, -1, 0)]
    for kind, (classes, occlusion) in enumerate(_ANSWERS):
        sure = planes[kind] > _SURE
        _narrow(target, sure, t.ANY_CLASS, classes)
        _narrow(target, sure, t.ANY_OCCLUSION, occlusion)
    _narrow(target, planes[VEGETATION] + planes[OBSTACLE] < 1 - _SURE, t.ANY_OCCLUSION, t.VISIBLE)
    _narrow_hidden(target)
    _narrow(target, target & (t.WINDOW | t.DOOR | t.SHOP) == 0, t.ANY_OPENING, t.SOLID)
    return replace(example, target=target)


def _narrow_hidden(target: Array) -> None:
    """Behind a tree or car is building if that is on both sides of it, and none if on no side."""
    hidden = target & t.VISIBLE == 0
    unsure = cv2.dilate(hidden.view(np.uint8), np.ones((9, 9), np.uint8)) > 0
    building = ~unsure & (target & _OUTSIDE == 0)
    above, below = _next_to(building, unsure)
    left, right = (side.T for side in _next_to(building.T, unsure.T))
    _narrow(target, hidden & (left & right | above & below), t.ANY_CLASS, t.ANY_CLASS ^ _OUTSIDE)
    _narrow(target, hidden & ~(left | right | above | below), t.ANY_CLASS, _OUTSIDE)


def _next_to(building: Mask, unsure: Mask) -> tuple[Mask, Mask]:
    """Tell whether the first sure pixel up each column is building, and the first one down it."""

    def upward(building: Mask, unsure: Mask) -> Mask:
        rows = np.where(unsure, 0, np.arange(len(unsure))[:, None])
        return np.take_along_axis(building, np.maximum.accumulate(rows), 0)

    return upward(building, unsure), upward(building[::-1], unsure[::-1])[::-1]


def _narrow(target: Array, where: Array, head: int, answers: int) -> None:
    target[where & (target & answers > 0)] &= 0xFFFF ^ head | answers
