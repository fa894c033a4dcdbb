"""Adapting the network to a user's openings, in seconds and with no training framework.

The network stays as it is. A small one on top of its features learns to correct its logits.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import onnxruntime

from facade_gis.core.arrays import Array, Bytes, Floats, Mask
from facade_gis.core.classes import BALCONY, DOOR, OCCLUSION_KINDS, SCORED, SHOP, WINDOW, Label
from facade_gis.training.model_editing import Correction, corrected, with_features
from facade_gis.vision.boxes import Box
from facade_gis.vision.classify import STRIDE, padded
from facade_gis.vision.scores import resized, zoomed

_CLASSES, _OPENING = len(SCORED), len(SCORED) + len(OCCLUSION_KINDS)  # a count, and a logit's index
# The rest are choices.
_ZOOMS = (0.84, 0.94, 1.06, 1.19)  # factors
_EXPOSURE, _TINT = 0.2, 0.05  # standard deviations, in stops
_SAMPLES = 200_000  # cells, over all examples
_HIDDEN, _STEPS, _WARM_UP, _BATCH = 32, 1500, 50, 512  # units, steps, steps and cells
_RATE, _DECAY, _DROPOUT = 2e-3, 3, 0.3  # learning rate, weight decay, and a share of the features
_MOMENTUM_RATE, _SQUARE_RATE = 0.1, 0.01  # Adam's 1 - beta
_LEAST_SPREAD = 0.05  # added to each feature's standard deviation
_NEAR_ODDS, _PIER_ODDS = 2, 25  # added to a cell's weight of 1 in sampling
_NEAR, _PIER = (9, 9), (7, 7)  # cells: the kernels that find those two
_ABOVE_RAILING = 0.35  # share of a window's height
_CHANGE_PENALTY = 0.003  # L2 weight on a logit's change; keeps what the examples say nothing of
_SAMPLING_TIME = 0.7  # share of the progress


@dataclass(frozen=True)
class TrainingExample:
    """A picture as the network takes it, all its openings, and the pixels that can be judged."""

    image: Bytes
    openings: list[tuple[Label, Box]]
    judged: Mask


def adapted(
    model: bytes, examples: list[TrainingExample], progress: Callable[[float], None]
) -> bytes:
    """Return a model that has learned from the examples."""
    rng = np.random.default_rng(0)
    network = onnxruntime.InferenceSession(with_features(model), providers=["CPUExecutionProvider"])
    samples, each = [], _SAMPLES // (2 * len(_ZOOMS) * len(examples))
    for number, example in enumerate(examples):
        progress(_SAMPLING_TIME * number / len(examples))
        for view in _augmented(example, rng):
            logits, *levels = (
                output[0] for output in network.run(None, {"image": padded(view.image)})
            )
            allowed, holes, cells = _targets(view, logits, each, rng)
            features = np.hstack([_sampled(level, cells, 2**n) for n, level in enumerate(levels)])
            samples.append((features, logits[:, cells[0], cells[1]].T, allowed, holes))
    features, logits, allowed, holes = map(np.concatenate, zip(*samples, strict=True))
    progress(_SAMPLING_TIME)
    return corrected(
        model, _fitted(features, logits, allowed, holes, rng), [len(level) for level in levels]
    )


def _augmented(example: TrainingExample, rng: np.random.Generator) -> Iterator[TrainingExample]:
    """Yield an example at several sizes and exposures, each also mirrored."""
    for zoom in _ZOOMS:
        for mirrored in (False, True):
            rows, columns = zoomed(example.image.shape, zoom / STRIDE)
            image = resized(example.image, (rows * STRIDE, columns * STRIDE))
            image = cv2.transform(
                image, np.diag(2 ** (rng.normal(0, _EXPOSURE) + rng.normal(0, _TINT, 3)))
            )
            across, down = np.divide((columns, rows), example.image.shape[1::-1])
            boxes = [(label, box.scaled(across, down)) for label, box in example.openings]
            judged = resized(example.judged.view(np.uint8), (rows, columns)) > 0
            if mirrored:
                boxes = [
                    (label, Box(columns - b.x1, b.y0, columns - b.x0, b.y1)) for label, b in boxes
                ]
                image, judged = cv2.flip(image, 1), judged[:, ::-1]
            yield TrainingExample(image, boxes, judged)


def _targets(
    view: TrainingExample, logits: Floats, count: int, rng: np.random.Generator
) -> tuple[Mask, Floats, tuple[Array, Array]]:
    """Pick cells, and return the classes that each may have and whether it is a hole, or NaN."""
    rows, columns = view.judged.shape
    best = logits[:_CLASSES, :rows, :columns].argmax(0)
    allowed, holes = np.ones((rows, columns, _CLASSES), bool), np.zeros((rows, columns), np.float32)
    allowed[..., [WINDOW, DOOR]] = False
    for label, box in view.openings:
        allowed[box.cells] = np.array(SCORED) == label
        holes[box.cells] = 1
        if label == Label.WINDOW:  # its lower part may lie behind a railing
            lower = box._replace(y0=box.y0 + _ABOVE_RAILING * box.height).cells
            allowed[lower][..., BALCONY] = railed = best[lower] == BALCONY
            holes[lower][railed] = np.nan
    if all(label != Label.SHOP for label, _ in view.openings):
        holes[(best == SHOP) & (holes == 0)] = np.nan
    # Openings, their surroundings and what was taken for one matter, and thin piers most of all.
    either = np.isin(best, (WINDOW, DOOR)) | (holes != 0)
    near = cv2.dilate(either.view(np.uint8), np.ones(_NEAR, np.uint8))
    odds = view.judged * (1.0 + _NEAR_ODDS * near)
    inside = (holes != 0).view(np.uint8)
    piers = cv2.morphologyEx(inside, cv2.MORPH_CLOSE, np.ones(_PIER, np.uint8)) - inside
    odds += _PIER_ODDS * view.judged * piers
    chosen = rng.choice(odds.size, count, p=odds.ravel() / odds.sum())
    y, x = np.unravel_index(chosen, odds.shape)
    return allowed[y, x], holes[y, x], (y, x)


def _sampled(level: Floats, cells: tuple[Array, Array], step: int) -> Array:
    """Read a coarser level's features at cells, between its own."""
    places = [
        ((cell + 0.5) / step - 0.5).clip(0, size - 1)
        for cell, size in zip(cells, level.shape[1:], strict=True)
    ]
    (y0, x0), (y1, x1) = (
        [limit(place).astype(int) for place in places] for limit in (np.floor, np.ceil)
    )
    down, across = places[0] - y0, places[1] - x0
    upper, lower = (level[:, y, x0] * (1 - across) + level[:, y, x1] * across for y in (y0, y1))
    return (upper * (1 - down) + lower * down).T.astype(np.float16)


def _fitted(
    features: Array, logits: Floats, allowed: Mask, holes: Floats, rng: np.random.Generator
) -> Correction:
    """Fit the correction by AdamW, starting from none."""
    some = features[:: 1 + len(features) // 20_000].astype(np.float32)
    mean, spread = some.mean(0), some.std(0) + _LEAST_SPREAD
    inner = rng.normal(0, len(mean) ** -0.5, (len(mean), _HIDDEN)).astype(np.float32)
    shapes = (_HIDDEN,), (_HIDDEN, logits.shape[1]), (logits.shape[1],)
    weights = [inner, *(np.zeros(shape, np.float32) for shape in shapes)]
    momenta, squares = ([np.zeros_like(w) for w in weights] for _ in range(2))
    for step in range(1, _STEPS + 1):
        batch = rng.integers(len(features), size=_BATCH)
        inputs = (features[batch].astype(np.float32) - mean) / spread
        inputs *= (rng.random(inputs.shape, np.float32) >= _DROPOUT) / np.float32(1 - _DROPOUT)
        hidden = np.maximum(inputs @ weights[0] + weights[1], 0)
        change = hidden @ weights[2] + weights[3]
        error = (
            loss_gradient(logits[batch] + change, allowed[batch], holes[batch])
            + _CHANGE_PENALTY * change
        ) / _BATCH
        back = error @ weights[2].T * (hidden > 0)
        rate = _RATE * min(step / _WARM_UP, 1 - step / _STEPS)
        gradients = inputs.T @ back, back.sum(0), hidden.T @ error, error.sum(0)
        for weight, gradient, momentum, square in zip(
            weights, gradients, momenta, squares, strict=True
        ):
            momentum += _MOMENTUM_RATE * (gradient - momentum)
            square += _SQUARE_RATE * (gradient**2 - square)
            weight -= rate * (momentum / (np.sqrt(square) + 1e-8) + _DECAY * weight)
    inner, inner_bias, outer, outer_bias = weights
    return Correction(
        inner / spread[:, None], inner_bias - mean / spread @ inner, outer, outer_bias
    )


def loss_gradient(logits: Floats, allowed: Mask, holes: Floats) -> Floats:
    """Return the gradient of two cross entropies: of the allowed classes, and of the hole."""

    def softmax(values: Array) -> Array:
        odds = np.exp(values - values.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    gradient, classes = np.zeros_like(logits), logits[:, :_CLASSES]
    gradient[:, :_CLASSES] = softmax(classes) - softmax(np.where(allowed, classes, -np.inf))
    gradient[:, _OPENING] = np.nan_to_num(0.5 + 0.5 * np.tanh(logits[:, _OPENING] / 2) - holes)
    return gradient
