"""Windows behind real trees, and behind ArtDeco's crowns pasted over other façades."""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np

from benchmarks.data import percent, pictures, read, scorer, table
from facade_gis.core.arrays import Array, Bytes, Mask
from facade_gis.core.classes import Label
from facade_gis.drawing import paste
from facade_gis.training.recipe.corpus import cut_outs
from facade_gis.training.recipe.targets import foliage
from facade_gis.vision.analysis import analyse
from facade_gis.vision.boxes import Box, Detection, stacked, storey_height
from facade_gis.vision.classify import classify
from facade_gis.vision.scores import resized

SETS = ("ecp", "graz50", "cmp")


def windows_in(image: Bytes) -> tuple[Array, list[Detection]]:
    """Return the windows as they are labelled, in pixels, and their elements."""
    scores = classify(image)
    layout = analyse(scores, resized(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), scores.shape))
    windows = [element for element in layout.elements if element.label == Label.WINDOW]
    down, across = np.divide(image.shape[:2], scores.shape)
    return stacked([window.box.scaled(across, down) for window in windows]), windows


def judged(
    image: Bytes, labels: Bytes, cover: Mask
) -> tuple[Array, Array, list[tuple[float, bool]]]:
    """Return which covered windows are found, which finds there are true, and the inferred."""
    true, (found, elements) = scorer.boxes(labels == Label.WINDOW), windows_in(image)
    found = np.rint(found).astype(int)
    real = scorer.matched(found, true, 0.5)
    counted = real | (scorer.cover(found, np.isin(labels, (Label.BACKGROUND, Label.BLIND))) < 0.5)
    inferred = [
        (e.confidence, ok)
        for e, ok, counts in zip(elements, real, counted, strict=True)
        if counts and e.inferred
    ]
    recalled = scorer.matched(true, found, 0.5)[scorer.cover(true, cover) >= 0.5]
    return recalled, real[counted & (scorer.cover(found, cover) >= 0.5)], inferred


def overgrow(image: Bytes, crowns: list[Bytes], share: float, rng: np.random.Generator) -> Mask:
    cover = np.zeros(image.shape[:2], bool)
    while (missing := share - cover.mean()) > 0:
        crown = crowns[rng.integers(len(crowns))]
        zoom = np.sqrt(min(0.2, missing + 0.01) * cover.size / (crown[..., 3] > 127).sum())
        centre, half = (
            rng.uniform((0, 0.35), (1, 0.9)) * cover.shape[::-1],
            zoom * np.array(crown.shape[1::-1]) / 2,
        )
        cover |= paste(image, crown, (*(centre - half), *(centre + half))) > 0.5
    return cover


def blank_places(labels: Bytes) -> Iterator[Box]:
    """Yield squares of a storey's side that hold nothing but wall."""
    side = np.nan_to_num(storey_height([Box(*box) for box in scorer.boxes(labels == Label.WINDOW)]))
    room = cv2.distanceTransform(np.pad(labels == Label.WALL, 1).view(np.uint8), cv2.DIST_C, 3)
    if side and room.max() >= side / 2:
        y, x = np.unravel_index(room.argmax(), room.shape)
        yield Box(x - room.max(), y - room.max(), x + room.max(), y + room.max())


def run(split: str) -> None:
    paris = [read(picture) for picture in pictures("artdeco", split)]
    crowns = [crown for image, _ in paris for crown in cut_outs(image, foliage(image))]
    rng, rows, everything = np.random.default_rng(0), [], []

    def add(
        name: str, cover: str, results: list[tuple[Array, Array, list[tuple[float, bool]]]]
    ) -> None:
        recalled, real, inferred = zip(*results, strict=True)
        marked = [pair for pairs in inferred for pair in pairs]
        everything.extend(marked)
        rows.append(
            [
                name,
                cover,
                percent(np.concatenate(recalled)),
                percent(np.concatenate(real)),
                percent([ok for _, ok in marked]),
            ]
        )

    add(
        "artdeco",
        "its own trees",
        [judged(i, labels, scorer.foliage(np.moveaxis(i, -1, 0))) for i, labels in paris],
    )
    for name in SETS:
        for share in (0.1, 0.25, 0.4):
            cases = map(read, pictures(name, split))
            add(
                name,
                f"{share:.0%}",
                [judged(i, labels, overgrow(i, crowns, share, rng)) for i, labels in cases],
            )
    table(
        [
            "Set",
            "Covered",
            "Recall of covered windows",
            "Their precision",
            "Inferred that are real",
        ],
        rows,
    )

    confidence, real = np.array(everything).T
    bins = [
        (low, high, (confidence >= low) & (confidence < high))
        for low, high in pairwise((0.6, 0.7, 0.8, 0.9, 0.95, 1))
    ]
    table(
        ["Confidence of inferred windows", "Real"],
        [[f"{low} to {high}", percent(real[inside])] for low, high, inside in bins],
    )

    invented = []
    for image, labels in (read(picture) for name in SETS for picture in pictures(name, split)):
        for box in blank_places(labels):
            cover = paste(image, crowns[rng.integers(len(crowns))], box) > 0.5
            invented.append(not judged(image, labels, cover)[1].all())
    table(
        ["Trees over blank wall, a storey wide or more, that got a false window"],
        [[percent(invented)]],
    )
