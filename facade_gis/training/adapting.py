"""Teaching the network a user's openings, in seconds and with no training framework.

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

_CLASSES, _OPENING = len(SCORED), len(SCORED) + len(OCCLUSION_KINDS)
_ZOOMS = (0.84, 0.94, 1.06, 1.19)
_SAMPLES = 200_000
_HIDDEN, _STEPS, _BATCH = 32, 1500, 512
_RATE, _DECAY, _DROPOUT = 2e-3, 3, 0.3
_PIER_ODDS = 25
_RESTRAINT = 0.003  # the price of moving a logit, which keeps what the examples say nothing of


@dataclass(frozen=True)
class TrainingExample:
    """A picture as the network takes it, all its openings, and the pixels that can be judged."""

    image: Bytes
    openings: list[tuple[Label, Box]]
    judged: Mask


def adapted(
    model: bytes, lessons: list[TrainingExample], progress: Callable[[float], None]
) -> bytes:
    """Return a model that has learned from the lessons."""
    rng = np.random.default_rng(0)
    network = onnxruntime.InferenceSession(with_features(model), providers=["CPUExecutionProvider"])
    samples, each = [], _SAMPLES // (2 * len(_ZOOMS) * len(lessons))
    for number, lesson in enumerate(lessons):
        progress(0.7 * number / len(lessons))
        for view in _views(lesson, rng):
            logits, *levels = (
                output[0] for output in network.run(None, {"image": padded(view.image)})
            )
            allowed, holes, cells = _targets(view, logits, each, rng)
            features = np.hstack([_sampled(level, cells, 2**n) for n, level in enumerate(levels)])
            samples.append((features, logits[:, cells[0], cells[1]].T, allowed, holes))
    features, logits, allowed, holes = map(np.concatenate, zip(*samples, strict=True))
    progress(0.7)
    return corrected(
        model, _fitted(features, logits, allowed, holes, rng), [len(level) for level in levels]
    )


def _views(lesson: TrainingExample, rng: np.random.Generator) -> Iterator[TrainingExample]:
    """Yield a lesson at several sizes and exposures, each also mirrored."""
    for zoom in _ZOOMS:
        for mirrored in (False, True):
            rows, columns = zoomed(lesson.image.shape, zoom / STRIDE)
            image = resized(lesson.image, (rows * STRIDE, columns * STRIDE))
            image = cv2.transform(
                image, np.diag(2 ** (rng.normal(0, 0.2) + rng.normal(0, 0.05, 3)))
            )
            across, down = np.divide((columns, rows), lesson.image.shape[1::-1])
            boxes = [(label, box.scaled(across, down)) for label, box in lesson.openings]
            judged = resized(lesson.judged.view(np.uint8), (rows, columns)) > 0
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
            lower = box._replace(y0=box.y0 + 0.35 * box.height).cells
            allowed[lower][..., BALCONY] = railed = best[lower] == BALCONY
            holes[lower][railed] = np.nan
    if all(label != Label.SHOP for label, _ in view.openings):
        holes[(best == SHOP) & (holes == 0)] = np.nan
    # Openings, their surroundings and what was taken for one matter, and thin piers most of all.
    either = np.isin(best, (WINDOW, DOOR)) | (holes != 0)
    odds = view.judged * (1.0 + 2 * cv2.dilate(either.view(np.uint8), np.ones((9, 9), np.uint8)))
    inside = (holes != 0).view(np.uint8)
    odds += (
        _PIER_ODDS
        * view.judged
        * (cv2.morphologyEx(inside, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)) - inside)
    )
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
    mean, spread = some.mean(0), some.std(0) + 0.05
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
            + _RESTRAINT * change
        ) / _BATCH
        back = error @ weights[2].T * (hidden > 0)
        rate = _RATE * min(step / 50, 1 - step / _STEPS)
        gradients = inputs.T @ back, back.sum(0), hidden.T @ error, error.sum(0)
        for weight, gradient, momentum, square in zip(
            weights, gradients, momenta, squares, strict=True
        ):
            momentum += 0.1 * (gradient - momentum)
            square += 0.01 * (gradient**2 - square)
            weight -= rate * (momentum / (np.sqrt(square) + 1e-8) + _DECAY * weight)
    inner, inner_bias, outer, outer_bias = weights
    return Correction(
        inner / spread[:, None], inner_bias - mean / spread @ inner, outer, outer_bias
    )


def loss_gradient(logits: Floats, allowed: Mask, holes: Floats) -> Floats:
    """Of minus the log chance of the allowed classes together, and of the hole's being right."""

    def softmax(values: Array) -> Array:
        odds = np.exp(values - values.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    gradient, classes = np.zeros_like(logits), logits[:, :_CLASSES]
    gradient[:, :_CLASSES] = softmax(classes) - softmax(np.where(allowed, classes, -np.inf))
    gradient[:, _OPENING] = np.nan_to_num(0.5 + 0.5 * np.tanh(logits[:, _OPENING] / 2) - holes)
    return gradient
